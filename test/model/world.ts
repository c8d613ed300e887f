/**
 * The state that a history plays on: Services, records and cloud resources as plain values.
 * It feeds the guard's decisions and stands in for no API; the scenarios cover the wire.
 */
import type { Resource } from '../../src/clouds/cloud.js';
import type { LoadBalancerRecord } from '../../src/record/record.js';
import type { Service } from '../../src/kube/service.js';
import { EPOCH, KEEP } from '../unit/support/builders.js';

export const PROJECT = 'demo';

/** A cloud resource, with the truth about it that the guard never sees. */
export interface Thing extends Resource {
  tags: string[];
  revision: number;
  /** The UID of the Service that the controller made it for. Absent if anyone else made it. */
  madeFor?: string;
}

export class World {
  now = EPOCH;
  readonly services = new Map<string, Service>();
  readonly records = new Map<string, LoadBalancerRecord>();
  readonly things = new Map<string, Thing>();
  /** Deletions that the running guard has been told of. */
  readonly finals = new Map<string, Service>();
  isGuardUp = true;
  /** The last moment at which something happened while the guard was down. */
  lastBlindAt = 0;

  /** Every Service that has existed, in its latest state, with every address that it has shown. */
  readonly past = new Map<string, Service & { everShown: string[]; everPinned: string[] }>();
  /** Services whose disappearance may have escaped the guard. */
  readonly unseen = new Set<string>();
  readonly everRecorded = new Set<string>();
  private serial = 0;

  constructor(readonly clusterName: string) {}

  next() {
    if (!this.isGuardUp) this.lastBlindAt = this.now;
    return ++this.serial;
  }

  newId() {
    return `${this.next().toString(16).padStart(8, '0')}-0000-4000-8000-000000000000`;
  }

  named(name: string) {
    return [...this.services.values()].find((service) => service.name === name);
  }

  put(state: Service) {
    const service = { ...state, resourceVersion: String(this.next()) };
    const earlier = this.past.get(service.uid);
    this.past.set(service.uid, {
      ...service,
      everShown: [...(earlier?.everShown ?? []), ...service.addresses],
      everPinned: [
        ...(earlier?.everPinned ?? []),
        ...(service.loadBalancerIP ? [service.loadBalancerIP] : []),
      ],
    });
    if (!service.terminating || service.finalizers.length > 0)
      return void this.services.set(service.uid, service);
    this.services.delete(service.uid);
    if (this.isGuardUp) this.finals.set(service.uid, service);
    else this.unseen.add(service.uid);
  }

  change(uid: string, edit: (service: Service) => Partial<Service>) {
    const service = this.services.get(uid);
    if (service) this.put({ ...service, ...edit(service) });
  }

  make(thing: Partial<Thing> & { kind: string }) {
    const made: Thing = {
      id: this.newId(),
      project: PROJECT,
      name: '',
      description: '',
      tags: [],
      revision: 0,
      createdAt: this.now,
      ...thing,
    };
    this.things.set(made.id, made);
    return made;
  }

  makeAddress(thing: Partial<Thing>) {
    return this.make({ kind: 'floating IP', address: `198.18.0.${this.next()}`, ...thing });
  }

  makeBalancer(thing: Partial<Thing>) {
    const id = this.newId();
    const { madeFor } = thing;
    const port = this.make({ kind: 'port', name: `octavia-lb-${id}`, parent: `lb-${id}`, madeFor });
    return this.make({
      kind: 'load balancer',
      id,
      address: `10.0.0.${this.next()}`,
      uses: [port.id],
      ...thing,
    });
  }

  edit(thing: Thing, changes: Partial<Thing>) {
    Object.assign(thing, changes, { revision: thing.revision + 1 });
  }

  all(kind: string, test: (thing: Thing) => boolean = () => true) {
    return [...this.things.values()].filter((thing) => thing.kind === kind && test(thing));
  }

  addressOn(balancer: Thing) {
    return this.all('floating IP', ({ parent }) => parent !== undefined && parent === balancer.uses?.[0])[0];
  }

  /** The load balancer that a listener, a port or an attached address is part of. */
  balancerOf(thing: Thing) {
    return this.all('load balancer', ({ id, uses = [] }) =>
      [id, ...uses].some((part) => part === thing.id || part === thing.parent),
    )[0];
  }

  /** A load balancer goes only when its pending operation ends. */
  delete(thing: Thing) {
    if (thing.kind === 'load balancer') return void (thing.busy ??= 'PENDING_DELETE');
    this.things.delete(thing.id);
    for (const address of this.all('floating IP', ({ parent }) => parent === thing.id)) {
      this.edit(address, { parent: undefined });
    }
  }

  endPendingOperations(succeed: boolean) {
    for (const balancer of this.all('load balancer', ({ busy }) => busy !== undefined)) {
      if (balancer.busy === 'PENDING_DELETE' && succeed) {
        const parts = [...this.things.values()].filter(
          ({ id, parent }) => parent === balancer.id || balancer.uses?.includes(id),
        );
        for (const part of parts) this.delete(part);
        this.things.delete(balancer.id);
      }
      balancer.busy = undefined;
    }
  }
}

export const isLive = (service: Service) => service.isLoadBalancer && !service.terminating;
export const keeps = (service: Service) => service.annotations[KEEP] === 'true';
