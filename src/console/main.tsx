import 'uplot/dist/uPlot.min.css';
import './styles/base.css';
import './styles/layout.css';
import './styles/components.css';
import './styles/editor.css';
import { render } from 'preact';
import { checkToken } from './api/client.js';
import { session } from './api/session.js';
import { App } from './app.js';

async function returnFromProvider(): Promise<void> {
  const login = await (await import('./api/provider-sign-in.js')).finishSignIn();
  await checkToken(login.token);
  session.signIn(login);
}

if (new URLSearchParams(location.search).has('state')) {
  await returnFromProvider().catch((error: unknown) => {
    // A link from elsewhere must not sign anyone out.
    if (!session.credential) session.lock(error);
  });
}

const root = document.getElementById('app');
if (root) render(<App />, root);
