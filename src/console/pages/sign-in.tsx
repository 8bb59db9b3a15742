import { useState } from 'preact/hooks';
import { isTokenText, type ProviderClient } from '../../api/login/credential.js';
import { checkToken } from '../api/client.js';
import { session } from '../api/session.js';
import { Field, Form } from '../components/basics.js';
import { Failure } from '../components/states.js';
import { useAction } from '../hooks/use-action.js';
import { useFocus } from '../hooks/use-focus.js';
import { useGet } from '../hooks/use-query.js';

export function SignInPage() {
  const [token, setToken] = useState('');
  const provider = useGet('/v1/login').data?.oidc;
  const signIn = useAction(async (at?: ProviderClient) => {
    if (at) return (await import('../api/provider-sign-in.js')).startSignIn(at);
    const given = token.trim();
    if (!isTokenText(given)) throw new Error('A token has only printable ASCII characters, and no spaces.');
    await checkToken(given);
    session.signIn({ token: given });
  });
  return (
    <Form layout="card sign-in stack" onSubmit={() => signIn.run()}>
      <h1>Sign in</h1>
      <Failure error={signIn.state === 'idle' ? session.problem : signIn.error} />
      {provider && (
        <button type="button" class="primary" onClick={() => signIn.run(provider)}>
          Sign in with {new URL(provider.issuer).host}
        </button>
      )}
      <p class="muted">
        {provider ? 'Or use an API token.' : 'This server asks for an API token.'} You stay signed in until you close
        this tab.
      </p>
      <Field label="Token">
        <input
          type="password"
          required
          ref={useFocus()}
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
      </Field>
      <button class={provider ? undefined : 'primary'}>Sign in</button>
    </Form>
  );
}
