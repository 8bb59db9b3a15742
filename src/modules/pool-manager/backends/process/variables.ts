import { ALL_RUNTIMES, BUILDERS } from '../../../../api/runtimes/index.js';

const INHERITED = [
  /^(PATH|HOME|USER|LOGNAME|TZ|LANG|LANGUAGE|LC_\w+|(HTTPS?|ALL|NO)_PROXY)$/i,
  /^(NODE_EXTRA_CA_CERTS|SSL_CERT_(FILE|DIR)|(REQUESTS|CURL)_CA_BUNDLE)$/,
  ...ALL_RUNTIMES.flatMap(({ interpreter }) => interpreter?.variables ?? []),
  // Windows programs do not start without these.
  /^(SYSTEMROOT|SYSTEMDRIVE|WINDIR|COMSPEC|PATHEXT|USERPROFILE|(LOCAL)?APPDATA|PROGRAMDATA|PROGRAMFILES(\(X86\))?)$/i,
];

export const BUILD_VARIABLES = BUILDERS.flatMap(({ variables }) => variables ?? []);

/** Returns the few of the pool manager's variables that users' code gets. No token or credential is among them. */
export function inheritedVariables(...more: RegExp[]): Record<string, string> {
  const allowed = [...INHERITED, ...more];
  return Object.fromEntries(
    Object.entries(process.env).flatMap(([name, value]) =>
      value !== undefined && allowed.some((pattern) => pattern.test(name)) ? [[name, value]] : [],
    ),
  );
}
