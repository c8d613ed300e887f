import type { Service } from '../../../cluster/scenarios/harness/cluster.js';
import type { Witness } from '../../../cluster/scenarios/harness/judge.js';
import type { Item } from '../../../cluster/scenarios/harness/scenario.js';
import { isWrite, MOORING, TEST, type AwsLab, type Call } from '../../../lab/aws/index.js';

export const CLASSIC = 'classic load balancer';
export const BALANCER = 'load balancer';
export const TARGET_GROUP = 'target group';
export const GROUP = 'security group';
export const RULE = 'security group rule';

const SHARED = /^k8s-traffic-|^kubernetes\.io\/rule\/nlb\/mtu$/;
const BINDINGS_RULE = 'elbv2.k8s.aws/targetGroupBinding=shared';
const DELETED_ID = /^(LoadBalancer(Name|Arn)|TargetGroupArn|GroupId|NetworkInterfaceId|AllocationId)$/;

export interface AwsItem extends Item {
  /** For a rule on a group that a controller made, and that goes with that group. */
  partOf?: string;
  /** It is the whole cluster's, and no Service's. */
  isShared?: boolean;
}

/** What cloud-provider-aws calls a Service's load balancer. */
export const uidName = ({ metadata }: Service) => `a${metadata.uid.replaceAll('-', '')}`.slice(0, 32);

function deletedIds({ action, params }: Call): string[] {
  const isRevoke = action.startsWith('RevokeSecurityGroup');
  if (
    !isRevoke &&
    !/^(Delete(LoadBalancer|TargetGroup|SecurityGroup|NetworkInterface)|ReleaseAddress)$/.test(action)
  )
    return [];
  const field = isRevoke ? /^SecurityGroupRuleId\./ : DELETED_ID;
  return Object.entries(params).flatMap(([key, value]) => (field.test(key) ? value : []));
}

/** The account from now on, as the judge sees it. A load balancer's interfaces are AWS's own business. */
export class AwsWitness implements Witness {
  /** The UID of the Service for which each resource was made. */
  readonly owners = new Map<string, string>();
  private readonly shared = new Map<string, AwsItem>();

  constructor(private readonly aws: AwsLab) {
    aws.calls.length = 0;
  }

  async inventory(): Promise<AwsItem[]> {
    const { balancers, targetGroups, groups, rules, addresses, interfaces } = await this.aws.inventory();
    const nameOf = (group: string) => groups.find(({ id }) => id === group)?.name ?? group;
    const items: AwsItem[] = [
      ...balancers.map(({ id, kind, name }) => ({
        kind: kind === 'classic' ? CLASSIC : BALANCER,
        id,
        mark: name,
      })),
      ...targetGroups.map(({ id, name }) => ({ kind: TARGET_GROUP, id, mark: name })),
      ...groups.map(({ id, name }) => ({ kind: GROUP, id, mark: name, isShared: SHARED.test(name) })),
      ...rules.map(({ id, groupId, source, description }) => ({
        kind: RULE,
        id,
        mark: `${nameOf(groupId)} from ${nameOf(source)} ${description}`.trim(),
        partOf: nameOf(groupId).startsWith('k8s-') ? groupId : undefined,
        isShared: SHARED.test(description) || (description === BINDINGS_RULE && SHARED.test(nameOf(source))),
      })),
      ...addresses.map(({ id, address }) => ({ kind: 'Elastic IP', id, mark: address })),
      ...interfaces
        .filter(({ description }) => !description.startsWith('ELB '))
        .map(({ id, description }) => ({ kind: 'network interface', id, mark: description })),
    ];
    for (const item of items) if (item.isShared) this.shared.set(item.id, item);
    return items;
  }

  deletions(id: string) {
    return this.aws.calls
      .filter((call) => call.status === 200 && !call.fault && deletedIds(call).includes(id))
      .map(({ caller, time }) => ({
        by: { [MOORING]: 'Mooring', [TEST]: 'a person' }[caller] ?? 'the controller',
        time,
      }));
  }

  isMarkedFor({ id }: Item, { metadata }: Service) {
    return this.owners.get(id) === metadata.uid;
  }

  sharedDeletedByMooring() {
    return [...this.shared.values()]
      .filter(({ id }) => this.deletions(id).some(({ by }) => by === 'Mooring'))
      .map((item) => ({ ...item, by: 'Mooring' }));
  }

  /** Whether or not AWS carried them out. */
  get writesOfMooring() {
    return this.aws.callsOf({ caller: MOORING }).filter(isWrite);
  }
}
