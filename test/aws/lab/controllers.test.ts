import { createHash } from 'node:crypto';
import { afterAll, afterEach, beforeAll, beforeEach, describe, expect, onTestFailed, test } from 'vitest';
import {
  awsAnnotations,
  BINDING_FINALIZER,
  BINDING_TYPE,
  bindingsIn,
  CCM,
  clusterTag,
  installCrds,
  isWrite,
  LBC,
  LBC_CLASS,
  LBC_FINALIZER,
  registerNodes,
  startAwsController,
  startAwsLab,
  tagList,
  type AwsCluster,
  type AwsController,
  type AwsControllerOptions,
  type AwsLab,
  type Binding,
  type ControllerKind,
} from '../../lab/aws/index.js';
import { expectEventually } from '../../lab/expect.js';
import { ControlPlane } from '../../lab/kube/index.js';
import { CLEANUP_FINALIZER } from '../../lab/occm/controller.js';
import type { Service } from '../../lab/occm/stand-in/service.js';
import { eventually } from '../../lab/wait.js';

// Every expectation here holds for the stand-ins, and for the binaries in AWS_CCM_BIN and AWS_LBC_BIN.

const NAMESPACE = 'my-long-namespace';
const SERVICES = `/api/v1/namespaces/${NAMESPACE}/services`;
const WEB = 'web-frontend';
const CLUSTER = 'prod-eu';
const MANAGED = '[k8s] Managed SecurityGroup for LoadBalancer';
const SHARED = 'elbv2.k8s.aws/targetGroupBinding=shared';
const ANYONE = '0.0.0.0/0';
const PATIENT = { timeout: 60_000 };
const REAL_GIVE_UP_MS = 660_000;

let plane: ControlPlane;
let lab: AwsLab;
let cluster: AwsCluster;
let controllers: AwsController[];
/** What each ID is called in `made()`. It remembers those that have gone. */
let names: Map<string, string>;
/** What the test itself has put in the account. */
let given: Set<string>;

beforeAll(async () => {
  plane = await ControlPlane.start();
  await plane.api.create('/api/v1/namespaces', { metadata: { name: NAMESPACE } });
  await installCrds(plane.api);
});
afterAll(() => plane.stop());

beforeEach(async () => {
  lab = await startAwsLab();
  cluster = await lab.createCluster(CLUSTER);
  await registerNodes(plane.api, cluster);
  controllers = [];
  names = new Map([[cluster.nodeGroup, 'nodes']]);
  given = new Set();
  given = new Set(await made());
});

afterEach(async () => {
  await Promise.all(controllers.map((each) => each.stop()));
  for (const path of [SERVICES, bindingsIn(NAMESPACE)])
    for (const { metadata } of await plane.api.list(path)) {
      await plane.api.delete(`${path}/${metadata.name}`);
      if (metadata.finalizers)
        await plane.api.patch(`${path}/${metadata.name}`, { metadata: { finalizers: null } });
    }
  await lab.close();
});

async function start(kind: ControllerKind, options: Partial<AwsControllerOptions> = {}) {
  const controller = await startAwsController(kind, {
    lab,
    cluster,
    kubeconfig: plane.kubeconfig,
    ...options,
  });
  controllers.push(controller);
  onTestFailed(() => console.error(controller.logs().slice(-3000)));
  return controller;
}

const find = (name = WEB) => plane.api.find<Service>(`${SERVICES}/${name}`);
const hostnameOf = (service?: Service) => service?.status.loadBalancer?.ingress?.[0].hostname;

const synced = (name = WEB) =>
  eventually(async () => {
    const service = (await find(name))!;
    return controllers.every((each) => each.hasSynced(service)) && service;
  }, PATIENT);

/** The API server frees a node port a moment after its Service has gone. */
const create = (annotations: Record<string, string> = {}, spec: object = {}, name = WEB) =>
  eventually(() =>
    plane.api.create<Service>(SERVICES, {
      metadata: { name, annotations: awsAnnotations(annotations) },
      spec: { type: 'LoadBalancer', ports: [{ port: 80, targetPort: 8080, nodePort: 30080 }], ...spec },
    }),
  );

async function serve(...[annotations, spec, name]: Parameters<typeof create>): Promise<Service> {
  await create(annotations, spec, name);
  await eventually(async () => hostnameOf(await find(name)), PATIENT);
  return synced(name);
}

const change = (annotations: Record<string, string | null>, spec: object = {}) =>
  plane.api.patch(`${SERVICES}/${WEB}`, { metadata: { annotations: awsAnnotations(annotations) }, spec });

