import { randomBytes } from 'node:crypto';
import type { Store } from './store.js';
import { matchesGlob, notFound, structuresOf, valuesOf, type Params } from './wire.js';
import { Xml } from './xml.js';

interface Interface {
  id: string;
  balancer: string;
  description: string;
  type: string;
  vpcId: string;
  subnetId: string;
  groups: string[];
  allocation?: string;
  /** When its load balancer was deleted. */
  orphanedAt?: number;
}

/** The network interfaces of load balancers, which moto does not make. */
export class Interfaces {
  private all: Interface[] = [];

  constructor(
    private readonly store: Store,
    private readonly lingerMs: () => number,
  ) {}

  async attach(
    balancer: string,
    subnets: string[],
    groups: string[],
    allocations: Partial<Params>,
  ): Promise<void> {
    const rows = (await this.store.ask('ec2', 'DescribeSubnets')).list('subnetSet');
    for (const subnetId of subnets)
      this.all.push({
        id: `eni-${randomBytes(9).toString('hex').slice(1)}`,
        balancer,
        description: `ELB ${balancer.replace(/.*:loadbalancer\//, '')}`,
        type: balancer.includes('/net/') ? 'network_load_balancer' : 'interface',
        vpcId: rows.find((row) => row.text('subnetId') === subnetId)!.text('vpcId'),
        subnetId,
        groups,
        allocation: allocations[subnetId],
      });
  }

  setGroups(balancer: string, groups: string[]): void {
    for (const each of this.attachedTo(balancer)) each.groups = groups;
  }

  detach(balancer: string): void {
    for (const each of this.attachedTo(balancer)) each.orphanedAt = Date.now();
  }

  holding(allocation: string): Interface | undefined {
    return this.present().find((each) => each.allocation === allocation);
  }

  has(id: string): boolean {
    return this.present().some((each) => each.id === id);
  }

  /** Together with moto's own, which are the instances' and those that a test made. */
  async describe(params: Params): Promise<Xml> {
    const filters = Object.fromEntries(Object.entries(params).filter(([key]) => key.startsWith('Filter.')));
    const reply = await this.store.ask('ec2', 'DescribeNetworkInterfaces', filters);
    const groups = (await this.store.ask('ec2', 'DescribeSecurityGroups')).list('securityGroupInfo');
    const nameOf = (id: string) => groups.find((row) => row.text('groupId') === id)?.text('groupName');
    const list = reply.find('networkInterfaceSet')!;
    for (const each of this.present().filter((each) => passes(each, structuresOf(params, 'Filter'))))
      list.children.push(
        Xml.of('item', {
          networkInterfaceId: each.id,
          description: each.description,
          interfaceType: each.type,
          vpcId: each.vpcId,
          subnetId: each.subnetId,
          ownerId: this.store.account,
          requesterId: 'amazon-elb',
          requesterManaged: true,
          status: 'in-use',
          groupSet: each.groups.map((groupId) => ({ groupId, groupName: nameOf(groupId) })),
          association: each.allocation && { allocationId: each.allocation },
          tagSet: [],
        }),
      );

    const ids = valuesOf(params, 'NetworkInterfaceId.\\d+');
    const gone = ids.find((id) => !list.children.some((row) => row.text('networkInterfaceId') === id));
    if (gone) throw notFound(gone);
    if (ids.length > 0)
      list.children = list.children.filter((row) => ids.includes(row.text('networkInterfaceId')));
    return reply;
  }

  private attachedTo(balancer: string): Interface[] {
    return this.all.filter((each) => each.balancer === balancer && !each.orphanedAt);
  }

  /** One that has gone stays gone, whatever the setting becomes. */
  present(): Interface[] {
    this.all = this.all.filter(({ orphanedAt }) => !orphanedAt || Date.now() - orphanedAt < this.lingerMs());
    return this.all;
  }
}

function passes(each: Interface, filters: Params[]): boolean {
  const fields: Record<string, string[] | undefined> = {
    'network-interface-id': [each.id],
    description: [each.description],
    'interface-type': [each.type],
    'vpc-id': [each.vpcId],
    'subnet-id': [each.subnetId],
    'group-id': each.groups,
    status: ['in-use'],
  };
  return filters.every((filter) =>
    valuesOf(filter, 'Value.\\d+').some((glob) =>
      fields[filter.Name]?.some((text) => matchesGlob(glob, text)),
    ),
  );
}
