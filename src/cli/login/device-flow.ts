import { initiateDeviceAuthorization, pollDeviceAuthorizationGrant } from 'openid-client';
import { hasCode } from '../../api/errors.js';
import type { ProviderClient, ProviderLogin } from '../../api/login/credential.js';
import { askProvider, tokensOf } from '../../api/login/provider.js';
import { Failure } from '../failure.js';
import { note } from '../output/terminal.js';

const OTHER_WAY = 'A token from an admin works too, with "fission login --with-token".';

/** Has the user confirm a code in any browser (RFC 8628), and waits for as long as the code lasts. */
export async function logInWithDevice(provider: ProviderClient): Promise<ProviderLogin> {
  let deadline: AbortSignal | undefined;
  try {
    return await askProvider(provider, async (config) => {
      if (!config.serverMetadata().device_authorization_endpoint) throw new Error('it does not offer the device flow');
      const started = await initiateDeviceAuthorization(config, { scope: provider.scope });
      note(`Open ${started.verification_uri_complete ?? started.verification_uri}`);
      note(`and confirm the code ${started.user_code}`);
      note(OTHER_WAY, 'dim');
      deadline = AbortSignal.timeout(started.expires_in * 1000);
      const answer = await pollDeviceAuthorizationGrant(config, started, undefined, { signal: deadline });
      return { provider, ...tokensOf(answer) };
    });
  } catch (error) {
    if (!hasCode(error, 'unauthorized', 'unavailable')) throw error;
    const message = deadline?.aborted ? 'The code was not confirmed in time.' : error.message;
    throw new Failure('unavailable', message, { hint: `Run "fission login" again. ${OTHER_WAY}` });
  }
}
