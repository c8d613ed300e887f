import { z } from 'zod';
import type { KubeApi } from '../kube/api.js';
import { attempt } from '../kube/connect.js';
import type { Clock } from '../support/clock.js';
import type { Place } from './install.js';

const LeaseSchema = z.object({
  metadata: z.object({ resourceVersion: z.string() }),
  spec: z
    .object({ holderIdentity: z.string().default(''), leaseDurationSeconds: z.number().default(0) })
    .prefault({}),
});

export type Leadership =
  | { state: 'free' }
  /** `claimed` has not yet been watched for long enough to tell `renewed` from `lapsed`. */
  | { state: 'claimed' | 'renewed' | 'lapsed'; holder: string };

/** Tells a live leader from a dead one by whether the Lease changes, so that no two clocks are compared. */
export class LeaseObserver {
  /** As the Lease last gave it. */
  duration = 0;
  private seen: { resourceVersion: string; at: number; hasChanged: boolean } | undefined;

  constructor(
    private readonly api: KubeApi,
    private readonly clock: Clock,
    private readonly place: Place,
  ) {}

  async observe(): Promise<Leadership> {
    const path = `/apis/coordination.k8s.io/v1/namespaces/${this.place.namespace}/leases/${this.place.name}`;
    const lease = LeaseSchema.optional().parse(await attempt("read Mooring's Lease", this.api.get(path)));
    if (!lease) return { state: 'free' };
    const now = this.clock.monotonic();
    const { resourceVersion } = lease.metadata;
    if (this.seen?.resourceVersion !== resourceVersion) {
      this.seen = { resourceVersion, at: now, hasChanged: this.seen !== undefined };
    }
    this.duration = lease.spec.leaseDurationSeconds * 1000;

    const holder = lease.spec.holderIdentity;
    if (holder === '') return { state: 'free' };
    if (now - this.seen.at > this.duration) return { state: 'lapsed', holder };
    return { state: this.seen.hasChanged ? 'renewed' : 'claimed', holder };
  }
}
