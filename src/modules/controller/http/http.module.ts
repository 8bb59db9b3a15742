import { Global, Module } from '@nestjs/common';
import { KnownResources } from '../auth/known-resources.js';
import { OpenStreams } from './open-streams.js';

@Global()
@Module({ providers: [OpenStreams, KnownResources], exports: [OpenStreams, KnownResources] })
export class HttpModule {}
