import type { Type } from '@nestjs/common';
import { AuthStage } from '../guards/auth/auth-stage.js';
import { CorsStage } from '../guards/cors.js';
import { AddressLimitStage, CallerLimitStage } from '../guards/limits/limit-stages.js';
import { PathParametersStage, StripPrefixStage } from './path-stages.js';
import type { StageBuilder } from './route.js';

/**
 * A call passes its route's stages in this order. Each class is a provider, so it can inject what it needs.
 * CORS comes first, so that a page can read a refusal by a later stage.
 */
export const STAGES: Type<StageBuilder>[] = [
  CorsStage,
  AddressLimitStage,
  AuthStage,
  CallerLimitStage,
  PathParametersStage,
  StripPrefixStage,
];

export const STAGE_BUILDERS = Symbol('StageBuilders');
