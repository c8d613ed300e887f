/**
 * What the real controllers made for four Services, and what the guard and the sweep make of it.
 * The names were copied from a run of both beside moto, so no hash here comes from Mooring's own code.
 */
import {
  ClassicRow,
  LoadBalancerRow,
  RuleRow,
  SecurityGroupRow,
  TargetGroupRow,
} from '../../../../src/clouds/aws/rows.js';
import { labelled } from '../../../../src/clouds/aws/tags.js';
import { aws } from '../../../../src/conventions/aws/index.js';
import { gather } from '../../../../src/guard/gather.js';
import { observe } from '../../../../src/guard/observation.js';
import { snapshotOf } from '../../../../src/guard/snapshot.js';
import { nextSteps } from '../../../../src/guard/steps.js';
import { Nodes } from '../../../../src/kube/node.js';
import { examine } from '../../../../src/sweep/examine.js';
import { indexView } from '../../../../src/sweep/view.js';
import { CLUSTER_ID, EPOCH, service, settings } from '../../../support/builders.js';
import { node } from '../../ownership/project.js';

export const CLUSTER = 'prod-eu.1';
const namespace = 'my-long-namespace';
export const NODES = new Nodes([node('i-node', '10.0.0.4')]);
export const SCOPE = { project: '111111111111', region: 'us-east-2' };
const MANAGED = '[k8s] Managed SecurityGroup for LoadBalancer';
export const NODE_RULE = 'elbv2.k8s.aws/targetGroupBinding=shared';
export const CLUSTER_TAG = { [`kubernetes.io/cluster/${CLUSTER}`]: 'owned' };
export const ON_NODES = [{ server: 'i-node', exists: true }];

const whole = (row, labels, more = {}) => ({ ...row, project: SCOPE.project, ...labelled(labels), ...more });
const dated = (name) => ({
  LoadBalancerName: name,
  DNSName: `${name}.elb.us-east-2.amazonaws.com`,
  CreatedTime: new Date(EPOCH + 5000),
});

export const balancer = (id, name, labels, SecurityGroups: string[] = [], Type = 'network') =>
  whole(
    LoadBalancerRow.parse({ ...dated(name), LoadBalancerArn: id, Type, VpcId: 'vpc', SecurityGroups }),
    labels,
    { isProtected: false },
  );

export const targetGroup = (id, name, labels, parent, Port, [protocol, interval] = ['TCP', 10]) =>
  whole(
    TargetGroupRow.parse({
      ...{
        TargetGroupArn: id,
        TargetGroupName: name,
        LoadBalancerArns: parent ? [parent] : [],
        Port,
        Protocol: 'TCP',
      },
      ...{ HealthCheckProtocol: protocol, HealthCheckIntervalSeconds: interval },
    }),
    labels,
    { backends: ON_NODES },
  );

export const group = (GroupId, GroupName, Description, labels) =>
  whole(
    SecurityGroupRow.parse({
      GroupId,
      GroupName,
      Description,
      Tags: Object.entries(labels).map(([Key, Value]) => ({ Key, Value })),
    }),
    labels,
  );

/** On the nodes' group, from a group or else from anywhere. */
export const rule = (id, Description, { from = '', port = -1, protocol = port < 0 ? '-1' : 'tcp' } = {}) =>
  whole(
    RuleRow.parse({
      ...{
        SecurityGroupRuleId: id,
        GroupId: 'sg-nodes',
        IsEgress: false,
        Description,
        IpProtocol: protocol,
        FromPort: port,
        ToPort: port,
      },
      ...(from ? { ReferencedGroupInfo: { GroupId: from } } : { CidrIpv4: '0.0.0.0/0' }),
    }),
    {},
    { host: { labels: CLUSTER_TAG, servers: ['i-node'] } },
  );

export const stackOf = (name, resource) => ({
  'elbv2.k8s.aws/cluster': CLUSTER,
  'service.k8s.aws/stack': `${namespace}/${name}`,
  'service.k8s.aws/resource': resource,
});
export const providerTagsOf = (name) => ({
  ...CLUSTER_TAG,
  'kubernetes.io/service-name': `${namespace}/${name}`,
});

const made = (name, uid, resources) => ({
  service: service({ namespace, name, uid, addresses: [resources[0].address] }),
  resources,
});

const L = { classic: 'a86b9b8f679d54443b445f10e92bc926', network: 'ad383d13339bb40e3b0dbd668efa4109' };

export const CLASSIC = made('web-frontend-1', '86b9b8f6-79d5-4443-b445-f10e92bc9260', [
  whole(ClassicRow.parse({ ...dated(L.classic), SecurityGroups: ['sg'] }), providerTagsOf('web-frontend-1'), {
    id: 'lb',
    backends: ON_NODES,
  }),
  group(
    'sg',
    `k8s-elb-${L.classic}`,
    `Security group for Kubernetes ELB ${L.classic} (${namespace}/web-frontend-1)`,
    CLUSTER_TAG,
  ),
  rule('rule', '', { from: 'sg' }),
]);

export const PROVIDERS_NLB = made('managed', 'd383d133-39bb-40e3-b0db-d668efa41093', [
  balancer('lb', L.network, providerTagsOf('managed'), ['sg']),
  targetGroup('tg', 'k8s-mylongna-managed-7a3a7967c4', providerTagsOf('managed'), 'lb', 53764, ['TCP', 30]),
  group('sg', 'k8s-mylongna-managed-16313770dd', MANAGED, CLUSTER_TAG),
  rule('rule', `kubernetes.io/rule/nlb/client=${L.network}`, { port: 53764 }),
]);

