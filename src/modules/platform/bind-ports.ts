import type { Config, Role, Settings } from './config/config.js';
import { flagName } from './config/options/index.js';
import { localUrl } from './http/addresses.js';
import { Port } from './http/port.js';
import { StartupError } from './startup-error.js';

type PortKey = 'controllerPort' | 'poolmgrPort' | 'routerAdminPort' | 'routerPort';

export const CONTROL_PORT_OF: Record<Role, PortKey> = {
  controller: 'controllerPort',
  poolmgr: 'poolmgrPort',
  router: 'routerAdminPort',
};

export interface BoundPorts {
  config: Config;
  ports: Partial<Record<PortKey | 'callPort', Port>>;
  /** The start-up log shows these addresses, at which this process listens. */
  urls: Partial<Record<'controller' | 'poolmgr' | 'routerAdmin' | 'router', string>>;
}

/** Binds the ports of the chosen roles, and completes the config with the real port numbers and URLs. */
export async function bindPorts(settings: Settings): Promise<BoundPorts> {
  const keys = settings.roles.map((role) => CONTROL_PORT_OF[role]);
  if (settings.roles.includes('router')) keys.push('routerPort');
  const hostOf = (key: PortKey): string => (key === 'routerPort' ? settings.routerHost : undefined) ?? settings.host;
  const bound = { ...settings };
  const urlOf = (key: PortKey): string => localUrl(hostOf(key), bound[key]);

  const ports: BoundPorts['ports'] = {};
  for (const key of keys) {
    const port = await Port.bind(hostOf(key), settings[key], `--${flagName(key)}`);
    ports[key] = port;
    bound[key] = port.number;
  }
  if (settings.proxyPort) await ports.routerPort?.alsoBind(hostOf('routerPort'), settings.proxyPort, '--proxy-port');
  if (settings.roles.includes('router')) {
    const { port, url } = await bindCallPort(settings);
    ports.callPort = port;
    bound.callPort = port.number;
    bound.callUrl ??= url;
  }
  const config = {
    ...bound,
    controllerUrl: settings.controllerUrl ?? urlOf('controllerPort'),
    poolmgrUrl: settings.poolmgrUrl ?? urlOf('poolmgrPort'),
    routerAdminUrl: settings.routerAdminUrl ?? urlOf('routerAdminPort'),
    routerUrl: settings.routerUrl ?? urlOf('routerPort'),
  };
  return { config, ports, urls: Object.fromEntries(keys.map((key) => [key.replace(/Port$/, ''), urlOf(key)])) };
}

/** Only instances use this port, and they are told its number. So by default it keeps out of everyone's way. */
async function bindCallPort({ callPort, callUrl, host }: Settings): Promise<{ port: Port; url: string }> {
  if (callUrl !== undefined && callPort === undefined) {
    throw new StartupError('--call-url needs --call-port, which is the port that it leads to');
  }
  const address = callPort === undefined ? '127.0.0.1' : host;
  const port = await Port.bind(address, callPort ?? 0, '--call-port');
  return { port, url: localUrl(address, port.number) };
}
