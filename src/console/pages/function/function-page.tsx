import { hasCode } from '../../../api/errors.js';
import { HIDDEN } from '../../../api/resources/access.js';
import { api } from '../../api/client.js';
import { getFunction } from '../../api/functions.js';
import { ForDeployers } from '../../components/account.js';
import { Badge, Card, When } from '../../components/basics.js';
import { ConfirmButton } from '../../components/confirm-button.js';
import { Empty, Failure, Loaded } from '../../components/states.js';
import { shortUid } from '../../format.js';
import { useMayDeploy } from '../../hooks/use-access.js';
import { useAction } from '../../hooks/use-action.js';
import { href, navigate } from '../../hooks/use-location.js';
import { LIVE_MS, useQuery } from '../../hooks/use-query.js';
import { CallPanel } from './call-panel.js';
import { CodePanel, drafts } from './code-panel.js';
import { LogPanel } from './log-panel.js';
import { Overview } from './overview.js';
import type { TabProps } from './tab-props.js';
import { Versions } from './versions.js';

const TABS = { overview: 'Overview', code: 'Code', logs: 'Logs', versions: 'Versions' };

function Tab({ tab, ...props }: TabProps & { tab: string }) {
  const { name } = props.current.metadata;
  const mayDeploy = useMayDeploy();
  if (tab === 'logs') return <LogPanel name={name} />;
  if (tab === 'versions') return <Versions {...props} />;
  if (tab !== 'code') return <Overview current={props.current} />;
  if (!mayDeploy)
    return (
      <Card>
        <ForDeployers title="You cannot read, edit or call this function" />
      </Card>
    );
  return (
    <div class="columns wide-first">
      <CodePanel {...props} />
      <CallPanel name={name} />
    </div>
  );
}

export function FunctionPage({ name, tab = 'overview' }: { name: string; tab?: string }) {
  const query = useQuery(name, (signal) => getFunction(name, undefined, signal), LIVE_MS);
  const mayDeploy = useMayDeploy();
  const remove = useAction(async () => {
    await api.DELETE('/v1/functions/{name}', { params: { path: { name }, query: { cascade: true } } });
    drafts.delete(name);
    navigate('functions');
  });
  if (hasCode(query.error, 'not_found')) {
    return (
      <Empty title={`There is no function "${name}"`}>
        <a href={href('functions')}>Go to the functions</a>
      </Empty>
    );
  }
  return (
    <Loaded query={query}>
      {(current) => (
        <>
          <div class="heading">
            <h1>
              {name} <Badge>{current.status}</Badge>
            </h1>
            <span class="muted">
              {current.environment.name} · <code>{shortUid(current.metadata.uid)}</code> · deployed{' '}
              <When time={current.metadata.createdAt} />
            </span>
            {mayDeploy && (
              <ConfirmButton
                label="Delete"
                question={`Delete ${name}, with all its versions and triggers?`}
                onConfirm={remove.run}
              />
            )}
          </div>
          <nav class="tabs" aria-label="Function">
            {Object.entries(TABS).map(([key, label]) => (
              <a key={key} href={href('functions', name, key)} aria-current={key === tab ? 'page' : undefined}>
                {label}
              </a>
            ))}
          </nav>
          <Failure
            error={
              remove.error ??
              (current.error === HIDDEN ? 'This version failed. A deployer can see why.' : current.error)
            }
          />
          <Tab tab={tab} current={current} onChange={query.reload} />
        </>
      )}
    </Loaded>
  );
}
