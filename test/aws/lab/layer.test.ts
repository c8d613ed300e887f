import { STS } from '@aws-sdk/client-sts';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import {
  codeOf,
  MOORING,
  REGION,
  startAwsLab,
  type AwsLab,
  type Clients,
  type Vpc,
} from '../../lab/aws/index.js';
import { Throttle } from '../../lab/aws/layer/throttle.js';
import { findMoto } from '../../lab/aws/moto.js';
import { eventually } from '../../lab/wait.js';

let lab: AwsLab;
let vpc: Vpc;
let mooring: Clients;

beforeEach(async () => {
  lab = await startAwsLab();
  vpc = await lab.createVpc();
  mooring = lab.clients(MOORING);
});
afterEach(() => lab.close());

const outcome = (call: Promise<unknown>) => call.then(() => 'ok', codeOf);
const deleteGroup = (GroupId: string) => outcome(lab.ec2.deleteSecurityGroup({ GroupId }));
const deleteNlb = (LoadBalancerArn?: string) => outcome(lab.elbv2.deleteLoadBalancer({ LoadBalancerArn }));

const classic = (name: string, group: string) =>
  lab.elb.createLoadBalancer({
    LoadBalancerName: name,
    Subnets: [vpc.subnets[0].id],
    SecurityGroups: [group],
    Listeners: [{ Protocol: 'TCP', LoadBalancerPort: 80, InstancePort: 30080 }],
  });

async function nlb(Name: string, more: object = { Subnets: [vpc.subnets[0].id] }) {
  return (await lab.elbv2.createLoadBalancer({ Name, Type: 'network', ...more })).LoadBalancers![0];
}

async function targetGroup(Name: string, Port = 30080) {
  const { TargetGroups } = await lab.elbv2.createTargetGroup({ Name, Port, Protocol: 'TCP', VpcId: vpc.id });
  return TargetGroups![0].TargetGroupArn!;
}

const listen = (LoadBalancerArn: string | undefined, TargetGroupArn: string) =>
  lab.elbv2.createListener({
    LoadBalancerArn,
    Port: 80,
    Protocol: 'TCP',
    DefaultActions: [{ Type: 'forward', TargetGroupArn }],
  });

const fromGroup = (GroupId: string, source: string, Description?: string) => ({
  GroupId,
  IpPermissions: [
    { IpProtocol: 'tcp', FromPort: 1, ToPort: 2, UserIdGroupPairs: [{ GroupId: source, Description }] },
  ],
});

