import { useRef, useState } from 'preact/hooks';
import { DEFAULT_RUNTIME, RUNTIMES, stockRuntime } from '../../api/runtimes/index.js';
import { api, body, type EnvironmentView } from '../api/client.js';
import { untilReady } from '../api/functions.js';
import { ForDeployers } from '../components/account.js';
import { Field, Form } from '../components/basics.js';
import { Editor } from '../components/editor.js';
import { Failure, Loaded } from '../components/states.js';
import { byName } from '../components/table.js';
import { useMayDeploy } from '../hooks/use-access.js';
import { useAction } from '../hooks/use-action.js';
import { useFocus } from '../hooks/use-focus.js';
import { navigate } from '../hooks/use-location.js';
import { useEnvironments } from './environments.js';

function starterFor(environment: EnvironmentView | undefined): { filename: string; source: string } {
  const runtime = environment?.runtime ?? stockRuntime(environment?.runContainerImageUrl);
  return runtime ? RUNTIMES[runtime].starter : { filename: 'function', source: '' };
}

function NewFunctionForm({ environments }: { environments: EnvironmentView[] }) {
  const names = environments.map(byName);
  const [name, setName] = useState('');
  const [environment, setEnvironment] = useState(names.includes(DEFAULT_RUNTIME) ? DEFAULT_RUNTIME : (names[0] ?? ''));
  const [typedUrl, setTypedUrl] = useState<string>();
  const [edited, setEdited] = useState<string>();
  /** After a failure the function exists, and the next try replaces it. */
  const [created, setCreated] = useState(false);
  const submit = useRef<HTMLButtonElement>(null);
  const starter = starterFor(environments.find((each) => byName(each) === environment));
  const source = edited ?? starter.source;
  const urlpattern = typedUrl ?? (name && `/${name}`);

  const deploy = useAction(async () => {
    const resource = { metadata: { name }, environment: { name: environment }, filename: starter.filename, source };
    const query = { verify: true };
    const written = created
      ? await body(api.PUT('/v1/functions/{name}', { params: { path: { name }, query }, body: resource }))
      : await body(api.POST('/v1/functions', { params: { query }, body: resource }));
    setCreated(true);
    await untilReady(written);
    if (urlpattern)
      await api.POST('/v1/triggers/http', { body: { metadata: { name }, urlpattern, function: { name } } });
    navigate('functions', name, 'code');
  });

  return (
    <Form layout="stack" onSubmit={deploy.run}>
      <div class="row fields">
        <Field label="Name">
          <input
            required
            ref={useFocus()}
            readOnly={created}
            maxLength={63}
            pattern="[a-z0-9]([a-z0-9\-]*[a-z0-9])?"
            title="Lower-case letters, digits and dashes"
            placeholder="hello"
            value={name}
            onInput={(event) => setName(event.currentTarget.value)}
          />
        </Field>
        <Field label="Environment">
          <select value={environment} onChange={(event) => setEnvironment(event.currentTarget.value)}>
            {names.map((each) => (
              <option key={each}>{each}</option>
            ))}
          </select>
        </Field>
        <Field label="Route (optional)">
          <input placeholder="/hello" value={urlpattern} onInput={(event) => setTypedUrl(event.currentTarget.value)} />
        </Field>
      </div>
      <div class="card">
        <Editor
          filename={starter.filename}
          initial={source}
          onChange={setEdited}
          onSave={() => submit.current?.click()}
        />
      </div>
      <Failure error={deploy.error} />
      <div class="row end">
        <button ref={submit} class="primary" aria-busy={deploy.state === 'running'}>
          {deploy.state === 'running' ? 'Deploying…' : 'Deploy'}
        </button>
      </div>
    </Form>
  );
}

export function NewFunctionPage() {
  const query = useEnvironments();
  if (!useMayDeploy()) return <ForDeployers title="You cannot create functions here" />;
  return (
    <>
      <div class="heading">
        <h1>New function</h1>
      </div>
      <Loaded query={query}>{(environments) => <NewFunctionForm environments={environments} />}</Loaded>
    </>
  );
}
