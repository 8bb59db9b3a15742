import { afterAll, beforeAll } from '@jest/globals';
import { OidcProvider } from './oidc.js';
import { usePrivatePlatform } from './platform.js';

/** An installation of this suite's own, which takes the tokens of a real provider. */
export function useProviderAndPlatform(roles: string, token = 'admin-token') {
  const flags = { token };
  beforeAll(async () => {
    setup.provider = await OidcProvider.create();
    Object.assign(flags, setup.provider.flags(roles));
  });
  afterAll(() => setup.provider?.stop());
  const setup = { provider: undefined as unknown as OidcProvider, platform: usePrivatePlatform({ flags }) };
  return setup;
}