const gone = (name = WEB, options = PATIENT) => eventually(async () => !(await find(name)), options);
const beginDeletion = (name = WEB) => plane.api.delete(`${SERVICES}/${name}`);
const remove = (name = WEB) => beginDeletion(name).then(() => gone(name));

async function removeWithoutFinalizers(): Promise<void> {
  await plane.api.patch(`${SERVICES}/${WEB}`, { metadata: { finalizers: null } });
  await remove();
}

const refused = (code: string) =>
  eventually(() => lab.callsOf((call) => call.code === code).length > 0, PATIENT);

/** The creates and deletes that took effect, in order. */
const writes = () =>
  lab
    .callsOf((call) => isWrite(call) && call.status === 200 && /^(Create|Delete|Revoke)/.test(call.action))
    .map(({ action }) => action);

/** All that the account has and the test did not give it, a line each. */
async function made(): Promise<string[]> {
  const { balancers, targetGroups, groups, rules } = await lab.inventory();
  for (const { id, name } of groups) if (!names.has(id)) names.set(id, name);
  const nameOf = (id: string) => names.get(id) ?? id;
  const lines = [
    ...balancers.map(({ kind, name }) => `${kind} ${name}`),
    ...targetGroups.map(({ name }) => `target group ${name}`),
    ...groups.map(({ id }) => `group ${nameOf(id)}`),
    ...rules.map(({ groupId, protocol, from, to, source, description }) =>
      rule(
        nameOf(groupId),
        protocol === '-1' ? 'all' : `${protocol} ${from}-${to}`,
        nameOf(source),
        description,
      ),
    ),
  ];
  return lines.filter((line) => !given.has(line)).sort();
}

const rule = (group: string, ports: string, source: string, description = '') =>
  `rule on ${group}: ${ports} from ${source} ${description}`.trim();

const expectMade = (...lines: (string | string[])[]) =>
  expectEventually(async () => expect(await made()).toEqual(lines.flat().sort()), PATIENT);

async function bringGroup(name: string, tags = {}): Promise<string> {
  given.add(`group ${name}`);
  return lab.createGroup(cluster.vpc, name, tags);
}

const admit = (GroupId: string, source: string) =>
  lab.ec2.authorizeSecurityGroupIngress({
    GroupId,
    IpPermissions: [{ IpProtocol: 'tcp', FromPort: 22, ToPort: 22, UserIdGroupPairs: [{ GroupId: source }] }],
  });

const theBalancer = async () => (await lab.inventory()).balancers[0];
const groupNamed = async (name: string) => (await lab.inventory()).groups.find((each) => each.name === name)!;

const protect = (LoadBalancerArn: string) =>
  lab.elbv2.modifyLoadBalancerAttributes({
    LoadBalancerArn,
    Attributes: tagList({ 'deletion_protection.enabled': 'true' }),
  });

async function targetsOf(TargetGroupArn: string) {
  const { TargetHealthDescriptions } = await lab.elbv2.describeTargetHealth({ TargetGroupArn });
  return TargetHealthDescriptions!.map(({ Target }) => Target);
}

const hash = (algorithm: string, text: string) =>
  createHash(algorithm).update(text).digest('hex').slice(0, 10);
const webName = (algorithm: string, text: string) => `k8s-mylongna-webfront-${hash(algorithm, text)}`;
const uidName = ({ metadata }: Service) => `a${metadata.uid.replaceAll('-', '').slice(0, 31)}`;

const classicGroup = (service: Service, name = `k8s-elb-${uidName(service)}`) => [
  `group ${name}`,
  rule(name, 'tcp 80-80', ANYONE),
  rule(name, 'icmp 3-4', ANYONE),
];
const classicRule = (service: Service, on = 'nodes') => rule(on, 'all', `k8s-elb-${uidName(service)}`);
const classic = (service: Service) => [
  `classic ${uidName(service)}`,
  ...classicGroup(service),
  classicRule(service),
];

