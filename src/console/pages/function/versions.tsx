import { useState } from 'preact/hooks';
import { api, body, type FunctionView } from '../../api/client.js';
import { getSource, untilReady } from '../../api/functions.js';
import { ForDeployers } from '../../components/account.js';
import { Badge, Card, When } from '../../components/basics.js';
import { Difference } from '../../components/editor.js';
import { Empty, Failure, Loaded } from '../../components/states.js';
import { Table } from '../../components/table.js';
import { formatBytes, shortUid } from '../../format.js';
import { useMayDeploy } from '../../hooks/use-access.js';
import { useAction } from '../../hooks/use-action.js';
import { LIVE_MS, useGet, useQuery } from '../../hooks/use-query.js';
import type { TabProps } from './tab-props.js';

const uidOf = (version: FunctionView): string => version.metadata.uid;

function settingsOf({ metadata, size, sha256, status, error, liveUid, ...settings }: FunctionView): string {
  return JSON.stringify({ labels: metadata.labels, ...settings }, null, 2);
}

function Comparison({ before, after }: { before: FunctionView; after: FunctionView }) {
  const mayDeploy = useMayDeploy();
  const sources = useQuery(uidOf(before) + uidOf(after), async (signal) =>
    mayDeploy ? Promise.all([getSource(before, signal), getSource(after, signal)]) : ([null, null] as const),
  );
  const sameCode = before.sha256 === after.sha256;
  const sameSettings = settingsOf(before) === settingsOf(after);
  return (
    <Card title={`Changes from ${shortUid(uidOf(before))} to ${shortUid(uidOf(after))}`}>
      {!mayDeploy && <ForDeployers title="You cannot compare code, or the values of variables" />}
      {mayDeploy && sameCode && sameSettings && <Empty title="These versions are equal" />}
      {mayDeploy && !sameCode && (
        <Loaded query={sources}>
          {([from, to]) =>
            from === null || to === null ? (
              <Empty title="The code differs">Archives and large files are not compared line by line.</Empty>
            ) : (
              <Difference label="Changes to the code" filename={after.filename ?? ''} before={from} after={to} />
            )
          }
        </Loaded>
      )}
      {!sameSettings && (
        <Difference
          label="Changes to the settings"
          filename="settings.json"
          before={settingsOf(before)}
          after={settingsOf(after)}
        />
      )}
    </Card>
  );
}

export function Versions({ current, onChange }: TabProps) {
  const { name } = current.metadata;
  const query = useGet('/v1/functions/{name}/versions', LIVE_MS, name);
  const mayDeploy = useMayDeploy();
  const versions = query.data?.toReversed() ?? [];
  const [picked, setPicked] = useState<{ from?: string; to?: string }>({});
  const rollBack = useAction(async (uid: string) => {
    const params = { path: { name }, query: { verify: true } };
    await untilReady(await body(api.POST('/v1/functions/{name}/rollback', { params, body: { uid } })));
    setPicked({});
    query.reload();
    onChange();
  });

  const find = (uid: string | undefined) => versions.find((version) => uidOf(version) === uid);
  const compared = { from: find(picked.from) ?? versions[1], to: find(picked.to) ?? versions[0] };
  const picker = (side: 'from' | 'to') => (version: FunctionView) => (
    <input
      type="radio"
      name={side}
      aria-label={`Compare ${side} ${shortUid(uidOf(version))}`}
      checked={compared[side] === version}
      onChange={() => setPicked({ ...picked, [side]: uidOf(version) })}
    />
  );
  const isLive = (version: FunctionView) => uidOf(version) === current.liveUid;
  const columns = {
    Version: (version: FunctionView) => <code title={uidOf(version)}>{shortUid(uidOf(version))}</code>,
    Status: (version: FunctionView) => (
      <span title={version.error}>
        {isLive(version) ? (
          <Badge>live</Badge>
        ) : (
          <Badge tone={version.status === 'ready' ? '' : undefined}>{version.status}</Badge>
        )}
      </span>
    ),
    Written: (version: FunctionView) => <When time={version.metadata.createdAt} />,
    Size: (version: FunctionView) => formatBytes(version.size),
    From: picker('from'),
    To: picker('to'),
    Action: (version: FunctionView) =>
      mayDeploy &&
      version.status === 'ready' &&
      !isLive(version) && (
        <button
          class="small"
          aria-label={`Roll back to ${shortUid(uidOf(version))}`}
          onClick={() => rollBack.run(uidOf(version))}
        >
          Roll back
        </button>
      ),
  };
  return (
    <div class="columns">
      <Card title="Versions">
        <Failure error={rollBack.error} />
        <Loaded query={query}>{() => <Table rows={versions} keyOf={uidOf} columns={columns} empty={null} />}</Loaded>
      </Card>
      {compared.from && compared.to ? (
        <Comparison before={compared.from} after={compared.to} />
      ) : (
        <Card title="Changes">
          <Empty title="Nothing to compare yet">Each deploy adds a version.</Empty>
        </Card>
      )}
    </div>
  );
}
