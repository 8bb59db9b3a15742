import { useState } from 'preact/hooks';
import { api, body, type FunctionView } from '../api/client.js';
import { targetsOf } from '../api/functions.js';
import { currentNamespace } from '../api/namespace.js';
import { Badge, Card, Filter, When } from '../components/basics.js';
import { Empty, Loaded } from '../components/states.js';
import { byName, Table } from '../components/table.js';
import { formatBytes } from '../format.js';
import { useMayDeploy } from '../hooks/use-access.js';
import { href } from '../hooks/use-location.js';
import { SLOW_MS, useQuery } from '../hooks/use-query.js';

type Row = FunctionView & { patterns: string[] };

async function loadRows(signal: AbortSignal): Promise<Row[]> {
  const [functions, routes] = await Promise.all([
    body(api.GET('/v1/functions', { signal })),
    body(api.GET('/v1/triggers/http', { signal })),
  ]);
  const rows = new Map(functions.map((item): [string, Row] => [item.metadata.name, { ...item, patterns: [] }]));
  for (const route of routes) {
    for (const name of new Set(targetsOf(route).map((target) => target.name)))
      rows.get(name)?.patterns.push((route.host ?? '') + route.urlpattern);
  }
  return [...rows.values()];
}

const COLUMNS = {
  Name: ({ metadata: { name } }: Row) => (
    <a class="name" href={href('functions', name)}>
      {name}
    </a>
  ),
  Status: (row: Row) => <Badge>{row.status}</Badge>,
  Routes: (row: Row) =>
    row.patterns.length > 0 ? <code>{row.patterns.join('  ')}</code> : <span class="muted">none</span>,
  Environment: (row: Row) => row.environment.name,
  Size: (row: Row) => formatBytes(row.size),
  Deployed: (row: Row) => <When time={row.metadata.createdAt} />,
};

export function FunctionsPage() {
  const query = useQuery('functions', loadRows, SLOW_MS);
  const [filter, setFilter] = useState('');
  const mayDeploy = useMayDeploy();
  const wanted = filter.trim().toLowerCase();
  const matches = (row: Row) =>
    [row.metadata.name, ...row.patterns].some((text) => text.toLowerCase().includes(wanted));
  const empty = wanted ? (
    <Empty title="Nothing matches the filter" />
  ) : (
    <Empty title="No functions yet">
      {mayDeploy && (
        <>
          <a href={href('new')}>Write one here</a>, or run{' '}
          <code>fission deploy hello.js --url /hello -n {currentNamespace()}</code>.
        </>
      )}
    </Empty>
  );
  return (
    <>
      <div class="heading">
        <h1>Functions</h1>
        <Filter placeholder="Filter by name or route" onChange={setFilter} />
        {mayDeploy && (
          <a class="button primary" href={href('new')}>
            New function
          </a>
        )}
      </div>
      <Card>
        <Loaded query={query}>
          {(rows) => <Table rows={rows.filter(matches)} keyOf={byName} columns={COLUMNS} empty={empty} />}
        </Loaded>
      </Card>
    </>
  );
}
