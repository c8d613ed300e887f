import { setTimeout as delay } from 'node:timers/promises';
import type { IpPermission } from '@aws-sdk/client-ec2';
import type { Node } from '../../occm/stand-in/nodes.js';
import { codeOf, connectAws, tagMap, type Clients, type Tags } from '../clients.js';
import { createGroup } from '../network.js';
import type { Settings } from './options.js';
import { listSetting, type Service } from './service.js';

const RETRY_MS = 250;
const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

export interface Rule {
  protocol: string;
  from?: number;
  to?: number;
  /** A range, or a group's ID. */
  source: string;
  description?: string;
}

export interface Group {
  id: string;
  name: string;
  tags: Tags;
  rules: Rule[];
}

export interface Instance {
  id: string;
  groups: string[];
}

export const portRules = (
  protocol: string,
  ports: number[],
  sources: string[],
  description?: string,
): Rule[] =>
  ports.flatMap((port) =>
    sources.map((source) => ({
      protocol: protocol.toLowerCase(),
      from: port,
      to: port,
      source,
      description,
    })),
  );

const identity = ({ protocol, from, to, source }: Rule) => [protocol, from, to, source].join(' ');

const toPermission = ({ protocol, from, to, source, description: Description }: Rule): IpPermission => ({
  IpProtocol: protocol,
  FromPort: from,
  ToPort: to,
  ...(source.startsWith('sg-')
    ? { UserIdGroupPairs: [{ GroupId: source, Description }] }
    : { IpRanges: [{ CidrIp: source, Description }] }),
});

const toRules = ({
  IpProtocol,
  FromPort: from,
  ToPort: to,
  IpRanges = [],
  UserIdGroupPairs = [],
}: IpPermission) =>
  [...IpRanges, ...UserIdGroupPairs].map((each) => ({
    protocol: IpProtocol!,
    from,
    to,
    source: (each as { CidrIp?: string }).CidrIp ?? (each as { GroupId: string }).GroupId,
    description: each.Description,
  }));

/** Turns that one refusal into undefined. */
export const ignoring = (code: string) => (error: unknown) => {
  if (codeOf(error) !== code) throw error;
  return undefined;
};

/** Follows a listing to its last page. */
export async function pages<T extends { NextMarker?: string; NextToken?: string }>(
  ask: (token?: string) => Promise<T>,
): Promise<T[]> {
  const all = [await ask()];
  for (let token; (token = all.at(-1)!.NextMarker ?? all.at(-1)!.NextToken);) all.push(await ask(token));
  return all;
}

/** What both stand-ins do in AWS. */
export class Account implements Clients {
  ec2!: Clients['ec2'];
  elb!: Clients['elb'];
  elbv2!: Clients['elbv2'];

  constructor(
    readonly settings: Settings,
    private readonly signal: AbortSignal,
  ) {
    Object.assign(this, connectAws(settings.lab, settings.caller, signal));
  }

  /** Those of the cluster's VPC. */
  async groups(): Promise<Group[]> {
    const Filters = [{ Name: 'vpc-id', Values: [this.settings.cluster.vpc.id] }];
    const listing = await pages((NextToken) => this.ec2.describeSecurityGroups({ Filters, NextToken }));
    return listing
      .flatMap((page) => page.SecurityGroups ?? [])
      .map(({ GroupId, GroupName, Tags, IpPermissions = [] }) => ({
        id: GroupId!,
        name: GroupName!,
        tags: tagMap(Tags),
        rules: IpPermissions.flatMap(toRules),
      }));
  }

  async createGroup(name: string, description: string, tags: Tags): Promise<Group> {
    return {
      id: await createGroup(this, this.settings.cluster.vpc, name, tags, description),
      name,
      tags,
      rules: [],
    };
  }

  /** A rule that is there already is left as it is, even under another description. */
  async setRules(group: Group, wanted: Rule[], isOurs: (rule: Rule) => boolean = () => true): Promise<void> {
    const missing = new Map(wanted.map((rule) => [identity(rule), rule]));
    const stale = group.rules.filter((rule) => !missing.delete(identity(rule)) && isOurs(rule));
    const added = [...missing.values()];
    const request = (rules: Rule[]) => ({ GroupId: group.id, IpPermissions: rules.map(toPermission) });
    if (stale.length > 0) await this.ec2.revokeSecurityGroupIngress(request(stale));
    if (added.length > 0) await this.ec2.authorizeSecurityGroupIngress(request(added));
    group.rules = [...group.rules.filter((rule) => !stale.includes(rule)), ...added];
  }

