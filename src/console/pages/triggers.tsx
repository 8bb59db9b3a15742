import { api, body } from '../api/client.js';
import { Card } from '../components/basics.js';
import { Loaded } from '../components/states.js';
import { RouteTable, TimerTable } from '../components/trigger-tables.js';
import { SLOW_MS, useQuery } from '../hooks/use-query.js';

export const useRoutes = () => useQuery('routes', (signal) => body(api.GET('/v1/triggers/http', { signal })), SLOW_MS);
export const useTimers = () => useQuery('timers', (signal) => body(api.GET('/v1/triggers/time', { signal })), SLOW_MS);

export function TriggersPage() {
  return (
    <>
      <div class="heading">
        <h1>Triggers</h1>
      </div>
      <Card title="Routes">
        <Loaded query={useRoutes()}>{(routes) => <RouteTable routes={routes} />}</Loaded>
      </Card>
      <Card title="Schedules">
        <Loaded query={useTimers()}>{(timers) => <TimerTable timers={timers} />}</Loaded>
      </Card>
    </>
  );
}