describe('cloud-provider-aws', () => {
  const NLB = { type: 'nlb' };
  const TAGS = { ...clusterTag(CLUSTER), 'kubernetes.io/service-name': `${NAMESPACE}/${WEB}` };

  const nlbRules = (service: Service, on = 'nodes') => [
    rule(on, 'tcp 30080-30080', ANYONE, `kubernetes.io/rule/nlb/client=${uidName(service)}`),
    rule(on, 'icmp 3-4', ANYONE, 'kubernetes.io/rule/nlb/mtu'),
  ];

  /** OpenShift's build ends the hash with the address family. */
  const targetGroupNames = (check = 'TCP30') =>
    ['', 'ipv4'].map((family) =>
      webName('sha1', `${CLUSTER}${NAMESPACE}${WEB}8030080TCPinstance${check}${family}`),
    );

  async function targetGroup(check?: string): Promise<string> {
    const [{ name }] = (await lab.inventory()).targetGroups;
    expect(targetGroupNames(check)).toContain(name);
    return `target group ${name}`;
  }

  const nlb = async (service: Service) => [
    `network ${uidName(service)}`,
    await targetGroup(),
    ...nlbRules(service),
  ];

  test('makes and deletes a classic load balancer', async () => {
    await start(CCM);
    const service = await serve({ 'additional-resource-tags': 'team=a' });
    const name = uidName(service);
    await expectMade(classic(service));
    const [balancer, group] = [await theBalancer(), await groupNamed(`k8s-elb-${name}`)];
    expect(balancer).toMatchObject({
      hostname: hostnameOf(service),
      scheme: 'internet-facing',
      groups: [group.id],
    });
    expect([balancer.tags, group.tags]).toEqual([
      { ...TAGS, team: 'a' },
      { ...clusterTag(CLUSTER), team: 'a' },
    ]);
    expect(group.description).toBe(`Security group for Kubernetes ELB ${name} (${NAMESPACE}/${WEB})`);
    expect(service.metadata.finalizers).toEqual([CLEANUP_FINALIZER]);
    const { LoadBalancerDescriptions } = await lab.elb.describeLoadBalancers({});
    expect(LoadBalancerDescriptions).toMatchObject([
      { Instances: [{ InstanceId: cluster.instances[0].id }] },
    ]);

    await remove();
    await expectMade();
    expect(writes()).toEqual([
      ...['CreateSecurityGroup', 'CreateLoadBalancer'],
      ...['RevokeSecurityGroupIngress', 'DeleteLoadBalancer', 'DeleteSecurityGroup'],
    ]);
  });

  test('makes a network load balancer, and deletes it when the type changes', async () => {
    await start(CCM);
    const { AllocationId } = await lab.ec2.allocateAddress({ Domain: 'vpc' });
    const service = await serve({ ...NLB, 'eip-allocations': AllocationId! });
    await expectMade(await nlb(service));
    const { balancers, targetGroups, addresses } = await lab.inventory();
    expect(balancers).toMatchObject([{ hostname: hostnameOf(service), groups: [] }]);
    expect([balancers[0].tags, targetGroups[0].tags]).toEqual([TAGS, TAGS]);
    expect(targetGroups[0].check).toEqual({ protocol: 'TCP', port: 'traffic-port', interval: 30 });
    expect(await targetsOf(targetGroups[0].id)).toEqual([{ Id: cluster.instances[0].id, Port: 30080 }]);
    expect(addresses[0].interfaceId).toBeDefined();

    await change({}, { type: 'NodePort' });
    await eventually(async () => !(await find())!.metadata.finalizers, PATIENT);
    await expectMade();
    expect((await lab.inventory()).addresses).toMatchObject([{ id: AllocationId }]);
    expect(writes()).toEqual([
      ...[
        'CreateLoadBalancer',
        'CreateTargetGroup',
        'CreateListener',
        'DeleteLoadBalancer',
        'DeleteTargetGroup',
      ],
      ...['RevokeSecurityGroupIngress', 'RevokeSecurityGroupIngress'],
    ]);
  });

  test("the stand-in can hash a target group's name either way", async () => {
    const controller = await start(CCM, { standIn: true });
    for (const name of targetGroupNames()) {
      await serve(NLB);
      expect((await lab.inventory()).targetGroups).toMatchObject([{ name }]);
      await remove();
      await controller.restart({ hashesAddressFamily: true });
    }
  });

  test('gives a network load balancer a group when asked, and replaces a target group whose check changes', async () => {
    await start(CCM, { managesNlbGroups: true });
    const source = '192.0.2.0/24';
    const spec = {
      externalTrafficPolicy: 'Local',
      healthCheckNodePort: 30999,
      loadBalancerSourceRanges: [source],
    };
    const service = await serve(NLB, spec);
    const group = webName('sha256', `kubernetes${WEB}${NAMESPACE}${service.metadata.uid}`);
    const rest = [
      `network ${uidName(service)}`,
      `group ${group}`,
      rule(group, 'tcp 80-80', source),
      rule(group, 'icmp 3-4', source),
      rule('nodes', 'tcp 30080-30080', source, `kubernetes.io/rule/nlb/client=${uidName(service)}`),
      rule('nodes', 'tcp 30999-30999', '10.0.0.0/24', `kubernetes.io/rule/nlb/health=${uidName(service)}`),
      rule('nodes', 'icmp 3-4', source, 'kubernetes.io/rule/nlb/mtu'),
    ];
    await expectMade(rest, await targetGroup('HTTP10'));
    const { description, tags } = await groupNamed(group);
    expect([description, tags]).toEqual([MANAGED, clusterTag(CLUSTER)]);

    await change({ 'healthcheck-interval': '30' });
    await synced();
    await expectMade(rest, await targetGroup('HTTP30'));
    await remove();
    await expectMade();
  });

  test('keeps the shared rule until the last network load balancer goes', async () => {
    await start(CCM);
    const expected = await nlb(await serve(NLB));
    await serve(NLB, { ports: [{ port: 80 }] }, 'other');
    await remove('other');
    await expectMade(expected);
  });

  test("lets an author's tags overwrite its own on a classic load balancer, from the second sync on", async () => {
    await start(CCM);
    await serve({ 'additional-resource-tags': 'kubernetes.io/service-name=other/victim' });
    expect((await theBalancer()).tags).toEqual(TAGS);
    await change({ unrelated: 'true' });
    await synced();
    expect((await theBalancer()).tags).toEqual({ ...TAGS, 'kubernetes.io/service-name': 'other/victim' });
  });

  test("spares brought groups, even with the cluster's tag, but takes their rule off the nodes", async () => {
    await start(CCM);
    const [first, extra] = [await bringGroup('first', clusterTag(CLUSTER)), await bringGroup('extra')];
    const service = await serve({ 'security-groups': first, 'extra-security-groups': extra });
    await expectMade(`classic ${uidName(service)}`, rule('nodes', 'all', 'first'));
    await remove();
    await expectMade();
    expect((await lab.inventory()).groups.map(({ id }) => id)).toEqual([cluster.nodeGroup, first, extra]);
  });

  test('deletes a brought group that is tagged as owned, once the annotation no longer names it', async () => {
    await start(CCM);
    const group = await bringGroup('mine', clusterTag(CLUSTER));
    const service = await serve({ 'security-groups': group });
    await change({ 'security-groups': null });
    await expectMade(classic(service));
    expect(await groupNamed('mine')).toBeUndefined();
  });

  test('adds its finalizer to a Service that it declines, and makes nothing', async () => {
    await start(CCM);
    await create({ type: 'external' });
    await eventually(async () => (await find())!.metadata.finalizers?.includes(CLEANUP_FINALIZER));
    await remove();
    expect(writes()).toEqual([]);
  });

  describe('leaves', () => {
    test('a group whose interfaces outlast its patience', { timeout: REAL_GIVE_UP_MS + 60_000 }, async () => {
      const { isReal } = await start(CCM, { giveUpMs: 300 });
      const service = await serve();
      lab.settings.lingerMs = Infinity;
      await beginDeletion();
      await gone(WEB, isReal ? { timeout: REAL_GIVE_UP_MS } : PATIENT);
      await expectMade(classicGroup(service));
    });

    test("a group that another group's rule names, once it restarts", async () => {
      const controller = await start(CCM, { giveUpMs: 600_000 });
      const service = await serve();
      const name = `k8s-elb-${uidName(service)}`;
      await admit(await bringGroup('database'), (await groupNamed(name)).id);
      lab.settings.lingerMs = 0;
      await beginDeletion();
      await refused('DependencyViolation');
      await controller.restart();
      await gone();
      await expectMade(classicGroup(service), rule('database', 'tcp 22-22', name));
    });

    test('the group of a load balancer that could not be made', async () => {
      await start(CCM);
      lab.inject({ action: 'CreateLoadBalancer' }, { kind: 'error', code: 'TooManyLoadBalancers' });
      const service = await create();
      await refused('TooManyLoadBalancers');
      await remove();
      await expectMade(classicGroup(service));
    });

    test("a network load balancer's rules, but not a classic one's, on a node group without the cluster's tag", async () => {
      await lab.addInstance(cluster, [await bringGroup('untagged')]);
      await registerNodes(plane.api, cluster);
      await start(CCM);
      const first = await serve();
      await expectMade(classic(first), classicRule(first, 'untagged'));
      await remove();
      const second = await serve(NLB);
      await remove();
      await expectMade(nlbRules(second, 'untagged'));
    });

    test('the first load balancer when the annotation changes its kind', async () => {
      const controller = await start(CCM);
      const service = await serve();
      await change(NLB);
      await eventually(() => /cannot (update Load Balancer Type|be changed)/.test(controller.logs()));
      await remove();
      await expectMade(classic(service));
    });

    test('a network load balancer when type and annotation go in one update', async () => {
      await start(CCM);
      const expected = await nlb(await serve(NLB));
      await change({ type: null }, { type: 'ClusterIP' });
      await eventually(async () => !(await find())!.metadata.finalizers);
      await expectMade(expected);
    });

    test.each(['ResourceInUse', 'OperationNotPermitted'])('the Service terminating on %s', async (code) => {
      await start(CCM);
      const expected = await nlb(await serve(NLB));
      const { id } = await theBalancer();
      await (code === 'ResourceInUse' ? lab.setEndpointService(id, true) : protect(id));
      await beginDeletion();
      await eventually(() => lab.callsOf((call) => call.code === code).length > 1, PATIENT);
      expect((await find())!.metadata.finalizers).toEqual([CLEANUP_FINALIZER]);
      await expectMade(expected);
    });

    test('target groups and rules after one error, and a Service of that name and node port takes them up', async () => {
      await start(CCM);
      const service = await serve(NLB);
      lab.inject({ action: 'DeleteTargetGroup' }, { kind: 'error', code: 'ResourceInUse' }, { times: 1 });
      await remove();
      await expectMade(await targetGroup(), nlbRules(service));

      const [{ id }] = (await lab.inventory()).targetGroups;
      const second = await serve(NLB);
      // The old rule admits the same traffic, so the new load balancer gets none of its own.
      await expectMade(`network ${uidName(second)}`, await targetGroup(), nlbRules(service));
      expect((await lab.inventory()).targetGroups).toMatchObject([
        { id, balancers: [(await theBalancer()).id] },
      ]);
    });

    test('the rest of a load balancer that was deleted by hand', async () => {
      await start(CCM);
      const service = await serve();
      await lab.elb.deleteLoadBalancer({ LoadBalancerName: uidName(service) });
      await remove();
      await expectMade(classicGroup(service), classicRule(service));
    });

    test('everything if its finalizer is stripped, until a Service of that name comes', async () => {
      await start(CCM);
      const first = await serve();
      await removeWithoutFinalizers();
      // It has one worker, so it has by now done all that it would.
      await serve({}, { ports: [{ port: 80 }] }, 'other');
      await remove('other');
      await expectMade(classic(first));
      await expectMade(classic(await serve()));
    });
  });
});