describe('refusals', () => {
  test.each(['classic', 'network'])(
    'a %s load balancer holds its group until its interfaces go',
    async (kind) => {
      lab.settings.lingerMs = Infinity;
      const group = await lab.createGroup(vpc, 'front');
      if (kind === 'classic') await classic('web', group);
      else await nlb('web', { Subnets: [vpc.subnets[0].id], SecurityGroups: [group] });
      const [{ id }] = (await lab.inventory()).balancers;
      expect(await deleteGroup(group)).toBe('DependencyViolation');

      await (kind === 'classic' ? lab.elb.deleteLoadBalancer({ LoadBalancerName: id }) : deleteNlb(id));
      expect(await deleteGroup(group)).toBe('DependencyViolation');
      const holders = async (group: string) =>
        (await mooring.ec2.describeNetworkInterfaces({ Filters: [{ Name: 'group-id', Values: [group] }] }))
          .NetworkInterfaces;
      expect(await holders(group)).toMatchObject([
        {
          Description: kind === 'classic' ? 'ELB web' : `ELB net/web/${id.split('/').at(-1)}`,
          Groups: [{ GroupId: group, GroupName: 'front' }],
          VpcId: vpc.id,
        },
      ]);
      expect(await holders(await lab.createGroup(vpc, 'other'))).toEqual([]);

      lab.settings.lingerMs = 0;
      expect(await deleteGroup(group)).toBe('ok');
      expect(await deleteGroup(group)).toBe('InvalidGroup.NotFound');
    },
  );

  test("an instance holds its group, and so does another group's rule, but not its own", async () => {
    const { nodeGroup } = await lab.createCluster('prod', { vpc });
    const group = await lab.createGroup(vpc, 'front');
    await lab.ec2.authorizeSecurityGroupIngress(fromGroup(group, group));
    await lab.ec2.authorizeSecurityGroupIngress(fromGroup(nodeGroup, group));
    expect([await deleteGroup(nodeGroup), await deleteGroup(group)]).toEqual(
      Array(2).fill('DependencyViolation'),
    );
    await lab.ec2.revokeSecurityGroupIngress(fromGroup(nodeGroup, group));
    expect(await deleteGroup(group)).toBe('ok');
  });

  test('protection and an endpoint service each hold a network load balancer', async () => {
    const { LoadBalancerArn } = await nlb('web');
    const protect = (Value: string) =>
      lab.elbv2.modifyLoadBalancerAttributes({
        LoadBalancerArn,
        Attributes: [{ Key: 'deletion_protection.enabled', Value }],
      });
    await protect('true');
    expect(await deleteNlb(LoadBalancerArn)).toBe('OperationNotPermitted');
    await protect('false');
    lab.setEndpointService(LoadBalancerArn!, true);
    expect(await deleteNlb(LoadBalancerArn)).toBe('ResourceInUse');
    expect((await lab.inventory()).balancers).toHaveLength(1);
    lab.setEndpointService(LoadBalancerArn!, false);
    expect(await deleteNlb(LoadBalancerArn)).toBe('ok');
    expect((await lab.inventory()).balancers).toEqual([]);
  });

  test('a network load balancer lists and holds its Elastic IP', async () => {
    lab.settings.lingerMs = 0;
    const { AllocationId } = await lab.ec2.allocateAddress({ Domain: 'vpc' });
    const balancer = await nlb('web', { SubnetMappings: [{ SubnetId: vpc.subnets[0].id, AllocationId }] });
    expect(balancer.AvailabilityZones).toMatchObject([{ LoadBalancerAddresses: [{ AllocationId }] }]);
    const { addresses, interfaces } = await lab.inventory();
    expect(addresses).toMatchObject([{ id: AllocationId, interfaceId: interfaces[0].id }]);
    expect(await outcome(lab.ec2.releaseAddress({ AllocationId }))).toBe('InvalidIPAddress.InUse');
    await deleteNlb(balancer.LoadBalancerArn);
    expect(await outcome(lab.ec2.releaseAddress({ AllocationId }))).toBe('ok');
  });

  test('a target group is held by a listener, outlives its load balancer, and can be deleted twice', async () => {
    const { LoadBalancerArn } = await nlb('web');
    const TargetGroupArn = await targetGroup('web');
    const attached = async () => (await lab.elbv2.describeTargetGroups({ LoadBalancerArn })).TargetGroups;
    const remove = () => outcome(lab.elbv2.deleteTargetGroup({ TargetGroupArn }));
    expect(await attached()).toEqual([]);
    await listen(LoadBalancerArn, TargetGroupArn);
    expect(await attached()).toMatchObject([{ TargetGroupArn, LoadBalancerArns: [LoadBalancerArn] }]);
    expect(await remove()).toBe('ResourceInUse');

    expect([await deleteNlb(LoadBalancerArn), await deleteNlb(LoadBalancerArn)]).toEqual(['ok', 'ok']);
    expect((await lab.inventory()).targetGroups).toMatchObject([{ id: TargetGroupArn, balancers: [] }]);
    expect([await remove(), await remove()]).toEqual(['ok', 'ok']);
    expect((await lab.inventory()).targetGroups).toEqual([]);
  });

  test('DescribeTags refuses more than 20, and a batch with one that has gone', async () => {
    const [kept, gone] = [await targetGroup('kept'), await targetGroup('gone')];
    const { LoadBalancerArn } = await nlb('web');
    await lab.elbv2.deleteTargetGroup({ TargetGroupArn: gone });
    await deleteNlb(LoadBalancerArn);
    const tags = (...ResourceArns: string[]) => outcome(lab.elbv2.describeTags({ ResourceArns }));
    expect(await tags(...Array(20).fill(kept))).toBe('ok');
    expect(await tags(...Array(21).fill(kept))).toBe('ValidationError');
    expect(await tags(kept, gone)).toBe('TargetGroupNotFound');
    expect(await tags(kept, LoadBalancerArn!)).toBe('LoadBalancerNotFound');
    expect(await outcome(lab.elb.describeTags({ LoadBalancerNames: ['web'] }))).toBe('LoadBalancerNotFound');
  });
});

