import { collectDefaultMetrics, Counter, Gauge, Histogram, Registry } from 'prom-client';

export type Sample = [labels: Record<string, string>, value: number];

/** Every label has few values. None holds a name, an address or a resource's ID. */
export class Metrics {
  readonly registry = new Registry();

  readonly admissionSeconds = new Histogram({
    name: 'mooring_admission_duration_seconds',
    help: 'Time from the start of an admission request to its answer.',
    labelNames: ['webhook'] as const,
    buckets: [0.001, 0.0025, 0.005, 0.01, 0.025, 0.05, 0.1, 0.25, 0.5, 1, 3],
    registers: [this.registry],
  });

  readonly admissions = this.counter(
    'mooring_admission_requests_total',
    'Admission requests, by result: allowed, patched, refused or invalid.',
    ['webhook', 'result'],
  );

  readonly cloudCalls = this.counter(
    'mooring_cloud_calls_total',
    'Operations on the cloud, by result: ok or error. A listing counts once, however many pages it has.',
    ['operation', 'result'],
  );

  readonly deletions = this.counter(
    'mooring_deletions_total',
    'Deletes that the cloud accepted, from the guard and the sweep.',
    ['kind'],
  );

  readonly historyFailures = this.counter(
    'mooring_history_write_failures_total',
    'Failed tries to write the history. The entries wait in memory, and no deletion waits for them.',
    [],
  );

  constructor() {
    collectDefaultMetrics({ register: this.registry });
  }

  /** Read at each scrape, so that it cannot drift from what it describes. With no samples it is absent. */
  gauge(name: string, help: string, labelNames: string[], read: () => Sample[]): void {
    new Gauge({
      name,
      help,
      // A gauge with no labels always has a sample. A follower must have none, not a misleading zero.
      labelNames: labelNames.length > 0 ? labelNames : ['unused'],
      registers: [this.registry],
      collect() {
        this.reset();
        for (const [labels, value] of read()) this.inc(labels, value);
      },
    });
  }

  private counter<Label extends string>(name: string, help: string, labelNames: Label[]): Counter<Label> {
    return new Counter({ name, help, labelNames, registers: [this.registry] });
  }
}
