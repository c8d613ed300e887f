import { onClusterClock } from '../clouds/clock.js';
import type { CloudSession, Resource } from '../clouds/cloud.js';
import { follow, identity, matches, type Link, type Trail } from '../clouds/follow.js';
import { messageOf } from '../support/errors.js';

const READS_AT_ONCE = 10;

/** One project's resources, as last read. */
export class Listing {
  /** What could not be read. Any of it may be a reason to spare something. */
  readonly problems: string[] = [];
  private readonly rows = new Map<string, Resource>();

  /** `clusterOffset` is how far the API server's clock is ahead of this machine's. */
  constructor(private readonly clusterOffset: () => number) {}

  get resources(): Resource[] {
    return [...this.rows.values()];
  }

  async load(session: CloudSession, kind: string): Promise<void> {
    try {
      for (const resource of await session.list(kind, (why) => this.problems.push(why)))
        this.put(resource, session);
    } catch (error) {
      this.problems.push(messageOf(error));
    }
  }

  /** Each pool takes a request of its own, so only those that a verdict rests on are read. */
  async loadBackends(session: CloudSession, pools: readonly Resource[]): Promise<void> {
    const queue = pools.values();
    const work = async (): Promise<void> => {
      for (const pool of queue) this.put(await session.withBackends(pool), session);
    };
    await Promise.all(Array.from({ length: READS_AT_ONCE }, work)).catch((error: unknown) => {
      this.problems.push(messageOf(error));
    });
  }

  /** Asks whether the backends of these still exist. Throws if that cannot be read. */
  async loadPresence(session: CloudSession, resources: readonly Resource[]): Promise<Resource[]> {
    const checked = await session.withPresence(
      resources.map((each) => this.rows.get(identity(each)) ?? each),
    );
    for (const resource of checked) this.rows.set(identity(resource), resource);
    return checked;
  }

  /** Reads the trail's resources again, and all that their links lead to. */
  async refresh(session: CloudSession, trail: Trail): Promise<{ found: Resource[]; asked: Link[] }> {
    const { found, asked } = await follow(session, trail);
    for (const resource of trail.known) this.rows.delete(identity(resource));
    const present = new Set(found.map(identity));
    // An empty listing can be a filter gone wrong. A resource is absent only once a read by its ID says so.
    const missing = this.resources.filter(
      (row) => !present.has(identity(row)) && asked.some((link) => matches(row, link)),
    );
    const { found: rest } = await follow(session, { known: missing, linksFrom: () => [] });
    for (const resource of missing) this.rows.delete(identity(resource));
    return { found: [...found, ...rest].map((resource) => this.put(resource, session)), asked };
  }

  /** Only the backends are dated by the cluster's clock. A plan quotes the resource's own times, so those stay. */
  private put(resource: Resource, session: CloudSession): Resource {
    const { backends } = onClusterClock(resource, session, this.clusterOffset());
    const row = backends ? { ...resource, backends } : resource;
    this.rows.set(identity(resource), row);
    return row;
  }
}