export const CONTROLLERS_NLB = made('web-frontend-1', '8216781e-c2a2-48f3-91e9-1d7e95d2e6ab', [
  balancer('lb', 'k8s-mylongna-webfront-a977e10e51', stackOf('web-frontend-1', 'LoadBalancer'), ['sg']),
  targetGroup(
    'tg',
    'k8s-mylongna-webfront-53ed9fa427',
    stackOf('web-frontend-1', `${namespace}/web-frontend-1:80`),
    'lb',
    38732,
  ),
  group(
    'sg',
    'k8s-mylongna-webfront-2031cb6217',
    MANAGED,
    stackOf('web-frontend-1', 'ManagedLBSecurityGroup'),
  ),
  rule('rule', NODE_RULE, { from: 'sg', port: 38732 }),
]);

export const NAMED_NLB = made('local', '68af161b-4d14-4a81-85b9-a250a637dfda', [
  balancer('lb', 'chosen', stackOf('local', 'LoadBalancer'), ['sg']),
  targetGroup('tg', 'k8s-mylongna-local-c1f6e08e61', stackOf('local', `${namespace}/local:80`), 'lb', 62633, [
    'HTTP',
    10,
  ]),
  group('sg', 'k8s-mylongna-local-81693e0b4a', MANAGED, stackOf('local', 'ManagedLBSecurityGroup')),
]);

export const BACKEND_GROUP = group(
  'backend',
  'k8s-traffic-prodeu1-b85658f2a4',
  '[k8s] Shared Backend SecurityGroup for LoadBalancer',
  {
    'elbv2.k8s.aws/cluster': CLUSTER,
    'elbv2.k8s.aws/resource': 'backend-sg',
  },
);

export const changed = (resources, id, changes) =>
  resources.map((each) => (each.id === id ? { ...each, ...changes } : each));

export const tagged = (resources, ids: string[], labels) =>
  resources.map((each) =>
    ids.includes(each.id) ? { ...each, ...labelled({ ...each.labels, ...labels }) } : each,
  );

export const without = (resources, ...ids: string[]) =>
  resources
    .filter(({ id }) => !ids.includes(id))
    .map((each) => (ids.includes(each.parent) ? { ...each, parent: undefined } : each));

/** One Service's guard. Each look goes by the convention's own searches, and the record is carried from one to the next. */
export function guardOf(
  subject,
  {
    wishes = {},
    others = [] as object[],
    records = [] as object[],
    isEnding = false,
    former = [] as string[],
    current = CLUSTER,
  } = {},
) {
  const at = new Date(EPOCH).toISOString();
  const record = {
    uid: subject.uid,
    resourceVersion: '1',
    spec: {
      ...{ formatVersion: 1, clusterID: CLUSTER_ID, convention: 'aws', addresses: subject.addresses },
      ...{
        fipTag: 'mooring-svc-aaaaaaaaaaaaaaaaaaaa',
        service: { namespace, name: subject.name, createdAt: at },
      },
      wishes: { keepAddress: false, pinnedAddresses: [], references: [], ...wishes },
    },
    status: {
      phase: 'Active',
      since: at,
      reason: '',
      message: '',
      clusterNames: [],
      matchedAddresses: [],
      sharers: [],
      resources: [],
    },
  };

  async function look(resources, nodes = NODES) {
    const services = [...(record.spec.teardown ? [] : [subject]), ...others];
    const cluster = {
      ...indexView({ services, records: [record, ...records], objects: new Map() }),
      nodes: () => nodes,
      watchingSince: () => 0,
      clockOffset: () => 0,
    };
    const target = {
      record: { ...record },
      cluster,
      convention: aws,
      clusterNames: { current, former, isEnding },
    };
    const session = { scope: SCOPE, clockOffset: () => 0, withBackends: async (resource) => resource };
    const read = await gather(snapshotOf(session, resources), target);
    const observation = observe(
      { ...target, settings: settings({ controllerGrace: 0 }), now: EPOCH + 2e6 },
      read,
    );
    record.status = observation.learned;
    return observation;
  }

  async function afterDeletion(resources, nodes = NODES) {
    record.spec.teardown = { startedAt: at, cause: 'Deleted', finalStateSeen: true };
    await look(resources, nodes);
    const observation = await look(resources, nodes);
    const next = nextSteps(observation).find(({ type }) => type === 'delete')?.finding.resource.id;
    return { observation, verdicts: verdictsOf(observation.findings), next };
  }
  return { record, look, afterDeletion };
}

export function sweep(resources, services: object[] = []) {
  const findings = examine({
    ...{ clusterId: CLUSTER_ID, project: SCOPE.project, isClusterGone: false, conventions: [aws], resources },
    clusterNames: { current: CLUSTER, former: [] },
    view: { services, records: [], nodes: NODES, objects: new Map(), problems: [] },
  });
  return verdictsOf(findings);
}

/** By ID. What is owned and needs a plan reads `planned`. */
const verdictsOf = (findings) =>
  Object.fromEntries(
    findings.map(({ resource, verdict, needsPlan }) => [
      resource.id,
      verdict === 'owned' && needsPlan ? 'planned' : verdict,
    ]),
  );