  deleteGroup(GroupId: string): Promise<void> {
    return this.patiently('DependencyViolation', () => this.ec2.deleteSecurityGroup({ GroupId }));
  }

  /** Repeats a call while it is refused with that code, until it is time to give up. */
  async patiently(code: string, call: () => Promise<object>): Promise<void> {
    const deadline = Date.now() + this.settings.giveUpMs;
    // The last try begins after the deadline, so that a slow machine does not give up sooner than a fast one.
    while (Date.now() < deadline) {
      if (await call().catch(ignoring(code))) return;
      await delay(RETRY_MS, undefined, { signal: this.signal });
    }
    await call();
  }

  async instancesOf(nodes: Iterable<Node>): Promise<Instance[]> {
    const InstanceIds = [...nodes]
      .filter(
        ({ metadata, spec }) => spec.providerID?.startsWith('aws:') && !(EXCLUDED in (metadata.labels ?? {})),
      )
      .map(({ spec }) => spec.providerID!.split('/').at(-1)!);
    if (InstanceIds.length === 0) return [];
    const { Reservations = [] } = await this.ec2.describeInstances({ InstanceIds });
    return Reservations.flatMap((each) => each.Instances ?? []).map(
      ({ InstanceId, SecurityGroups = [] }) => ({
        id: InstanceId!,
        groups: SecurityGroups.map((each) => each.GroupId!),
      }),
    );
  }

  /** Each instance's one group with the cluster's tag, or else its only group. */
  nodeGroups(instances: Instance[], groups: Group[]): Group[] {
    const chosen = instances.map((instance) => {
      const own = groups.filter(({ id }) => instance.groups.includes(id));
      const tagged = own.filter((group) => this.isOfCluster(group));
      const candidates = tagged.length > 0 ? tagged : own;
      if (candidates.length !== 1) throw new Error(`expected exactly one security group for ${instance.id}`);
      return candidates[0];
    });
    return [...new Set(chosen)];
  }

  isOfCluster({ tags }: Group): boolean {
    return `kubernetes.io/cluster/${this.settings.clusterName}` in tags;
  }

  subnetMappings(service: Service) {
    const allocations = listSetting(service, 'eip-allocations');
    const { subnets } = this.settings.cluster.vpc;
    if (allocations.length > 0 && allocations.length !== subnets.length)
      throw new Error('the numbers of Elastic IPs and of subnets must match');
    return subnets.map(({ id }, index) => ({ SubnetId: id, AllocationId: allocations[index] }));
  }

  async listenersOf(LoadBalancerArn: string | undefined) {
    const listing = await pages((Marker) => this.elbv2.describeListeners({ LoadBalancerArn, Marker }));
    return listing.flatMap((page) => page.Listeners ?? []);
  }

  /** Those of one load balancer, or all. */
  async targetGroups(LoadBalancerArn?: string) {
    const listing = await pages((Marker) => this.elbv2.describeTargetGroups({ LoadBalancerArn, Marker }));
    return listing.flatMap((page) => page.TargetGroups ?? []);
  }

  async setTargets(TargetGroupArn: string | undefined, instances: Instance[], Port?: number): Promise<void> {
    const { TargetHealthDescriptions = [] } = await this.elbv2.describeTargetHealth({ TargetGroupArn });
    const present = TargetHealthDescriptions.map((each) => each.Target!);
    const stale = present.filter((each) => each.Port !== Port || !instances.some(({ id }) => id === each.Id));
    const missing = instances.filter(
      ({ id }) => !present.some((each) => each.Id === id && each.Port === Port),
    );
    if (stale.length > 0) await this.elbv2.deregisterTargets({ TargetGroupArn, Targets: stale });
    if (missing.length > 0)
      await this.elbv2.registerTargets({
        TargetGroupArn,
        Targets: missing.map(({ id }) => ({ Id: id, Port })),
      });
  }
}

export const sameMembers = (a: string[] = [], b: string[] = []): boolean =>
  a.toSorted().join() === b.toSorted().join();
