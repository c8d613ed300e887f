import { isHeld } from '../kube/service.js';
import type { Clock } from '../support/clock.js';
import type { Metrics, Sample } from '../telemetry/metrics.js';
import type { Guard } from './guard.js';
import { predecessorsIn } from '../record/inheritance.js';
import { isInert, PHASES, type LoadBalancerRecord } from '../record/record.js';

/** Only the leader has a guard, so only the leader exports these, and a sum over replicas is right. */
export function exportGuard(metrics: Metrics, current: () => Guard | undefined, clock: Clock): void {
  const gauge = (name: string, help: string, labels: string[], read: (guard: Guard) => Sample[]): void =>
    metrics.gauge(name, help, labels, () => {
      const guard = current();
      return guard?.cluster.isFresh() ? read(guard) : [];
    });

  gauge('mooring_held_services', 'Services whose teardown Mooring holds up.', [], (guard) => [
    [{}, holds(guard).length],
  ]);
  const oldest = (name: string, help: string, starts: (guard: Guard) => number[]): void =>
    gauge(name, help, [], (guard) => {
      const now = clock.now();
      return [[{}, (now - starts(guard).reduce((a, b) => Math.min(a, b), now)) / 1000]];
    });
  oldest('mooring_oldest_hold_seconds', 'How long the longest of those holds has lasted.', holds);
  oldest(
    'mooring_oldest_teardown_seconds',
    'The same for any record that is Deleting, held or not.',
    (guard) =>
      records(guard).flatMap(({ status }) => (status.phase === 'Deleting' ? Date.parse(status.since) : [])),
  );
  gauge('mooring_records', 'LoadBalancerRecords, by phase.', ['phase'], ({ cluster }) => [
    ...[...PHASES, 'Inert'].map((phase): Sample => [{ phase }, 0]),
    ...cluster.records
      .all()
      .map((record): Sample => [{ phase: isInert(record) ? 'Inert' : record.status.phase }, 1]),
  ]);
  gauge('mooring_resources', 'Recorded cloud resources that still exist.', ['kind', 'verdict'], (guard) =>
    records(guard)
      .flatMap(({ status }) => status.resources)
      .filter(({ gone }) => !gone)
      .map(({ kind, verdict }) => [{ kind, verdict }, 1]),
  );
  gauge(
    'mooring_unproven_resources',
    "Resources that look like a live Service's, and that Mooring cannot prove or cannot check.",
    ['reason'],
    (guard) =>
      records(guard)
        .flatMap(({ spec, status }) => (spec.teardown ? [] : status.resources))
        .filter(
          ({ verdict, reason }) => verdict === 'unproven' || ['Unchecked', 'TakenOver'].includes(reason),
        )
        .map(({ reason }) => [{ reason }, 1]),
  );
  gauge(
    'mooring_restored_services',
    'Live Services whose resources still have the tag of a cluster that shows no sign of life.',
    ['former_cluster_id'],
    (guard) =>
      predecessorsIn(records(guard))
        .filter(({ contested }) => !contested)
        .map(({ clusterID, records }) => [{ former_cluster_id: clusterID }, records.length]),
  );
  gauge(
    'mooring_cloud_last_read_age_seconds',
    'Time since the cloud was last listed in full, or since this replica began to lead.',
    [],
    (guard) => [[{}, guard.ageOfLastListing() / 1000]],
  );
}

const records = ({ cluster }: Guard): LoadBalancerRecord[] =>
  cluster.records.all().flatMap((record) => (isInert(record) ? [] : record));

/** When each hold began. */
function holds(guard: Guard): number[] {
  return records(guard).flatMap(({ uid, spec: { teardown } }) => {
    const service = guard.cluster.service(uid);
    return teardown && service && isHeld(service) ? Date.parse(teardown.startedAt) : [];
  });
}
