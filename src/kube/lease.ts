import { z } from 'zod';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { timestamp } from '../support/values.js';
import type { Logger } from '../telemetry/log.js';
import { isConflict, type KubeApi } from './api.js';

const LeaseSchema = z.object({
  metadata: z.looseObject({
    resourceVersion: z.string(),
    labels: z.record(z.string(), z.string()).optional(),
  }),
  spec: z
    .object({
      holderIdentity: z.string().default(''),
      leaseDurationSeconds: z.number().default(0),
      leaseTransitions: z.number().default(0),
      acquireTime: z.string().optional(),
    })
    .prefault({}),
});
type Lease = z.infer<typeof LeaseSchema>;

export interface ElectionOptions {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  namespace: string;
  name: string;
  identity: string;
  duration: number;
  labels?: Record<string, string>;
}

/** Elects one leader through a Lease. No replica's clock is ever compared with another's. */
export class Election {
  private readonly path: string;
  private renewedAt: { monotonic: number; wall: number; version: bigint } | undefined;
  private observed = { resourceVersion: '', at: 0 };

  constructor(private readonly options: ElectionOptions) {
    this.path = `/apis/coordination.k8s.io/v1/namespaces/${options.namespace}/leases/${options.name}`;
  }

  /**
   * Worked out from the time, so that a process woken from a pause knows at once that it no longer leads.
   * It gives up a third of the lease early, which is the margin for a write already on its way.
   * The wall clock covers a suspended machine, whose monotonic clock stands still.
   */
  isLeader(): boolean {
    if (!this.renewedAt) return false;
    const { clock, duration } = this.options;
    const age = Math.max(clock.monotonic() - this.renewedAt.monotonic, clock.now() - this.renewedAt.wall);
    return age < (duration * 2) / 3;
  }

  /** Calls `lead` for each term. A term's work has ended before the next begins or the Lease is given up. */
  async run(lead: (term: AbortSignal) => Promise<void>, signal: AbortSignal): Promise<void> {
    const { clock, log, duration } = this.options;
    while (!signal.aborted) {
      await this.claim();
      if (!this.isLeader()) {
        await clock.sleep(duration / 15, signal);
        continue;
      }
      log.info('became the leader');
      const term = new AbortController();
      await Promise.all([lead(term.signal), this.renewWhileLeader(signal).finally(() => term.abort())]);
      log.info('no longer the leader');
    }
    await this.resign();
  }

  /**
   * Takes the Lease from whoever has it, and conflicts if they renew it at that moment. Gives the time for which
   * the last holder may still believe that it leads. Nothing may be written to the cloud until that has passed.
   */
  async seize(): Promise<number> {
    const lease = await this.read();
    await this.write(lease);
    return lease?.spec.holderIdentity ? lease.spec.leaseDurationSeconds * 1000 : 0;
  }

  /** Keeps a Lease that was seized, and gives it up when the signal aborts. Resolves early if it is lost. */
  async hold(signal: AbortSignal): Promise<void> {
    await this.renewWhileLeader(signal);
    await this.resign();
  }

  private async renewWhileLeader(signal: AbortSignal): Promise<void> {
    const { clock, duration } = this.options;
    for (;;) {
      await clock.sleep(duration / 7, signal);
      if (signal.aborted || !this.isLeader()) break;
      await this.claim();
    }
    this.renewedAt = undefined;
  }

  private async claim(): Promise<void> {
    const { log, identity } = this.options;
    try {
      const lease = await this.read();
      if (lease && this.renewedAt && BigInt(lease.metadata.resourceVersion) < this.renewedAt.version) {
        // A watch can outlast a restore of etcd and miss what follows. A new term begins with new caches.
        log.warn('the Lease has gone back in time, as after a restore of etcd');
        this.renewedAt = undefined;
        return;
      }
      if (lease && lease.spec.holderIdentity !== identity) {
        this.renewedAt = undefined;
        if (!this.hasLapsed(lease)) return;
      }
      await this.write(lease);
    } catch (error) {
      if (!isConflict(error)) log.warn({ error: messageOf(error) }, 'cannot claim the Lease');
    }
  }

  private async write(lease: Lease | undefined): Promise<void> {
    const { api, clock, name, labels } = this.options;
    const startedAt = { monotonic: clock.monotonic(), wall: clock.now() };
    const claimed = this.claimed(lease, startedAt.wall);
    // A PUT also creates a Lease, and RBAC can limit it to one name, as it cannot a POST.
    // No stored Lease has this version, so the slower of two replicas conflicts.
    const metadata = {
      name,
      resourceVersion: '1',
      ...lease?.metadata,
      labels: { ...lease?.metadata.labels, ...labels },
    };
    const written = LeaseSchema.parse(await api.replace(this.path, { ...claimed, metadata }));
    this.renewedAt = { ...startedAt, version: BigInt(written.metadata.resourceVersion) };
  }

  private hasLapsed({ metadata: { resourceVersion }, spec }: Lease): boolean {
    const now = this.options.clock.monotonic();
    if (resourceVersion !== this.observed.resourceVersion) this.observed = { resourceVersion, at: now };
    return spec.holderIdentity === '' || now - this.observed.at > spec.leaseDurationSeconds * 1000;
  }

  private claimed(lease: Lease | undefined, now: number): object {
    const { identity, duration } = this.options;
    const microTime = timestamp(now).replace('Z', '000Z');
    const isRenewal = lease?.spec.holderIdentity === identity;
    return {
      apiVersion: 'coordination.k8s.io/v1',
      kind: 'Lease',
      spec: {
        holderIdentity: identity,
        leaseDurationSeconds: Math.ceil(duration / 1000),
        acquireTime: isRenewal ? lease.spec.acquireTime : microTime,
        renewTime: microTime,
        leaseTransitions: lease ? lease.spec.leaseTransitions + (isRenewal ? 0 : 1) : 0,
      },
    };
  }

  /** Spares the next leader the wait for the Lease to lapse. */
  private async resign(): Promise<void> {
    const { api, clock, log, identity } = this.options;
    try {
      const lease = await this.read();
      if (lease?.spec.holderIdentity !== identity) return;
      const spec = { ...lease.spec, holderIdentity: '' };
      await api.replace(this.path, { ...this.claimed(lease, clock.now()), metadata: lease.metadata, spec });
    } catch (error) {
      log.warn({ error: messageOf(error) }, 'cannot give up the Lease; it will lapse');
    }
  }

  private async read(): Promise<Lease | undefined> {
    return LeaseSchema.optional().parse(await this.options.api.get(this.path));
  }
}
