import type { RoleDefinition } from '../platform/role-app.js';
import { InvokeGateway } from './ports/invoke-gateway.js';
import { RouterModule } from './router.module.js';

export const role: RoleDefinition = {
  module: () => RouterModule,
  intercept(app) {
    const gateway = app.get(InvokeGateway);
    return (request, response) => gateway.intercept(request, response);
  },
};
