import type { Flags } from './options/index.js';

export const ROLES = ['controller', 'poolmgr', 'router'] as const;
export type Role = (typeof ROLES)[number];

/** What the command line and the variables say. */
export type Settings = Flags & { roles: Role[] };

type Resolved = 'controllerUrl' | 'poolmgrUrl' | 'routerAdminUrl' | 'routerUrl';

/** The settings once the ports are bound: ports are the real ones, and every role's URL is known. */
export type Config = Readonly<Omit<Settings, Resolved> & Record<Resolved, string>>;

/** The injection token: `@Inject(CONFIG) config: Config`. */
export const CONFIG = Symbol('Config');
