import { isLoopback } from '../http/addresses.js';
import type { Settings } from './config.js';
import { flagName } from './options/index.js';

const OIDC_FLAGS = ['oidcIssuer', 'oidcClientId', 'oidcRoles'] as const;

const flag = (key: string): string => `--${flagName(key)}`;

/** Lists what is wrong with the tokens and the provider together. `isGiven` is also true of a flag with a bad value. */
export function credentialProblems(settings: Settings, isGiven: (key: keyof Settings) => boolean): string[] {
  const problems: string[] = [];
  const isController = settings.roles.includes('controller');
  // A router or a pool manager needs no admin's token, since it asks the controller about any that it is shown.
  if (!isGiven('token') && (isController || !isGiven('roleToken'))) {
    const needed = isController ? '--token' : '--token or --role-token';
    const { host, routerHost = host } = settings;
    if (!isLoopback(host)) problems.push(`--host ${host} lets other machines deploy code, so it needs ${needed}`);
    else if (!isLoopback(routerHost)) {
      problems.push(
        `--router-host ${routerHost} lets other machines call functions, which can reach the API, so it needs ${needed}`,
      );
    }
    for (const key of (['roleToken', 'previousRoleToken', 'metricsToken', 'oidcIssuer'] as const).filter(isGiven)) {
      problems.push(`${flag(key)} needs ${needed}, without which nobody is asked for a credential`);
    }
  }
  const missing = OIDC_FLAGS.filter((key) => !isGiven(key));
  if (isController && missing.length > 0 && missing.length < OIDC_FLAGS.length) {
    problems.push(`OIDC also needs ${missing.map(flag).join(' and ')}`);
  }
  const { metricsToken, token, roleToken, previousRoleToken } = settings;
  if (metricsToken !== undefined && [token, roleToken, previousRoleToken].includes(metricsToken)) {
    problems.push('--metrics-token must differ from the other tokens, or it would have their rights');
  }
  if (token !== undefined && token === roleToken) {
    problems.push("--role-token must differ from --token, or the roles would have an admin's rights");
  }
  return problems;
}
