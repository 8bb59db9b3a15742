import type { RoleDefinition } from '../platform/role-app.js';
import { ControllerModule } from './controller.module.js';

export const role: RoleDefinition = { module: () => ControllerModule };
