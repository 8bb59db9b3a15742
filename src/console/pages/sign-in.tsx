import { useState } from 'preact/hooks';
import { BASE_URL, sendChecked } from '../api/client.js';
import { session } from '../api/session.js';
import { Field, Form } from '../components/basics.js';
import { Failure } from '../components/states.js';
import { useAction } from '../hooks/use-action.js';
import { useFocus } from '../hooks/use-focus.js';

export function SignInPage() {
  const [token, setToken] = useState('');
  const signIn = useAction(async () => {
    const given = token.trim();
    if (!/^[\x21-\x7e]+$/.test(given)) throw new Error('A token has only printable ASCII characters, and no spaces.');
    await sendChecked(new Request(`${BASE_URL}/v1/info`), given);
    session.signIn(given);
  });
  return (
    <Form layout="card sign-in stack" onSubmit={signIn.run}>
      <h1>Sign in</h1>
      <p class="muted">This server asks for its API token. It is kept until you close this tab.</p>
      <Field label="Token">
        <input
          type="password"
          required
          ref={useFocus()}
          value={token}
          onInput={(event) => setToken(event.currentTarget.value)}
        />
      </Field>
      <Failure error={signIn.error} />
      <button class="primary">Sign in</button>
    </Form>
  );
}
