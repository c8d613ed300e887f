import { readFileSync } from 'node:fs';
import { afterEach, beforeEach, describe, expect, test } from 'vitest';
import {
  CLASSIC,
  INTERFACE,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
} from '../../../src/clouds/aws/kinds.js';
import { amazon } from '../../../src/clouds/aws/index.js';
import { CloudError, Unconfirmed } from '../../../src/clouds/cloud.js';
import { systemClock } from '../../../src/support/clock.js';
import {
  isWrite,
  MOORING,
  REGION,
  startAwsLab,
  tagList,
  type AwsCluster,
  type AwsLab,
  type Fault,
} from '../../lab/aws/index.js';
import { expectEventually } from '../../lab/expect.js';
import { cloudIn, useEnvironment } from '../../support/aws/client.js';

const DELETED_KINDS = [CLASSIC, LOAD_BALANCER, TARGET_GROUP, RULE, SECURITY_GROUP];
const KINDS = [...DELETED_KINDS, INTERFACE];
const OWN = { caller: MOORING };

let lab: AwsLab;
let cluster: AwsCluster;

beforeEach(async () => {
  lab = await startAwsLab();
  lab.settings.lingerMs = 0;
  cluster = await lab.createCluster('prod');
  useEnvironment(lab.env());
});
afterEach(() => lab.close());

const open = (options = {}) => cloudIn(cluster.vpc.id, options);
const look = async (options = {}) => (await open(options)).connect();
const subnets = (of = cluster) => of.vpc.subnets.map(({ id }) => id);

async function classic(name: string, groups: string[] = []) {
  await lab.elb.createLoadBalancer({
    ...{
      LoadBalancerName: name,
      Subnets: subnets(),
      SecurityGroups: groups,
      Tags: tagList({ team: 'shop' }),
    },
    Listeners: [{ Protocol: 'tcp', LoadBalancerPort: 80, InstancePort: 30080 }],
  });
}

async function targetGroup(
  Name: string,
  {
    of = cluster,
    TargetType = 'instance' as 'instance' | 'ip',
    tags = { team: 'shop' } as Record<string, string>,
  } = {},
) {
  const { TargetGroups } = await lab.elbv2.createTargetGroup({
    Name,
    Protocol: 'TCP',
    Port: 30080,
    VpcId: of.vpc.id,
    TargetType,
    Tags: tagList(tags),
  });
  return TargetGroups![0].TargetGroupArn!;
}

async function network(Name: string, { of = cluster, groups = undefined as string[] | undefined } = {}) {
  const { LoadBalancers } = await lab.elbv2.createLoadBalancer({
    Name,
    Type: 'network',
    Subnets: subnets(of),
    SecurityGroups: groups,
    Tags: tagList({ team: 'shop' }),
  });
  return LoadBalancers![0].LoadBalancerArn!;
}

const forward = (LoadBalancerArn: string, TargetGroupArn: string) =>
  lab.elbv2.createListener({
    LoadBalancerArn,
    Protocol: 'TCP',
    Port: 80,
    DefaultActions: [{ Type: 'forward', TargetGroupArn }],
  });

async function admit(group: string) {
  const { SecurityGroupRules } = await lab.ec2.authorizeSecurityGroupIngress({
    GroupId: cluster.nodeGroup,
    IpPermissions: [{ IpProtocol: '-1', UserIdGroupPairs: [{ GroupId: group }] }],
  });
  return SecurityGroupRules![0].SecurityGroupRuleId!;
}

const protect = (LoadBalancerArn: string) =>
  lab.elbv2.modifyLoadBalancerAttributes({
    LoadBalancerArn,
    Attributes: [{ Key: 'deletion_protection.enabled', Value: 'true' }],
  });

/** One of each kind that Mooring deletes, by kind, as it reads them. */
async function oneOfEach() {
  const group = await lab.createGroup(cluster.vpc, 'front');
  await classic('old', [group]);
  const ids = {
    [LOAD_BALANCER]: await network('new'),
    [TARGET_GROUP]: await targetGroup('web'),
    [RULE]: await admit(group),
    [SECURITY_GROUP]: group,
  };
  await forward(ids[LOAD_BALANCER], ids[TARGET_GROUP]);
  const session = await look();
  const all = { [CLASSIC]: (await session.list(CLASSIC))[0] };
  for (const [kind, id] of Object.entries(ids)) all[kind] = await session.get(kind, id);
  return all;
}

const names = (resources) => resources.map(({ name }) => name).sort();

