import { useEffect, useRef, useState } from 'preact/hooks';
import { PlatformError } from '../../../api/errors.js';
import { type CallInput, type CallResult, invoke, MAX_SHOWN_BYTES, takesBody } from '../../api/invoke.js';
import { Badge, Card, Field, Form } from '../../components/basics.js';
import { Empty, Failure } from '../../components/states.js';
import { formatBytes, formatMs } from '../../format.js';
import { useAction } from '../../hooks/use-action.js';

const METHODS = ['GET', 'POST', 'PUT', 'PATCH', 'DELETE'];

function Reply({ result: { status, durationMs, headers, size, text, cut, problem } }: { result: CallResult }) {
  return (
    <div class="stack" role="region" aria-label="Response" aria-live="polite">
      <p>
        <Badge tone={status < 400 ? 'good' : 'bad'}>{String(status)}</Badge>{' '}
        <span class="muted">
          {formatMs(durationMs)} · {problem ? problem.code : formatBytes(size)}
          {cut && ` · only the first ${formatBytes(MAX_SHOWN_BYTES)} are shown`}
        </span>
      </p>
      {problem && <Failure error={PlatformError.fromProblem(problem)} />}
      {size > 0 && <pre tabIndex={0}>{text ?? '(not text)'}</pre>}
      <details>
        <summary>Headers</summary>
        <pre>{headers.map(([name, value]) => `${name}: ${value}`).join('\n')}</pre>
      </details>
    </div>
  );
}

export function CallPanel({ name }: { name: string }) {
  const [input, setInput] = useState<CallInput>({
    method: 'GET',
    path: '/',
    contentType: 'application/json',
    body: '',
  });
  const [result, setResult] = useState<CallResult>();
  const stop = useRef<AbortController>(null);
  useEffect(() => () => stop.current?.abort(), []);
  const bind = (field: keyof CallInput) => ({
    value: input[field],
    onInput: ({ currentTarget: { value } }: { currentTarget: { value: string } }) =>
      setInput((last) => ({ ...last, [field]: value })),
  });

  const call = useAction(async () => {
    const { signal } = (stop.current = new AbortController());
    setResult(undefined);
    await invoke(name, input, signal, setResult).catch((error: unknown) => {
      if (!signal.aborted) throw error;
    });
  });
  const running = call.state === 'running';

  return (
    <Card title="Call">
      <Form layout="stack padded" onSubmit={() => (running ? stop.current?.abort() : call.run())}>
        <div class="row">
          <select aria-label="Method" {...bind('method')}>
            {METHODS.map((method) => (
              <option key={method}>{method}</option>
            ))}
          </select>
          <input class="grow mono" aria-label="Path and query" {...bind('path')} />
          <button class="primary">{running ? 'Stop' : 'Send'}</button>
        </div>
        {takesBody(input.method) && (
          <>
            <Field label="Content type">
              <input class="mono" {...bind('contentType')} />
            </Field>
            <Field label="Body">
              <textarea class="mono" rows={4} {...bind('body')} />
            </Field>
          </>
        )}
        <Failure error={call.error} />
        {result && <Reply result={result} />}
        {call.state === 'idle' && <Empty title="No call yet">Send one to the live version; it needs no route.</Empty>}
      </Form>
    </Card>
  );
}
