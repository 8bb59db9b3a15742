import { type Grant, ROLE_NAMES } from '../../../../api/resources/access.js';
import { ALL_NAMESPACES } from '../../../../api/resources/identity.js';
import { namespaceOrAll } from '../../../../api/validation/names.js';
import { isLoopback } from '../../http/addresses.js';
import { option, type Parser, text, url } from '../option.js';

/** Whoever has this value in the claim gets the grant. */
export interface RoleMapping extends Grant {
  value: string;
}

/** A token's `iss` must equal it, so a final slash stays. */
const issuer: Parser<string> = {
  ...url,
  parse(value) {
    const { protocol, hostname, search, hash, password } = new URL(url.parse(value));
    if (search || hash || password) throw new Error('must have no query, fragment or password');
    if (protocol === 'https:' || isLoopback(hostname)) return value;
    throw new Error('must be an https:// URL, unless it is on this machine, since its keys decide who gets in');
  },
};

/** Only a value like `cn=ops,dc=example` may hold commas. */
const LDAP_NAME = /^\w+=[^,:]+(,\s*\w+=[^,:]+)+$/;

/** A value may hold `=` and `:`, so an entry is known by its end. */
const ENTRY = new RegExp(String.raw`\s*(.+?)=(${ROLE_NAMES.join('|')}):([^,=]+)(?:,|$)`, 'y');

const roleMappings: Parser<RoleMapping[]> = {
  placeholder: 'VALUE=ROLE:NAMESPACE+...,...',
  parse(given) {
    const mappings: RoleMapping[] = [];
    for (let rest = given; rest.trim() !== '';) {
      ENTRY.lastIndex = 0;
      const [entry = '', value = '', role = '', list = ''] = ENTRY.exec(rest) ?? [];
      const namespaces = list.split('+').map((namespace) => namespace.trim());
      // A misspelt entry would otherwise become the start of the next one's value.
      const isMisspelt = value.includes(',') && !LDAP_NAME.test(value);
      if (isMisspelt || namespaces.some((namespace) => namespaceOrAll.problem(namespace))) {
        const form = `"developers=deployer:staging+test" or "operators=admin:*", with a role of ${ROLE_NAMES.join(', ')}`;
        throw new Error(`must list entries like ${form}, and cannot be read from "${rest.trim()}" on`);
      }
      const all = namespaces.includes(ALL_NAMESPACES);
      mappings.push({ value, role: role as Grant['role'], namespaces: all ? [ALL_NAMESPACES] : namespaces });
      rest = rest.slice(entry.length);
    }
    return mappings;
  },
};

export const oidcOptions = {
  oidcIssuer: option(issuer, 'an OpenID Connect provider whose JWTs the API takes, exactly as their iss claim has it'),
  oidcClientId: option(text, "the provider's public client for the CLI and the console, and its JWTs' audience"),
  oidcRoles: option(roleMappings, "what each value of the claim gives, as in 'ops=admin:*,dev=deployer:staging+test'"),
  oidcRolesClaim: option(text, 'the claim whose values --oidc-roles lists; a dot leads into an object', 'groups'),
  oidcScope: option(text, 'the scopes that the CLI and the console ask for', 'openid email profile offline_access'),
};