describe('reads', () => {
  test('give each kind with its links, and the scope of the login', async () => {
    const all = await oneOfEach();
    const session = await look();
    const group = all[SECURITY_GROUP].id;
    expect(session.scope).toEqual({ project: lab.account, region: REGION, api: cluster.vpc.id });
    expect(all[CLASSIC]).toMatchObject({
      name: 'old',
      project: lab.account,
      uses: [group],
      tags: ['team=shop'],
    });
    expect(all[CLASSIC].address).toMatch(/\.elb\.amazonaws\.com$/);
    expect(all[TARGET_GROUP]).toMatchObject({ parent: all[LOAD_BALANCER].id, port: 30080 });
    expect(all[RULE]).toMatchObject({
      name: `all from ${group} on ${cluster.nodeGroup}`,
      uses: [group],
      host: { servers: [cluster.instances[0].id] },
    });
    expect(all[SECURITY_GROUP].holders).toEqual([expect.stringContaining('(ELB old)')]);
    expect(await session.withBackends(all[LOAD_BALANCER])).toMatchObject({ isProtected: false });
  });

  test("go through every page, and leave out another VPC's", async () => {
    const other = await lab.createCluster('prod');
    for (const name of ['a', 'b', 'c'])
      await Promise.all([
        classic(name, [cluster.nodeGroup]),
        network(name),
        targetGroup(name),
        lab.createGroup(cluster.vpc, name).then(admit),
      ]);
    await Promise.all([network('far', { of: other }), targetGroup('far', { of: other })]);
    lab.settings.pageSize = 2;
    const session = await look();
    for (const kind of [CLASSIC, LOAD_BALANCER, TARGET_GROUP])
      expect(names(await session.list(kind))).toEqual(['a', 'b', 'c']);
    expect(names(await session.list(SECURITY_GROUP))).toEqual([
      'a',
      'b',
      'c',
      'default',
      'eks-cluster-sg-prod-1',
    ]);
    const rules = await session.search({ kind: RULE, field: 'parent', value: cluster.nodeGroup });
    expect(rules.filter((rule) => rule['isIngress'])).toHaveLength(4);
  });

  const FAULTS: Fault[] = [
    { kind: 'empty' },
    { kind: 'html' },
    { kind: 'html', status: 400 },
    { kind: 'html', status: 404 },
    { kind: 'half-xml' },
    { kind: 'cut-short' },
    { kind: 'error', code: 'AccessDenied', status: 403 },
    { kind: 'error', code: 'InternalFailure', status: 500 },
    { kind: 'error', code: 'ListenerNotFound' },
  ];

  test('that are not whole fail, and never read as absent', async () => {
    const all = await oneOfEach();
    const cloud = await open();
    await cloud.connect();
    const reads = [
      ...KINDS.map((kind) => [`list ${kind}`, (session) => session.list(kind)] as const),
      ...DELETED_KINDS.map((kind) => [`get ${kind}`, (session) => session.get(kind, all[kind].id)] as const),
    ];
    const details = [
      ['DescribeTags', (session) => session.list(CLASSIC)],
      ['DescribeTags', (session) => session.list(TARGET_GROUP)],
      ['DescribeLoadBalancerAttributes', (session) => session.withBackends(all[LOAD_BALANCER])],
      ['DescribeTargetHealth', (session) => session.withBackends(all[TARGET_GROUP])],
      ['DescribeNetworkInterfaces', (session) => session.withBackends(all[CLASSIC])],
      ['DescribeSecurityGroupRules', (session) => session.list(RULE)],
    ] as const;
    const answered: string[] = [];
    for (const fault of FAULTS) {
      for (const [what, read] of [...reads, ...details]) {
        lab.inject({ ...OWN, action: what.startsWith('Describe') ? what : /./ }, fault);
        const result = await read(await cloud.connect()).catch((error) => error);
        if (!(result instanceof CloudError)) answered.push(`${what} under ${JSON.stringify(fault)}`);
        lab.heal();
      }
    }
    expect(answered).toEqual([]);
  });

  test('that hang end at the timeout', async () => {
    const session = await look({ timeout: 1500 });
    lab.inject(OWN, { kind: 'hang' });
    await expect(session.list(CLASSIC)).rejects.toThrow(
      'ELB: cannot list each classic load balancer: no answer in 1.5 s',
    );
  });

  test.each([CLASSIC, SECURITY_GROUP])('of a %s pause when throttled, and are tried again', async (kind) => {
    await classic('old', [await lab.createGroup(cluster.vpc, 'old')]);
    const pauses: number[] = [];
    const clock = {
      ...systemClock,
      sleep: (time, signal) => (pauses.push(time), systemClock.sleep(time, signal)),
    };
    const session = await look({ clock });
    lab.inject(OWN, { kind: 'throttle' }, { times: 1 });
    expect(names(await session.list(kind))).toContain('old');
    expect(pauses.filter((time) => time > 100 && time <= 1000)).not.toEqual([]);
  });

  test('from the wrong VPC or region fail, and say what to check', async () => {
    const advice = /has no vpc-\w+ in [\w-]+; check --aws-vpc-id and the region/;
    await expect(
      (await (await cloudIn('vpc-0123456789abcdef0')).connect()).list(SECURITY_GROUP),
    ).rejects.toThrow(advice);
    useEnvironment({ ...lab.env(), AWS_REGION: 'eu-west-1' });
    await expect((await look()).list(SECURITY_GROUP)).rejects.toThrow(advice);
  });

  test('of tags survive a resource that goes meanwhile, but not one that is too new', async () => {
    const arns = [];
    for (let index = 0; index < 23; index++) arns.push(await targetGroup(`group-${index}`));
    const cloud = await open();
    lab.before(
      { ...OWN, action: 'DescribeTags' },
      () => lab.elbv2.deleteTargetGroup({ TargetGroupArn: arns[3] }),
      { times: 1 },
    );
    const listed = await (await cloud.connect()).list(TARGET_GROUP);
    expect(listed.map(({ id }) => id).sort()).toEqual(arns.toSpliced(3, 1).sort());
    expect(listed.map(({ tags }) => tags)).toEqual(Array(22).fill(['team=shop']));

    lab.inject((call) => call.action === 'DescribeTags' && Object.values(call.params).includes(arns[5]), {
      kind: 'error',
      code: 'TargetGroupNotFound',
    });
    await expect((await cloud.connect()).list(TARGET_GROUP)).rejects.toThrow('too new');
  });

  test('never give a tag that Mooring would take for its own claim, and give the one that keeps', async () => {
    await targetGroup('web', { tags: { 'mooring-cluster-1234': '', 'Mooring-Keep': 'yes' } });
    const [{ tags }] = await (await look()).list(TARGET_GROUP);
    expect(tags!.toSorted()).toEqual(['Mooring-Keep', 'mooring-cluster-1234=']);
  });

  test('say which instance is behind each target, and whether it still exists', async () => {
    const [node] = cluster.instances;
    const gone = await lab.addInstance(cluster);
    const [byInstance, byAddress] = [
      await targetGroup('nodes'),
      await targetGroup('pods', { TargetType: 'ip' }),
    ];
    await lab.elbv2.registerTargets({ TargetGroupArn: byInstance, Targets: [{ Id: node.id }] });
    await lab.elbv2.registerTargets({ TargetGroupArn: byAddress, Targets: [{ Id: node.address }] });
    await classic('old');
    await lab.elb.registerInstancesWithLoadBalancer({
      LoadBalancerName: 'old',
      Instances: [{ InstanceId: gone.id }],
    });
    // AWS deletes an instance's interface with it, and moto does not.
    const { NetworkInterfaces } = await lab.ec2.describeNetworkInterfaces({});
    const { NetworkInterfaceId } = NetworkInterfaces!.find(
      ({ Attachment }) => Attachment?.InstanceId === gone.id,
    )!;
    await lab.ec2.terminateInstances({ InstanceIds: [gone.id] });
    await lab.ec2.deleteNetworkInterface({ NetworkInterfaceId });
    const session = await look();
    const backendsOf = async (resource) => (await session.withBackends(resource)).backends;
    expect(await backendsOf(await session.get(TARGET_GROUP, byInstance))).toEqual([
      { server: node.id, exists: true },
    ]);
    expect(await backendsOf(await session.get(TARGET_GROUP, byAddress))).toEqual([
      { address: node.address, server: node.id, exists: true },
    ]);
    const left = await backendsOf((await session.list(CLASSIC))[0]);
    expect(left).toEqual([{ server: gone.id, exists: false }]);
  });
});

