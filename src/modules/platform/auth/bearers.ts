import { PlatformError } from '../../../api/errors.js';
import { TOKEN_PREFIX } from '../../../api/resources/access.js';

/** Tells from its form alone what a bearer token could be. */
export function formOf(bearer: string): 'stored' | 'jwt' | undefined {
  if (bearer.startsWith(TOKEN_PREFIX)) return 'stored';
  return bearer.split('.', 4).length === 3 ? 'jwt' : undefined;
}

export const wrongToken = (): PlatformError =>
  new PlatformError('unauthorized', 'The token is wrong, or has been revoked.');