describe('shapes', () => {
  test("ARNs and hostnames have AWS's forms", async () => {
    const { LoadBalancerArn, DNSName } = await nlb('web');
    const [, id] = LoadBalancerArn!.match(`:${lab.account}:loadbalancer/net/web/([0-9a-f]{16})$`)!;
    expect(DNSName).toBe(`web-${id}.elb.${REGION}.amazonaws.com`);
    const { Listeners } = await listen(LoadBalancerArn, await targetGroup('web'));
    expect(Listeners![0].ListenerArn).toContain(`:listener/net/web/${id}/`);
    const { DNSName: hostname } = await classic('web', await lab.createGroup(vpc, 'front'));
    expect(hostname).toMatch(new RegExp(`^web-\\d+\\.${REGION}\\.elb\\.amazonaws\\.com$`));
    expect((await lab.inventory()).balancers.map((each) => each.hostname)).toEqual([hostname, DNSName]);
  });

  test('a create that repeats returns the first, unless its settings differ', async () => {
    expect(await nlb('web')).toEqual(await nlb('web'));
    expect(await targetGroup('web')).toBe(await targetGroup('web'));
    const internal = { Subnets: [vpc.subnets[0].id], Scheme: 'internal' };
    expect(await outcome(nlb('web', internal))).toBe('DuplicateLoadBalancerName');
    expect(await outcome(targetGroup('web', 1))).toBe('DuplicateTargetGroupName');
    expect(await lab.inventory()).toMatchObject({ balancers: [{}], targetGroups: [{}] });
  });

  test("a rule shows its description, which plays no part in the rule's identity", async () => {
    const [nodes, front] = [await lab.createGroup(vpc, 'nodes'), await lab.createGroup(vpc, 'front')];
    await lab.ec2.authorizeSecurityGroupIngress(fromGroup(nodes, front, 'a <b> & c'));
    expect((await lab.inventory()).rules).toMatchObject([{ source: front, description: 'a <b> & c' }]);
    const other = fromGroup(nodes, front, 'other');
    expect(await outcome(lab.ec2.authorizeSecurityGroupIngress(other))).toBe('InvalidPermission.Duplicate');
    expect(await outcome(lab.ec2.revokeSecurityGroupIngress(other))).toBe('ok');
    expect(await outcome(lab.ec2.revokeSecurityGroupIngress(other))).toBe('InvalidPermission.NotFound');
  });

  test('another region and another lab are empty', async () => {
    await nlb('web');
    const other = await startAwsLab();
    for (const { elbv2 } of [other, lab.clients(MOORING, 'us-west-1')])
      expect((await elbv2.describeLoadBalancers({})).LoadBalancers).toEqual([]);
    await other.close();
  });
});

describe('reads', () => {
  test('pages are as small as the test asks, and a delete between two loses no row', async () => {
    const arns = [await targetGroup('a'), await targetGroup('b'), await targetGroup('c')];
    lab.settings.pageSize = 2;
    const first = await mooring.elbv2.describeTargetGroups({ PageSize: 400 });
    await lab.elbv2.deleteTargetGroup({ TargetGroupArn: arns[0] });
    const second = await mooring.elbv2.describeTargetGroups({ Marker: first.NextMarker });
    const pages = [first, second].map((page) => page.TargetGroups!.map((each) => each.TargetGroupArn));
    expect([pages, second.NextMarker]).toEqual([[arns.slice(0, 2), arns.slice(2)], undefined]);
  });

  test("EC2 honours MaxResults, and each API refuses a size beyond AWS's", async () => {
    for (const name of 'abcde') await lab.createGroup(vpc, name);
    const Filters = [{ Name: 'vpc-id', Values: [vpc.id] }];
    const first = await mooring.ec2.describeSecurityGroups({ Filters, MaxResults: 5 });
    const second = await mooring.ec2.describeSecurityGroups({
      Filters,
      MaxResults: 5,
      NextToken: first.NextToken,
    });
    expect([first, second].map((page) => page.SecurityGroups!.length)).toEqual([5, 1]);
    expect(await outcome(mooring.ec2.describeSecurityGroups({ MaxResults: 4 }))).toBe(
      'InvalidParameterValue',
    );
    expect(await outcome(mooring.elb.describeLoadBalancers({ PageSize: 401 }))).toBe('ValidationError');
  });

  test('a new resource reads as absent for a time, but not to the test', async () => {
    lab.settings.lateMs = 3_600_000;
    const group = await lab.createGroup(vpc, 'late');
    await nlb('late');
    expect(await outcome(mooring.ec2.describeSecurityGroups({ GroupIds: [group] }))).toBe(
      'InvalidGroup.NotFound',
    );
    expect(await outcome(mooring.elbv2.describeLoadBalancers({ Names: ['late'] }))).toBe(
      'LoadBalancerNotFound',
    );
    expect((await mooring.elbv2.describeLoadBalancers({})).LoadBalancers).toEqual([]);
    expect((await lab.elbv2.describeLoadBalancers({})).LoadBalancers).toHaveLength(1);

    lab.settings.lateMs = 100;
    const arn = await targetGroup('soon');
    const read = () => outcome(mooring.elbv2.describeTargetGroups({ TargetGroupArns: [arn] }));
    await eventually(async () => (await read()) === 'ok');
    lab.setHidden(arn, true);
    expect(await read()).toBe('TargetGroupNotFound');
  });

  test("throttling has AWS's burst, rate and codes", async () => {
    const throttle = new Throttle();
    const admitted = (now: number) =>
      Array.from({ length: 99 }).filter(() =>
        throttle.admits({ api: 'elb', action: 'DescribeTags', params: {} }, now),
      );
    expect([admitted(0).length, admitted(1000).length]).toEqual([40, 10]);

    lab.settings.throttles = true;
    const burst = (call: () => Promise<unknown>) =>
      Promise.all(Array.from({ length: 40 }, () => outcome(call())));
    await eventually(async () =>
      (await burst(() => mooring.elb.describeLoadBalancers({}))).includes('Throttling'),
    );
    await eventually(async () =>
      (await burst(() => mooring.ec2.describeVpcs({}))).includes('RequestLimitExceeded'),
    );
  });
});