describe('a target counts as alive', () => {
  test('though the account hides the interfaces that AWS manages', async () => {
    const [node] = cluster.instances;
    await classic('old', [cluster.nodeGroup]);
    await lab.elb.registerInstancesWithLoadBalancer({
      LoadBalancerName: 'old',
      Instances: [{ InstanceId: node.id }],
    });
    const { interfaces } = await lab.inventory();
    lab.before({ ...OWN, action: 'DescribeNetworkInterfaces' }, ({ params }) => {
      for (const { id } of interfaces) lab.setHidden(id, params.IncludeManagedResources !== 'true');
    });
    const session = await look();
    const { backends } = await session.withBackends((await session.list(CLASSIC))[0]);
    expect(backends).toEqual([{ server: node.id, exists: true }]);
  });
});

describe('a look', () => {
  const tagged = (value: string) => ({ kind: TARGET_GROUP, field: 'tag' as const, value });

  test('sees every change from before it began, even while an older listing is under way', async () => {
    const [arn, balancer] = [await targetGroup('web'), await network('new')];
    const cloud = await open();
    const first = await cloud.connect();
    const [row] = await first.list(LOAD_BALANCER);
    await first.withBackends(row);
    await first.list(TARGET_GROUP);

    let later;
    lab.after(
      { ...OWN, action: 'DescribeTargetGroups' },
      async () => {
        await Promise.all([
          targetGroup('late'),
          protect(balancer),
          lab.elbv2.addTags({ ResourceArns: [arn], Tags: tagList({ 'mooring-keep': '' }) }),
        ]);
        const session = await cloud.connect();
        later = Promise.all([session.search(tagged('team=shop')), session.withBackends(row)]);
      },
      { times: 1 },
    );
    expect(names(await (await cloud.connect()).search(tagged('team=shop')))).toEqual(['web']);
    const [found, detailed] = await later;
    expect(names(found)).toEqual(['late', 'web']);
    expect(found.find(({ id }) => id === arn).tags).toContain('mooring-keep');
    expect(detailed.isProtected).toBe(true);
  });

  test('shares its listings with the looks beside it, and reads the tags of its own resources only', async () => {
    for (let index = 0; index < 30; index++)
      await targetGroup(`group-${index}`, { tags: { owner: `service-${index}` } });
    const cloud = await open();
    await (await cloud.connect()).list(TARGET_GROUP);
    lab.calls.length = 0;
    const looks = await Promise.all([0, 1, 2, 3].map(() => cloud.connect()));
    const found = await Promise.all(
      looks.map((session, index) => session.search(tagged(`owner=service-${index}`))),
    );
    expect(found.map(names)).toEqual([['group-0'], ['group-1'], ['group-2'], ['group-3']]);
    expect(
      lab
        .callsOf(OWN)
        .map(({ action }) => action)
        .sort(),
    ).toEqual([...Array(4).fill('DescribeTags'), 'DescribeTargetGroups']);
  });

  test('finds again what once read as absent, and is there after all', async () => {
    const arn = await network('new');
    const cloud = await open();
    lab.setHidden(arn, true);
    expect(await (await cloud.connect()).get(LOAD_BALANCER, arn)).toBeUndefined();
    lab.setHidden(arn, false);
    expect(await (await cloud.connect()).get(LOAD_BALANCER, arn)).toMatchObject({ id: arn });
  });

  test('keeps to the default rate for each API, once its burst is spent', async () => {
    let time = 0;
    // Only a wait for a turn moves this clock. A request's deadline is longer, and is left to run.
    const clock = {
      ...systemClock,
      monotonic: () => time,
      sleep: (pause, signal) =>
        pause < 20_000 ? Promise.resolve(void (time += pause)) : systemClock.sleep(pause, signal),
    };
    const cloud = await open({ clock, requestsPerSecond: amazon.requestsPerSecond });
    for (let count = 0; count < 40; count++) await (await cloud.connect()).list(TARGET_GROUP);
    expect(time).toBe(10_000);
    await (await cloud.connect()).list(CLASSIC);
    expect(time).toBe(10_000);
  });
});

