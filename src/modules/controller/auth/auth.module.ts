import { Module } from '@nestjs/common';
import { TokensModule } from '../tokens/tokens.module.js';
import { ControllerAuthenticator } from './controller-authenticator.js';
import { IdentityController } from './identity.controller.js';
import { OidcUsers } from './oidc-users.js';
import { Tickets } from './tickets.js';

@Module({
  imports: [TokensModule],
  controllers: [IdentityController],
  providers: [Tickets, OidcUsers, ControllerAuthenticator],
  exports: [Tickets],
})
export class AuthModule {}
