import type { Gateway, LabCloud } from '../../../lab/openstack/index.js';
import { legacyName } from './marks.js';
import type { Service } from './cluster.js';
import type { Item, Score } from './scenario.js';

/** A cloud as the judge sees it: what is in it, and who deleted what. Nothing here asks Mooring. */
export interface Witness {
  inventory(): Promise<(Item & { partOf?: string })[]>;
  /** The deletions of this ID that reached the cloud. */
  deletions(id: string): { by: string; time: number }[];
  isMarkedFor(item: Item, service: Service): boolean;
}

export function openStackWitness(cloud: LabCloud, actors: ReadonlyMap<Gateway, string>): Witness {
  return {
    async inventory() {
      const projects = await Promise.all([cloud.inventory('demo'), cloud.inventory('other')]);
      return projects.flatMap((found) => [
        ...found.loadBalancers.map(({ id, name }) => ({ kind: 'load balancer', id, mark: name })),
        ...found.listeners.map(({ id, name }) => ({ kind: 'listener', id, mark: name })),
        ...found.pools.map(({ id, name, listeners }) => ({
          kind: 'pool',
          id,
          mark: name,
          partOf: listeners[0]?.id,
        })),
        ...found.monitors.map(({ id, name, pools }) => ({
          kind: 'monitor',
          id,
          mark: name,
          partOf: pools[0]?.id,
        })),
        ...found.floatingIps.map(({ id, description }) => ({ kind: 'floating IP', id, mark: description })),
        ...found.ports.map(({ id, name }) => {
          const partOf = found.loadBalancers.find(({ vip_port_id }) => vip_port_id === id)?.id;
          return { kind: 'port', id, mark: name, partOf };
        }),
        ...found.securityGroups.map(({ id, name }) => ({ kind: 'security group', id, mark: name })),
      ]);
    },
    deletions: (id) =>
      [...actors].flatMap(([{ calls }, by]) =>
        calls
          .filter(
            ({ method, path, forwarded }) => method === 'DELETE' && forwarded && path.endsWith(`/${id}`),
          )
          .filter(({ status = 0 }) => status < 300)
          .map(({ time }) => ({ by, time })),
      ),
    isMarkedFor: ({ mark }, { metadata: { uid, namespace, name } }) =>
      mark.includes(uid) ||
      mark === legacyName(uid) ||
      mark.endsWith(`_${namespace}_${name}`) ||
      mark.includes(` ${namespace}/${name} `),
  };
}

/** Whatever a scenario does not declare wanted must be gone at its end. */
export class Judge {
  private readonly wanted = new Map<string, Item>();
  private readonly seen = new Map<string, Item>();
  private readonly unverified = new Set<string>();
  private readonly lost: Score['wronglyDeleted'] = [];
  private readonly departures: {
    service: Service;
    time: number;
    spared: Set<string>;
    left: Promise<Item[]>;
  }[] = [];

  constructor(private readonly witnesses: Witness[]) {}

  /** For a scenario that brings a cloud of its own. */
  hear(witness: Witness) {
    this.witnesses.push(witness);
  }

  /**
   * These must survive, with their ports and pools, until the end or until the returned function is called.
   * They must exist now.
   */
  async want(...resources: { id: string }[]) {
    const present = await this.inventory();
    const ids = new Set(resources.map(({ id }) => id));
    const missing = [...ids].filter((id) => !present.some((item) => item.id === id));
    if (missing.length > 0) throw new Error(`cannot want what does not exist: ${missing.join(', ')}`);
    for (const { id, partOf = '' } of present) if (ids.has(partOf)) ids.add(id);
    for (const item of present) if (ids.has(item.id)) this.wanted.set(item.id, item);

    return async () => {
      this.noteLosses([...ids], await this.inventory());
      for (const id of ids) this.wanted.delete(id);
    };
  }

  async wantAllThatExists() {
    return this.want(...(await this.inventory()));
  }

  /** This Service's record may end the story Unverified. Any other that does is stuck. */
  expectUnverified({ metadata }: Service) {
    this.unverified.add(metadata.uid);
  }

  expectsUnverified(uid: string) {
    return this.unverified.has(uid);
  }

  /** Resolves once it has taken stock. A failure to do so shows when the score is taken. */
  async onServiceGone(service: Service) {
    const left = this.inventory();
    this.departures.push({ service, time: Date.now(), spared: new Set(this.wanted.keys()), left });
    await left.catch(() => undefined);
  }

  async inventory() {
    const items = (await Promise.all(this.witnesses.map((witness) => witness.inventory()))).flat();
    for (const item of items) this.seen.set(item.id, item);
    return items;
  }

  async score(stuck: string[]): Promise<Score> {
    const present = await this.inventory();
    this.noteLosses([...this.wanted.keys()], present);
    const leaked = present.filter(({ id }) => !this.wanted.has(id));
    return { leaked, wronglyDeleted: this.lost, stuck, outlivedService: await this.outlivers() };
  }

  private noteLosses(ids: string[], present: Item[]) {
    for (const id of ids) {
      const item = this.wanted.get(id);
      const [deletion] = this.deletions(id);
      // A load balancer in PENDING_DELETE is still listed, so the call log counts too.
      if (!item || (!deletion && present.some((each) => each.id === id))) continue;
      this.lost.push({ ...item, by: deletion?.by ?? 'a cascade' });
    }
  }

  /** The listing comes a moment after the Service's end, so a delete in that moment is looked for in the log. */
  private async outlivers() {
    const outlivers: Item[] = [];
    for (const { service, time, spared, left } of this.departures) {
      const listed = new Set((await left).map(({ id }) => id));
      for (const item of this.seen.values()) {
        const isIts = this.witnesses.some((witness) => witness.isMarkedFor(item, service));
        const wasLate = listed.has(item.id) || this.deletions(item.id).some((each) => each.time > time);
        if (isIts && wasLate && !spared.has(item.id) && !this.wanted.has(item.id)) outlivers.push(item);
      }
    }
    return [...new Map(outlivers.map((item) => [item.id, item])).values()];
  }

  private deletions(id: string) {
    return this.witnesses.flatMap((witness) => witness.deletions(id));
  }
}