describe('a delete', () => {
  test('of each kind is confirmed only by its own not-found', async () => {
    const all = await oneOfEach();
    const cloud = await open();
    for (const kind of DELETED_KINDS) {
      await expectEventually(async () =>
        expect(await (await cloud.connect()).delete(all[kind])).toEqual({ outcome: 'requested' }),
      );
      expect(await (await cloud.connect()).get(kind, all[kind].id)).toBeUndefined();
    }
    const { balancers, targetGroups, groups, rules } = await lab.inventory();
    expect([balancers, targetGroups, groups.map(({ id }) => id), rules.map(({ source }) => source)]).toEqual([
      [],
      [],
      [cluster.nodeGroup],
      [cluster.nodeGroup],
    ]);
  });

  test('waits for whatever holds the resource, and names it', async () => {
    const all = await oneOfEach();
    const session = await look();
    const why = async (kind) =>
      session.delete(all[kind]).then((deletion) => deletion.outcome === 'later' && deletion.why);
    expect(await why(SECURITY_GROUP)).toContain(`is held by security group rule ${all[RULE].id}`);
    expect(await why(TARGET_GROUP)).toMatch(/^ResourceInUse/);
    lab.setEndpointService(all[LOAD_BALANCER].id, true);
    expect(await why(LOAD_BALANCER)).toMatch(/^ResourceInUse: .*another service/);
    lab.setEndpointService(all[LOAD_BALANCER].id, false);
    await protect(all[LOAD_BALANCER].id);
    expect(await why(LOAD_BALANCER)).toMatch(/^OperationNotPermitted/);
  });

  test('spares a later classic load balancer of the same name', async () => {
    await classic('old');
    const session = await look();
    const [first] = await session.list(CLASSIC);
    await expectEventually(async () => {
      await lab.elb.deleteLoadBalancer({ LoadBalancerName: 'old' });
      await classic('old');
      expect((await (await look()).list(CLASSIC))[0].id).not.toBe(first.id);
    });
    expect(await session.delete(first)).toEqual({ outcome: 'requested', wasGone: true });
    expect(names((await lab.inventory()).balancers)).toEqual(['old']);
  });

  test('is not sent past a closed gate, or once its reason has lapsed, and no tag is ever written', async () => {
    const all = await oneOfEach();
    const before = await lab.inventory();
    const [gated, free] = [await look({ writeGate: () => 'this replica is not the leader' }), await look()];
    for (const kind of DELETED_KINDS) {
      await expect(gated.delete(all[kind])).rejects.toThrow('this replica is not the leader');
      expect(await free.delete(all[kind], () => false)).toMatchObject({ outcome: 'later' });
      await expect(free.addTag(all[kind], 'mooring-keep')).rejects.toThrow('Mooring writes no tags');
    }
    await expect(free.delete((await free.list(INTERFACE))[0])).rejects.toThrow('never deletes');
    expect(lab.callsOf(OWN).filter(isWrite)).toEqual([]);
    expect(await lab.inventory()).toEqual(before);
  });

  test.each<Fault>([
    { kind: 'lost-reply' },
    { kind: 'html', status: 502 },
    { kind: 'error', code: 'InternalFailure', status: 500 },
  ])('with no clear answer is unconfirmed, and is not repeated: %o', async (fault) => {
    const session = await look();
    const group = await session.get(TARGET_GROUP, await targetGroup('web'));
    const injection = lab.inject({ ...OWN, action: 'DeleteTargetGroup' }, fault);
    await expect(session.delete(group!)).rejects.toBeInstanceOf(Unconfirmed);
    expect(injection.hits).toBe(1);
  });
});

