import type { Convention } from '../conventions/convention.js';
import type { Clock } from '../support/clock.js';
import type { Metrics, Sample } from '../telemetry/metrics.js';
import { remainingOrphans, type Report } from './report.js';

/** `latest` gives the leader's last whole report. One that could not read everything would show no orphans. */
export function exportSweep(
  metrics: Metrics,
  latest: () => Report | undefined,
  conventions: readonly Convention[],
): void {
  const gauge = (name: string, help: string, label: string, read: (report: Report) => Sample[]): void =>
    metrics.gauge(name, help, [label], () => {
      const report = latest();
      return report ? read(report) : [];
    });

  gauge('mooring_orphans', 'Leaked resources that the last sweep left.', 'kind', (report) => [
    ...conventions.flatMap(({ kinds }) => kinds).map((kind): Sample => [{ kind }, 0]),
    ...report.quotas.map(({ kind }): Sample => [{ kind }, 0]),
    ...remainingOrphans(report).map(({ kind }): Sample => [{ kind }, 1]),
  ]);
  gauge(
    'mooring_runaway_addresses',
    'Loose addresses of a runaway allocation.',
    'convention',
    ({ runaways }) => runaways.map(({ convention, count }) => [{ convention }, count]),
  );
  gauge('mooring_quota_used', "The project's public addresses in use.", 'kind', ({ quotas }) =>
    quotas.map(({ kind, used }) => [{ kind }, used]),
  );
  gauge('mooring_quota_limit', 'Their quota, where there is one.', 'kind', ({ quotas }) =>
    quotas.flatMap(({ kind, limit }): Sample[] => (limit === null ? [] : [[{ kind }, limit]])),
  );
}

/**
 * The gauges above keep their values while sweeps fail, and this says how old they are. `wholeAt` gives the monotonic
 * time of the last whole sweep, or of the term's start if there has been none. It is undefined on a follower.
 */
export function exportSweepAge(
  metrics: Metrics,
  wholeAt: () => number | undefined,
  interval: number,
  clock: Clock,
): void {
  if (interval === 0) return;
  const gauge = (name: string, help: string, read: (at: number) => number): void =>
    metrics.gauge(name, help, [], () => {
      const at = wholeAt();
      return at === undefined ? [] : [[{}, read(at) / 1000]];
    });
  gauge(
    'mooring_last_whole_sweep_age_seconds',
    'Time since a sweep last read everything, or since this replica began to lead.',
    (at) => clock.monotonic() - at,
  );
  gauge('mooring_sweep_interval_seconds', 'The time between sweeps.', () => interval);
}