describe('callers', () => {
  test("a policy refuses all that it does not list, in each API's words", async () => {
    lab.allowOnly(MOORING, ['elasticloadbalancing:Describe*']);
    expect(await outcome(mooring.elbv2.describeTargetGroups({}))).toBe('ok');
    expect(await outcome(mooring.elb.deleteLoadBalancer({ LoadBalancerName: 'web' }))).toBe('AccessDenied');
    expect(await outcome(mooring.ec2.describeSecurityGroups({}))).toBe('UnauthorizedOperation');
    expect(lab.callsOf({ api: 'elb' })).toMatchObject([
      { caller: MOORING, action: 'DeleteLoadBalancer', params: { LoadBalancerName: 'web' }, status: 403 },
    ]);
  });

  test('STS names the account to a known key, and trades a token for its keys', async () => {
    const sts = (accessKeyId: string) =>
      new STS({ endpoint: lab.url, region: REGION, credentials: { accessKeyId, secretAccessKey: 'x' } });
    lab.allowOnly('pod', []);
    const { Credentials } = await sts('none').assumeRoleWithWebIdentity({
      RoleArn: `arn:aws:iam::${lab.account}:role/pod`,
      RoleSessionName: 'lab',
      WebIdentityToken: 'pod',
    });
    expect(Credentials!.AccessKeyId).toBe(lab.env('pod').AWS_ACCESS_KEY_ID);
    expect((await sts(Credentials!.AccessKeyId!).getCallerIdentity({})).Account).toBe(lab.account);
    expect(await outcome(sts('none').getCallerIdentity({}))).toBe('InvalidClientTokenId');
  });

  test.each([
    [{ kind: 'error', code: 'InternalError', status: 500 }, 'fails', 'stays'],
    [{ kind: 'throttle' }, 'fails', 'stays'],
    [{ kind: 'empty' }, 'succeeds', 'stays'],
    [{ kind: 'html' }, 'succeeds', 'stays'],
    [{ kind: 'cut-short' }, 'fails', 'goes'],
    [{ kind: 'half-xml' }, 'fails', 'goes'],
    [{ kind: 'lost-reply' }, 'fails', 'goes'],
  ] as const)('under %o a delete %s, and the group %s', async (fault, call, fate) => {
    const GroupId = await lab.createGroup(vpc, 'front');
    const injection = lab.inject({ caller: MOORING, action: 'DeleteSecurityGroup' }, fault, { times: 1 });
    expect((await outcome(mooring.ec2.deleteSecurityGroup({ GroupId }))) === 'ok').toBe(call === 'succeeds');
    const again = await outcome(mooring.ec2.deleteSecurityGroup({ GroupId }));
    expect([again, injection.hits]).toEqual([fate === 'stays' ? 'ok' : 'InvalidGroup.NotFound', 1]);
  });

  test('a hang holds only the caller that it names, until it is removed', async () => {
    const hang = lab.inject({ caller: MOORING }, { kind: 'hang' });
    const held = outcome(mooring.elb.describeLoadBalancers({}));
    await eventually(() => hang.hits === 1);
    expect(await outcome(lab.clients('other').elb.describeLoadBalancers({}))).toBe('ok');
    hang.remove();
    expect(await held).not.toBe('ok');
  });

  test('a hook can change the cloud just before a call', async () => {
    const GroupId = await lab.createGroup(vpc, 'front');
    lab.before({ action: 'DeleteSecurityGroup' }, () => classic('web', GroupId));
    expect(await outcome(mooring.ec2.deleteSecurityGroup({ GroupId }))).toBe('DependencyViolation');
  });
});

test('without moto, one line says how to install it', () => {
  expect(() => findMoto({ PATH: '/nowhere' })).toThrow(
    /^[^\n]*micromamba create [^\n]*conda-forge moto[^\n]*$/,
  );
});