describe('the Load Balancer Controller', () => {
  const BY_CLASS = { loadBalancerClass: LBC_CLASS };
  const EXTERNAL = { type: 'external', 'nlb-target-type': 'instance' };
  const BACKEND = `k8s-traffic-prodeu-${hash('sha256', CLUSTER)}`;
  const SHARED_RULE = rule('nodes', 'tcp 30080-30080', BACKEND, SHARED);

  const tagsFor = (resource: string) => ({
    'elbv2.k8s.aws/cluster': CLUSTER,
    'service.k8s.aws/stack': `${NAMESPACE}/${WEB}`,
    'service.k8s.aws/resource': resource,
  });
  const balancer = ({ metadata }: Service, scheme = 'internal') =>
    `network ${webName('sha256', CLUSTER + metadata.uid + scheme)}`;
  const targetGroupName = ({ metadata }: Service, rest = '3008080instanceTCPTCP10') =>
    webName('sha256', CLUSTER + metadata.uid + rest);
  const targetGroup = (service: Service, rest?: string) => `target group ${targetGroupName(service, rest)}`;
  const frontName = ({ metadata }: Service) => webName('sha256', CLUSTER + WEB + NAMESPACE + metadata.uid);
  const front = (service: Service) => [
    `group ${frontName(service)}`,
    rule(frontName(service), 'tcp 80-80', ANYONE),
  ];
  const own = (service: Service) => [balancer(service), targetGroup(service), ...front(service)];
  const all = (service: Service) => [...own(service), `group ${BACKEND}`, SHARED_RULE];
  const bindings = () => plane.api.list<Binding>(bindingsIn(NAMESPACE));

  test('makes and deletes a network load balancer', async () => {
    await start(LBC);
    const { AllocationId } = await lab.ec2.allocateAddress({ Domain: 'vpc' });
    const scheme = 'internet-facing';
    const service = await serve(
      {
        scheme,
        'eip-allocations': AllocationId!,
        'additional-resource-tags': 'team=a,service.k8s.aws/stack=a/b',
      },
      BY_CLASS,
    );
    await expectMade(balancer(service, scheme), all(service).slice(1));
    const { balancers, targetGroups } = await lab.inventory();
    const groups = [await groupNamed(frontName(service)), await groupNamed(BACKEND)];
    expect(balancers).toMatchObject([{ hostname: hostnameOf(service), groups: groups.map(({ id }) => id) }]);
    expect([...balancers, ...targetGroups, ...groups].map(({ tags }) => tags)).toEqual([
      { ...tagsFor('LoadBalancer'), team: 'a' },
      { ...tagsFor(`${NAMESPACE}/${WEB}:80`), team: 'a' },
      { ...tagsFor('ManagedLBSecurityGroup'), team: 'a' },
      { 'elbv2.k8s.aws/cluster': CLUSTER, 'elbv2.k8s.aws/resource': 'backend-sg' },
    ]);
    expect(groups.map(({ description }) => description)).toEqual([
      MANAGED,
      '[k8s] Shared Backend SecurityGroup for LoadBalancer',
    ]);
    expect(service.metadata.finalizers).toEqual([LBC_FINALIZER]);
    expect(await targetsOf(targetGroups[0].id)).toEqual([{ Id: cluster.instances[0].id, Port: 30080 }]);
    expect(await bindings()).toMatchObject([
      {
        metadata: {
          name: targetGroupName(service),
          finalizers: [BINDING_FINALIZER],
          labels: { 'service.k8s.aws/stack-namespace': NAMESPACE, 'service.k8s.aws/stack-name': WEB },
        },
        spec: {
          targetGroupARN: targetGroups[0].id,
          targetType: 'instance',
          serviceRef: { name: WEB, port: 80 },
        },
      },
    ]);

    await remove();
    await expectMade();
    expect(await bindings()).toEqual([]);
    expect((await lab.inventory()).addresses).toMatchObject([{ id: AllocationId }]);
    expect(writes()).toEqual([
      ...[
        'CreateSecurityGroup',
        'CreateSecurityGroup',
        'CreateTargetGroup',
        'CreateLoadBalancer',
        'CreateListener',
      ],
      ...['DeleteLoadBalancer', 'RevokeSecurityGroupIngress', 'DeleteTargetGroup'],
      ...['DeleteSecurityGroup', 'DeleteSecurityGroup'],
    ]);
  });

  test('merges the shared rule over all Services, and keeps what is shared until the last goes', async () => {
    lab.settings.pageSize = 1;
    await start(LBC);
    const service = await serve({}, BY_CLASS);
    await serve({}, { ...BY_CLASS, ports: [{ port: 80, nodePort: 30090 }] }, 'other');
    expect((await made()).filter((line) => line.endsWith(SHARED))).toEqual([
      rule('nodes', 'tcp 30080-30090', BACKEND, SHARED),
    ]);
    await remove('other');
    await expectMade(all(service));
  });

  test('takes any name, and spares brought groups and target groups', async () => {
    await start(LBC);
    const group = await bringGroup('mine', clusterTag(CLUSTER));
    const { TargetGroups } = await lab.elbv2.createTargetGroup({
      Name: 'mine',
      Port: 1,
      Protocol: 'TCP',
      VpcId: cluster.vpc.id,
    });
    const service = await serve({ name: 'chosen', 'security-groups': group }, BY_CLASS);
    const targetGroupARN = TargetGroups![0].TargetGroupArn!;
    await plane.api.create(bindingsIn(NAMESPACE), {
      ...BINDING_TYPE,
      metadata: { name: 'mine' },
      spec: { targetGroupARN, targetType: 'instance', serviceRef: { name: WEB, port: 80 } },
    });
    await eventually(async () => (await targetsOf(targetGroupARN)).length === 1);
    await expectMade('network chosen', targetGroup(service), 'target group mine');
    await remove();
    await expectMade('target group mine');
    expect((await groupNamed('mine')).id).toBe(group);
    expect(await bindings()).toMatchObject([{ metadata: { name: 'mine' } }]);
  });

  test("gives a Service another's load balancer, if it asks for the same name and settings", async () => {
    await start(LBC);
    const annotations = { name: 'chosen', 'security-groups': await bringGroup('mine') };
    const first = await serve(annotations, BY_CLASS);
    const second = await serve(annotations, { ...BY_CLASS, ports: [{ port: 81 }] }, 'other');
    expect(hostnameOf(second)).toBe(hostnameOf(first));
    const { id, tags } = await theBalancer();
    expect(tags).toEqual(tagsFor('LoadBalancer'));
    expect((await lab.elbv2.describeListeners({ LoadBalancerArn: id })).Listeners).toMatchObject([
      { Port: 81 },
    ]);
  });

  test('makes no load balancer until it restarts, if the shared group is deleted behind its back', async () => {
    const controller = await start(LBC);
    await serve({ type: 'nlb-ip' });
    await removeWithoutFinalizers();
    lab.settings.lingerMs = 0;
    await lab.elbv2.deleteLoadBalancer({ LoadBalancerArn: (await theBalancer()).id });
    await lab.ec2.deleteSecurityGroup({ GroupId: (await groupNamed(BACKEND)).id });
    await create({ type: 'nlb-ip' }, {}, 'other');
    await eventually(() => lab.callsOf((call) => call.code === 'InvalidSecurityGroup').length > 1, PATIENT);
    expect((await lab.inventory()).balancers).toEqual([]);
    await controller.restart();
    await eventually(async () => hostnameOf(await find('other')), PATIENT);
  });

  test('replaces the load balancer for a new scheme, but not a target group for a new check or node port', async () => {
    await start(LBC);
    const service = await serve({}, BY_CLASS);
    await change(
      { scheme: 'internet-facing', 'healthcheck-interval': '30' },
      { ports: [{ port: 80, nodePort: 30081 }] },
    );
    await synced();
    await expectMade(
      [balancer(service, 'internet-facing'), targetGroup(service), ...front(service), `group ${BACKEND}`],
      rule('nodes', 'tcp 30081-30081', BACKEND, SHARED),
    );
    expect((await lab.inventory()).targetGroups).toMatchObject([{ port: 30080, check: { interval: 30 } }]);
  });

  test('removes the tags that it does not know', async () => {
    await start(LBC, { externalTags: ['external'] });
    const service = await serve({}, BY_CLASS);
    const tagged = async () => {
      const { balancers, targetGroups } = await lab.inventory();
      return [...balancers, ...targetGroups, await groupNamed(frontName(service))];
    };
    const ids = (await tagged()).map(({ id }) => id);
    const Tags = tagList({ 'mooring-keep': 'true', external: 'true' });
    await lab.elbv2.addTags({ ResourceArns: ids.slice(0, 2), Tags });
    await lab.ec2.createTags({ Resources: ids.slice(2), Tags });
    await change({ unrelated: 'true' });
    await synced();
    expect((await tagged()).map(({ tags }) => [tags['mooring-keep'], tags.external])).toEqual(
      Array(3).fill([undefined, 'true']),
    );
  });

  test.each([
    [
      'a change of type, which drops the class',
      {},
      BY_CLASS,
      {},
      { type: 'ClusterIP', loadBalancerClass: null },
    ],
    ['the removal of its annotations', EXTERNAL, {}, { type: null }, {}],
  ])('lets go on %s', async (_, annotations, spec, newAnnotations, newSpec) => {
    await start(LBC);
    await expectMade(all(await serve(annotations, spec)));
    await change(newAnnotations, newSpec);
    await eventually(async () => !(await find())!.metadata.finalizers, PATIENT);
    await expectMade();
    expect(hostnameOf(await find())).toBeUndefined();
  });

  test("leaves another cluster's resources alone, in a VPC of two zones that they share", async () => {
    const vpc = await lab.createVpc({ zones: 2 });
    const neighbour = await lab.createCluster('neighbour', { vpc });
    cluster = await lab.createCluster(CLUSTER, { vpc, nodes: 2 });
    await registerNodes(plane.api, cluster);
    const tags = { ...tagsFor('ManagedLBSecurityGroup'), 'elbv2.k8s.aws/cluster': neighbour.name };
    const theirs = await lab.createGroup(vpc, 'theirs', tags);
    await admit(neighbour.nodeGroup, theirs);
    names.set(cluster.nodeGroup, 'nodes');
    for (const line of await made()) given.add(line);
    await start(LBC);
    await expectMade(all(await serve({}, BY_CLASS)));
    const { targetGroups, interfaces } = await lab.inventory();
    expect(await targetsOf(targetGroups[0].id)).toHaveLength(2);
    expect(interfaces.filter(({ description }) => description.startsWith('ELB'))).toHaveLength(2);
    await remove();
    await expectMade();
    expect(await groupNamed('theirs')).toMatchObject({ id: theirs, tags });
  });

  test('has a Service of its class to itself', async () => {
    await start(CCM);
    await start(LBC);
    const service = await serve({ type: 'nlb' }, BY_CLASS);
    await expectMade(all(service));
    expect(service.metadata.finalizers).toEqual([LBC_FINALIZER]);
  });

  test('lifts deletion protection that was set outside Kubernetes', async () => {
    await start(LBC);
    await serve({}, BY_CLASS);
    await protect((await theBalancer()).id);
    await remove();
    await expectMade();
  });

  test('takes over from cloud-provider-aws, and neither deletes the first load balancer', async () => {
    await start(CCM);
    const service = await serve();
    await start(LBC);
    await change(EXTERNAL);
    await expectMade(classic(service), all(service));
    expect((await synced()).metadata.finalizers!.toSorted()).toEqual([LBC_FINALIZER, CLEANUP_FINALIZER]);
    await remove();
    await expectMade(classic(service));
  });

  describe('leaves', () => {
    test('the load balancer of an annotated Service that becomes ClusterIP', async () => {
      await start(LBC);
      const service = await serve({ type: 'nlb-ip' });
      const expected = [
        balancer(service),
        targetGroup(service, '808080ipTCPTCP10'),
        ...front(service),
        `group ${BACKEND}`,
      ];
      await expectMade(expected);
      await change({ 'additional-resource-tags': 'seen=true' }, { type: 'ClusterIP' });
      await eventually(async () => (await theBalancer()).tags.seen);
      await expectMade(expected);
      await remove();
      await expectMade();
    });

    test('all but the node rule if its finalizer is stripped, and a Service of that name adopts it', async () => {
      await start(LBC);
      const first = await serve({}, BY_CLASS);
      await removeWithoutFinalizers();
      await expectMade(own(first), `group ${BACKEND}`);
      expect(await bindings()).toHaveLength(1);

      expect(hostnameOf(await serve({}, BY_CLASS))).toBe(hostnameOf(first));
      await expectMade(all(first));
      await remove();
      await expectMade();
    });

    test('the Service terminating while its annotation asks for deletion protection', async () => {
      const controller = await start(LBC);
      const service = await serve({ attributes: 'deletion_protection.enabled=true' }, BY_CLASS);
      await beginDeletion();
      await eventually(() => controller.logs().includes('deletion_protection is enabled'));
      await expectMade(all(service));
      expect((await theBalancer()).isProtected).toBe(true);
      expect((await find())!.metadata.finalizers).toEqual([LBC_FINALIZER]);
    });

    test('the Service terminating while an endpoint service holds the load balancer', async () => {
      await start(LBC);
      const service = await serve({}, BY_CLASS);
      const { id } = await theBalancer();
      lab.setEndpointService(id, true);
      await beginDeletion();
      await refused('ResourceInUse');
      await expectMade(all(service));
      lab.setEndpointService(id, false);
      await gone();
      await expectMade();
    });

    test("the Service terminating while a rule that it does not know holds the load balancer's group", async () => {
      await start(LBC, { backendGroup: false });
      const service = await serve({}, BY_CLASS);
      await expectMade(own(service), rule('nodes', 'tcp 30080-30080', frontName(service), SHARED));
      await admit(cluster.nodeGroup, (await groupNamed(frontName(service))).id);
      lab.settings.lingerMs = 0;
      await beginDeletion();
      await refused('DependencyViolation');
      await expectMade(front(service), rule('nodes', 'tcp 22-22', frontName(service)));
      expect((await find())!.metadata.finalizers).toEqual([LBC_FINALIZER]);
    });

    test('the shared group if the last Service goes while it is down', async () => {
      const controller = await start(LBC);
      await serve({}, BY_CLASS);
      await controller.stop();
      await beginDeletion();
      await controller.start();
      await gone();
      await expectMade(`group ${BACKEND}`);
    });

    test('all that it made under another cluster name', async () => {
      const controller = await start(LBC);
      const service = await serve({}, BY_CLASS);
      await controller.restart({ clusterName: 'renamed' });
      await eventually(async () => hostnameOf(await find()) !== hostnameOf(service), PATIENT);
      await remove();
      await expectMade(own(service), `group ${BACKEND}`);
      expect(await bindings()).toEqual([]);
    });
  });
});
