// What both dashboards have: variables, links and the panels that they share.
import * as dashboard from '@grafana/grafana-foundation-sdk/dashboard';
import * as units from '@grafana/grafana-foundation-sdk/units';

import { causeGraph, DATA_SOURCE, figure } from './panels.ts';
import * as q from './queries.ts';

const TAG = 'loopwatch';
export const SERVICE_UID = 'loopwatch-service';

/** Each variable offers the values that those before it leave. */
function labelVariable(label: string, index: number) {
  const metric = q.AGENT_LABELS.includes(label) ? 'agent_build_info' : 'loop_info';
  const query = `label_values(${q.select(metric, q.LOOP_LABELS.slice(0, index))}, ${label})`;
  return (
    new dashboard.QueryVariableBuilder(label)
      .datasource(DATA_SOURCE)
      .query(query)
      .definition(query)
      .refresh(dashboard.VariableRefresh.OnTimeRangeChanged)
      .sort(dashboard.VariableSort.AlphabeticalAsc)
      .multi(true)
      .includeAll(true)
      // This also matches a missing label, as namespace and pod are outside Kubernetes.
      .allValue('.*')
      .current({ text: 'All', value: '$__all' })
  );
}

export function newDashboard(uid: string, title: string, description: string) {
  return new dashboard.DashboardBuilder(title)
    .uid(uid)
    .description(description)
    .tags([TAG])
    .time({ from: 'now-1h', to: 'now' })
    .refresh('30s')
    .tooltip(dashboard.DashboardCursorSync.Crosshair)
    .link(
      new dashboard.DashboardLinkBuilder(TAG)
        .type(dashboard.DashboardLinkType.Dashboards)
        .tags([TAG])
        .includeVars(true)
        .keepTime(true),
    )
    .variables([
      new dashboard.DatasourceVariableBuilder('datasource').label('Data source').type('prometheus'),
      ...q.LOOP_LABELS.map(labelVariable),
    ]);
}

export const row = (title: string) => new dashboard.RowBuilder(title);

export const stuckNow = (width: number) =>
  figure({
    title: 'Stuck now',
    description:
      'Loops that had been stalled for over a second at their last scrape. Start-up does not ' +
      'count. A Node.js worker at a long task does; set loop to main to leave workers out. No ' +
      'data means that no loop is watched.',
    width,
    unit: units.Short,
    expr: q.stuckCount,
    colors: ['green', [1, 'red']],
  });

export const promptTime = (width: number) =>
  figure({
    title: 'Time with lag under 100 ms',
    description:
      'Over the time range and all chosen loops. The alerts aim for 99%, and leave out Node.js ' +
      'workers. Idle loops raise the figure and busy workers lower it, so choose the process and ' +
      'loop that serve requests.',
    width,
    unit: units.PercentUnit,
    expr: q.promptShare(q.RANGE),
    colors: ['red', [0.99, 'green']],
  }).decimals(2);

export const longestWait = (width: number) =>
  figure({
    title: 'Longest wait',
    description:
      'The longest that any event would have waited for a chosen loop in the time range.',
    width,
    unit: units.Seconds,
    expr: `max(${q.longestWaitOfEachLoop})`,
    colors: ['green', [0.1, 'orange'], [1, 'red']],
  });

export const stalledTimeByCause = (width: number) =>
  causeGraph({
    title: 'Stalled time by cause',
    description:
      'Time stalled, added over the chosen loops: 100% is one loop stalled all the time. For ' +
      'throttled, cpu_contention and paused, look at the limit or the host, not the code.',
    width,
    unit: units.PercentUnit,
    expr: `sum by (cause) (${q.rate(q.ofLoops('stall_seconds_total'))})`,
  });
