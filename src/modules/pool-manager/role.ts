import type { RoleDefinition } from '../platform/role-app.js';
import { loadBackend } from './backends/load-backend.js';
import { Gateway } from './http/gateway.js';
import { PoolManagerModule } from './pool-manager.module.js';

export const role: RoleDefinition = {
  module: async (config) => PoolManagerModule.on(await loadBackend(config)),
  intercept(app) {
    const gateway = app.get(Gateway);
    return (request, response) => gateway.intercept(request, response);
  },
};
