import type { Replica } from '../../../lab/kube/index.js';
import { isWrite } from '../../../lab/openstack/index.js';
import { behindApiProxy, type Moment } from './api-proxy.js';
import type { Stage } from './stage.js';

/** The `nth` write of this description in one teardown, counted from 1. */
export interface Write {
  what: string;
  nth: number;
}

/** The Lease and the certificates are written too, but are no part of a teardown. */
const TEARDOWN_PATHS = /\/(services|events|loadbalancerrecords)(\/|$)/;

/** In a teardown, the guard writes to the Service itself only to take its finalizer off. */
const RELEASE = /^PATCH .*\/services\/NAME$/;

/** The same from one Service to the next. */
const describe = ({ method, path }: { method: string; path: string }) =>
  `${method} ${path
    .replace(/[0-9a-f]{8}-[0-9a-f-]{27}/g, 'ID')
    .replace(/mooring-svc-\w+/, 'FIP-TAG')
    .replace(/mooring-keep-for-\w+/, 'WISH-TAG')
    .replace(/(services|events)\/[^/]+/, '$1/NAME')}`;

/** Sees each write of the guard, to Kubernetes and to the cloud, and can kill it at any one of them. */
export class Tripwire {
  /** Since the last `arm`. */
  writes: Write[] = [];
  hasTripped = false;
  /** The release of the Service waits for this, until the next `arm`. */
  beforeRelease?: () => Promise<void>;
  private target?: Write & { moment: Moment };

  private constructor(private readonly replica: Replica) {}

  static async install(stage: Stage) {
    const [replica] = stage.mooring!.replicas;
    const tripwire = new Tripwire(replica);
    for (const moment of ['before', 'after'] as const) {
      stage.gateway[moment](isWrite, (call) => tripwire.meet(moment, describe(call)));
    }
    await behindApiProxy(stage, async (moment, call) =>
      call.method !== 'GET' && TEARDOWN_PATHS.test(call.path)
        ? tripwire.meet(moment, describe(call))
        : undefined,
    );
    return tripwire;
  }

  /** Starts counting afresh. With no target it only counts. */
  arm(target?: Write & { moment: Moment }) {
    this.writes = [];
    this.hasTripped = false;
    this.beforeRelease = undefined;
    this.target = target;
  }

  private async meet(moment: Moment, what: string) {
    const count = () => this.writes.filter((write) => write.what === what).length;
    if (moment === 'before') this.writes.push({ what, nth: count() + 1 });
    const { target } = this;
    if (target?.moment !== moment || target.what !== what || count() < target.nth) {
      if (moment === 'before' && RELEASE.test(what)) await this.beforeRelease?.();
      return undefined;
    }
    this.target = undefined;
    await this.replica.kill();
    this.hasTripped = true;
    return 'drop' as const;
  }
}
