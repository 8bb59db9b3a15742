import type { RoleDefinition } from '../platform/role-app.js';
import { PoolManagerModule } from './pool-manager.module.js';

export const role: RoleDefinition = { module: () => PoolManagerModule };