describe('the published IAM policies', () => {
  const actionsOf = (file: string): string[] => {
    const { Statement } = JSON.parse(
      readFileSync(new URL(`../../../charts/mooring/aws/${file}`, import.meta.url), 'utf8'),
    );
    return [...new Set<string>(Statement.flatMap(({ Action }) => Action))].sort();
  };
  const used = () =>
    [
      ...new Set(
        lab
          .callsOf(OWN)
          .filter(({ api }) => api !== 'sts')
          .map(({ api, action }) => `${api === 'ec2' ? api : 'elasticloadbalancing'}:${action}`),
      ),
    ].sort();

  test('allow every call that Mooring makes, and no other', async () => {
    lab.allowOnly(MOORING, actionsOf('iam-read-only.json'));
    const all = await oneOfEach();
    const cloud = await open();
    const session = await cloud.connect();
    for (const kind of KINDS) for (const each of await session.list(kind)) await session.withBackends(each);
    expect(used()).toEqual(actionsOf('iam-read-only.json'));
    await expect(session.delete(all[RULE])).rejects.toThrow(
      /UnauthorizedOperation.*ec2:RevokeSecurityGroupIngress/,
    );

    lab.allowOnly(MOORING, actionsOf('iam-policy.json'));
    for (const kind of DELETED_KINDS)
      await expectEventually(async () =>
        expect(await (await cloud.connect()).delete(all[kind])).toEqual({ outcome: 'requested' }),
      );
    expect(used()).toEqual(actionsOf('iam-policy.json'));
  });

  test("name every command in the client's source", () => {
    const source = readFileSync(new URL('../../../src/clouds/aws/api.ts', import.meta.url), 'utf8');
    const commands = [...source.matchAll(/new (ec2|elb|elbv2)\.(\w+)Command/g)].map(
      ([, api, action]) => `${api === 'ec2' ? api : 'elasticloadbalancing'}:${action}`,
    );
    expect([...new Set(commands)].sort()).toEqual(actionsOf('iam-policy.json'));
  });
});
