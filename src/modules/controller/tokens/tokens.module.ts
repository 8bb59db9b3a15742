import { Module } from '@nestjs/common';
import { TokenDirectory } from './token-directory.js';
import { TokenStore } from './token-store.js';
import { TokensController } from './tokens.controller.js';

@Module({ controllers: [TokensController], providers: [TokenStore, TokenDirectory], exports: [TokenDirectory] })
export class TokensModule {}
