import envPaths from 'env-paths';
import { choice, filePath, option, type Parser, port, seconds, text, url } from '../option.js';

const address: Parser<string> = { ...text, placeholder: 'ADDRESS' };

const token: Parser<string> = {
  placeholder: 'TOKEN',
  parse(value) {
    if (/^[\x21-\x7e]+$/.test(value)) return value;
    throw new Error('must be printable ASCII without spaces');
  },
};

export const coreOptions = {
  host: option(address, 'address of the control ports, or :: for all; any but loopback needs --token', '127.0.0.1'),
  routerHost: option(address, 'address of the public port; any but loopback needs --token (default: as --host)'),
  controllerPort: option(port, 'REST API, Swagger UI and console; 0 picks a free port, as for every port', 31313),
  routerPort: option(port, "public port, which serves users' routes only", 31314),
  poolmgrPort: option(port, "the pool manager's internal port", 31315),
  routerAdminPort: option(port, "the router's internal port", 31316),
  callPort: option(port, "the router's port for calls between functions (default: a free port on loopback)"),
  controllerUrl: option(url, 'where the controller is (default: its port on this machine)'),
  poolmgrUrl: option(url, 'where the pool manager is (default: its port on this machine)'),
  routerAdminUrl: option(url, "where a router's internal port is (default: that port on this machine)"),
  callUrl: option(url, "where instances find a router's port for calls (default: where a router says that it listens)"),
  routerUrl: option(url, 'the public address shown to users (default: the public port on this machine)'),
  token: option(token, "an admin's token for the API"),
  roleToken: option(token, 'what the roles show each other, and sign with (default: derived from --token)'),
  previousRoleToken: option(token, 'what roles that have yet to be replaced use as theirs, during an upgrade'),
  metricsToken: option(token, 'a token that can read /metrics, and nothing else'),
  dataDir: option(
    filePath,
    'embedded store, code files and local instances',
    envPaths('fission-ts', { suffix: '' }).data,
  ),
  pollInterval: option(seconds(0.1), 'how often a role checks its copy of the resources against the controller', 3),
  shutdownDelay: option(seconds(), 'after SIGTERM, how long a role stays up but unready, for load balancers', 0),
  shutdownTimeout: option(seconds(1), 'after that delay, the longest that a role waits for its calls', 90),
  logLevel: option(choice('debug', 'info', 'warn', 'error'), 'least severe level that is logged', 'info'),
  logFormat: option(choice('auto', 'json', 'pretty'), 'auto is pretty on a terminal and JSON elsewhere', 'auto'),
};
