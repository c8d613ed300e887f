/** A VPC's network interfaces say who has which security group, and which instance is behind an address. */
import { BlockList, isIPv6 } from 'node:net';
import { Multimap } from '../../support/multimap.js';
import { oneLine } from '../../support/text.js';
import { unique } from '../../support/values.js';
import type { Backend } from '../cloud.js';
import type { Target } from './api.js';
import { INTERFACE, type NetworkInterface } from './kinds.js';

/** A Pod with a security group of its own has a branch interface, which is attached to no instance but by this tag. */
const TRUNK = 'vpcresources.k8s.aws/trunk-eni-id';

const familyOf = (address: string): 'ipv4' | 'ipv6' => (isIPv6(address) ? 'ipv6' : 'ipv4');

export class Interfaces {
  private readonly byId: Map<string | undefined, NetworkInterface>;
  private readonly byAddress = new Multimap<NetworkInterface>();
  private readonly byGroup = new Multimap<NetworkInterface>();
  private readonly instances: Set<string | undefined>;
  private readonly prefixes: { range: BlockList; owner: NetworkInterface }[] = [];
  private readonly serversByGroup = new Map<string, string[]>();

  constructor(all: readonly NetworkInterface[]) {
    this.byId = new Map(all.map((each) => [each.id, each]));
    this.instances = new Set(all.map(({ parent }) => parent));
    for (const owner of all) {
      this.byAddress.add(owner.privateAddresses, owner);
      this.byGroup.add(owner.uses ?? [], owner);
      if (owner.prefixes.length === 0) continue;
      const range = new BlockList();
      for (const [network = '', bits] of owner.prefixes.map((prefix) => prefix.split('/')))
        range.addSubnet(network, Number(bits), familyOf(network));
      this.prefixes.push({ range, owner });
    }
  }

  holdersOf(group: string): string[] {
    return this.byGroup
      .get(group)
      .map(({ id, description, parent }) => {
        const use = parent ?? oneLine(description, 80);
        return `${INTERFACE} ${id}${use && ` (${use})`}`;
      })
      .sort();
  }

  serversWith(group: string): readonly string[] {
    const servers =
      this.serversByGroup.get(group) ??
      unique(this.byGroup.get(group).flatMap((each) => this.serverOf(each) ?? []));
    this.serversByGroup.set(group, servers);
    return servers;
  }

  isOnMachines(group: string): boolean {
    return this.byGroup.get(group).some(({ description }) => !description.startsWith('ELB '));
  }

  /** The addresses of those that are on no instance, as a Fargate Pod's is. */
  serverlessWith(group: string): string[] {
    return this.byGroup.get(group).flatMap((each) => (this.serverOf(each) ? [] : each.privateAddresses));
  }

  /** A target that is `draining` has been taken off already. One that is `unhealthy.draining` is still registered. */
  backendsFor(targets: readonly Target[]): Backend[] {
    return targets.filter(({ state }) => state !== 'draining').map((target) => this.backendFor(target));
  }

  /** A terminated instance has no interface. A target outside the VPC has none here, and only its health shows it. */
  private backendFor({ id, state }: Target): Backend {
    const isAnswering = state === 'healthy';
    if (id.startsWith('i-')) return { server: id, exists: this.instances.has(id) || isAnswering };
    const owner =
      this.byAddress.get(id)[0] ?? this.prefixes.find(({ range }) => range.check(id, familyOf(id)))?.owner;
    return { address: id, server: owner && this.serverOf(owner), exists: owner !== undefined || isAnswering };
  }

  private serverOf({ parent, labels }: NetworkInterface): string | undefined {
    return parent ?? this.byId.get(labels[TRUNK])?.parent;
  }
}
