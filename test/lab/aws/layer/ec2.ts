import type { Interfaces } from './interfaces.js';
import type { Store } from './store.js';
import { Refusal, structuresOf, valuesOf, type Params, type Query } from './wire.js';
import type { Xml } from './xml.js';

/** To AWS a rule's description is no part of what it is. To moto it is, if the source is a group. */
const identity = (protocol: string, from: string, to: string, source: string) =>
  protocol === '-1' ? `all ${source}` : `${protocol.toLowerCase()} ${from} ${to} ${source}`;

export const sourceOf = (rule: Xml): string =>
  rule.child('referencedGroupInfo')?.text('groupId') ??
  (rule.text('cidrIpv4') || rule.text('cidrIpv6') || rule.text('prefixListId'));

const identityOf = (rule: Xml) =>
  identity(rule.text('ipProtocol'), rule.text('fromPort'), rule.text('toPort'), sourceOf(rule));

const identitiesIn = (params: Params) =>
  structuresOf(params, 'IpPermissions').flatMap((each) =>
    valuesOf(each, '.*\\.(GroupId|CidrIp|CidrIpv6|PrefixListId)').map((source) =>
      identity(each.IpProtocol, each.FromPort, each.ToPort, source),
    ),
  );

/** EC2, where AWS differs from moto. */
export class Ec2 {
  constructor(
    private readonly store: Store,
    private readonly interfaces: Interfaces,
  ) {}

  async answer({ action, params }: Query): Promise<Xml> {
    if (params.DryRun === 'true')
      throw new Refusal('DryRunOperation', 'Request would have succeeded, but DryRun flag is set.', 412);
    const forward = (sent = params) => this.store.ask('ec2', action, sent);
    switch (action) {
      case 'DeleteSecurityGroup':
        if (await this.isInUse(params.GroupId))
          throw new Refusal('DependencyViolation', `resource ${params.GroupId} has a dependent object`);
        return forward();
      case 'DescribeSecurityGroupRules':
        return this.withDescriptions(await forward());
      case 'AuthorizeSecurityGroupIngress':
        if ((await this.ruleIds(params)).some(Boolean))
          throw new Refusal('InvalidPermission.Duplicate', 'the specified rule already exists');
        return forward();
      case 'RevokeSecurityGroupIngress': {
        const ids = await this.ruleIds(params);
        if (ids.length === 0 || !ids.every(Boolean)) return forward();
        const byId = Object.fromEntries(ids.map((id, index) => [`SecurityGroupRuleId.${index + 1}`, id]));
        return forward({ GroupId: params.GroupId, ...byId });
      }
      case 'DescribeNetworkInterfaces':
        return this.interfaces.describe(params);
      case 'DeleteNetworkInterface':
        if (this.interfaces.has(params.NetworkInterfaceId))
          throw new Refusal(
            'InvalidNetworkInterface.InUse',
            `${params.NetworkInterfaceId} is currently in use`,
          );
        return forward();
      case 'DescribeAddresses': {
        const reply = await forward();
        for (const row of reply.list('addressesSet')) {
          const id = this.interfaces.holding(row.text('allocationId'))?.id;
          if (id) row.set({ networkInterfaceId: id, associationId: id.replace('eni', 'eipassoc') });
        }
        return reply;
      }
      case 'ReleaseAddress':
        if (params.AllocationId && this.interfaces.holding(params.AllocationId))
          throw new Refusal('InvalidIPAddress.InUse', `Address ${params.AllocationId} is in use`);
        return forward();
      default:
        return forward();
    }
  }

  private async rules(): Promise<Xml[]> {
    return (await this.store.ask('ec2', 'DescribeSecurityGroupRules')).list('securityGroupRuleSet');
  }

  /** For each rule that the request spells out, its ID, or empty if the group does not have it. */
  private async ruleIds(params: Params): Promise<string[]> {
    const rules = (await this.rules()).filter(
      (rule) => rule.text('groupId') === params.GroupId && rule.text('isEgress') === 'false',
    );
    return identitiesIn(params).map(
      (wanted) => rules.find((rule) => identityOf(rule) === wanted)?.text('securityGroupRuleId') ?? '',
    );
  }

  private async isInUse(group: string): Promise<boolean> {
    if ((await this.rules()).some((rule) => sourceOf(rule) === group && rule.text('groupId') !== group))
      return true;
    const interfaces = (await this.interfaces.describe({})).list('networkInterfaceSet');
    return interfaces.some((row) => row.list('groupSet').some((each) => each.text('groupId') === group));
  }

  /** moto shows the description of a rule from a group only in the listing of groups. */
  private async withDescriptions(reply: Xml): Promise<Xml> {
    const descriptions = new Map<string, string>();
    for (const group of (await this.store.ask('ec2', 'DescribeSecurityGroups')).list('securityGroupInfo'))
      for (const [isEgress, list] of Object.entries({ false: 'ipPermissions', true: 'ipPermissionsEgress' }))
        for (const each of group.list(list))
          for (const pair of each.list('groups')) {
            const rule = identity(
              each.text('ipProtocol'),
              each.text('fromPort'),
              each.text('toPort'),
              pair.text('groupId'),
            );
            descriptions.set(`${group.text('groupId')} ${isEgress} ${rule}`, pair.text('description'));
          }
    for (const rule of reply.list('securityGroupRuleSet')) {
      const description = descriptions.get(
        `${rule.text('groupId')} ${rule.text('isEgress')} ${identityOf(rule)}`,
      );
      rule.set({ groupOwnerId: this.store.account, ...(description && { description }) });
    }
    return reply;
  }
}
