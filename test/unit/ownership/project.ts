/** Builds a small OpenStack project by hand, and asks the guard and the sweep what they make of it. */
import { occm } from '../../../src/conventions/occm/index.js';
import { observe } from '../../../src/guard/observation.js';
import { nextSteps } from '../../../src/guard/steps.js';
import { Nodes } from '../../../src/kube/node.js';
import { examine } from '../../../src/sweep/examine.js';
import { indexView } from '../../../src/sweep/view.js';
import { CLUSTER_ID, EPOCH, service, settings } from '../../support/builders.js';

export const OURS = [`mooring-cluster-${CLUSTER_ID}`];
export const ADDRESS = '198.18.0.1';
export const MADE_AT = EPOCH + 5000;
export const LATER = EPOCH + 500_000;
export const WEB = service({ addresses: [ADDRESS] });

const iso = (time) => new Date(time).toISOString();

export const resource = (kind, id, changes = {}) => ({
  ...{ kind, id, project: 'demo', name: '', description: '', tags: [], createdAt: MADE_AT },
  ...changes,
});

export const node = (server, address, changes = {}) => ({
  ...{ uid: address, resourceVersion: '1', createdAt: EPOCH - 1e6, isExcluded: false },
  ...{ server, addresses: [address], ...changes },
});

export const serverPort = (server, address, subnet = 'home', changes = {}) =>
  resource('port', `port-of-${server}`, { address, subnets: [subnet], parent: server, ...changes });

export const member = (address, subnet = 'home', changes = {}) => ({
  ...{ address, subnet, name: 'node', port: 30001, createdAt: MADE_AT },
  ...changes,
});

export const NODES = [node('node-1', '10.0.0.1')];
export const NODE_PORT = serverPort('node-1', '10.0.0.1');

/** A load balancer as the controller makes it, with its port, listener, pool and address. */
export function balancer({
  id = 'aa',
  owner = 'web',
  members = [member('10.0.0.1')],
  subnet = 'home',
  tags = OURS,
  address = ADDRESS,
  vip = '10.0.9.9',
  createdAt = MADE_AT,
} = {}) {
  const name = `kube_service_prod_shop_${owner}`;
  const description = `Kubernetes external service shop/${owner} from cluster prod`;
  const [port, pool] = [`port-${id}`, `pool-${id}`];
  const onSubnet = { address: vip, subnets: [subnet] };
  const parts = [
    resource('load balancer', id, { name, description, tags: [name], uses: [port], ...onSubnet }),
    resource('port', port, { name: `octavia-lb-${id}`, parent: `lb-${id}`, tags, ...onSubnet }),
    resource('listener', `listener-${id}`, { name: `listener_0_${name}`, parent: id, uses: [pool] }),
    resource('pool', pool, {
      ...{ name: `pool_0_${name}`, parent: id },
      ...{ members: members.map((each) => each.address), backends: members },
    }),
    resource('floating IP', `address-${id}`, {
      ...{ address, parent: port, tags },
      description: `Floating IP for ${description}`,
    }),
  ];
  return parts.slice(0, address ? 5 : 4).map((part) => ({ ...part, createdAt }));
}

export const group = (changes = {}) =>
  resource('security group', 'group', {
    name: `lb-sg-${WEB.uid}-shop-web`,
    description: 'Security Group for shop/web Service LoadBalancer in cluster prod',
    tags: OURS,
    ...changes,
  });

export const changed = (resources, kind, changes) =>
  resources.map((each) => (each.kind === kind ? { ...each, ...changes } : each));

/** The guard of shop/web, whose record is carried from pass to pass. */
export function guardOf({ addresses = [ADDRESS], wishes = {}, convention = occm, mode = 'enforce' } = {}) {
  const record = {
    uid: WEB.uid,
    resourceVersion: '1',
    spec: {
      ...{ formatVersion: 1, clusterID: CLUSTER_ID, convention: convention.name, addresses },
      fipTag: 'mooring-svc-aaaaaaaaaaaaaaaaaaaa',
      service: { namespace: 'shop', name: 'web', createdAt: iso(EPOCH) },
      wishes: { keepAddress: false, pinnedAddresses: [], references: [], ...wishes },
    },
    status: {
      ...{ phase: 'Active', since: iso(EPOCH), reason: 'Unchecked', message: '' },
      ...{ clusterNames: [], matchedAddresses: [], sharers: [], resources: [] },
    },
  };

  /** Without `found`, the cloud cannot be read. */
  function pass(found, nodes = NODES) {
    const services = record.spec.teardown ? [] : [{ ...WEB, addresses }];
    const cluster = {
      ...indexView({ services, records: [record], objects: new Map() }),
      ...{ nodes: () => new Nodes(nodes), watchingSince: () => 0, clockOffset: () => 0 },
    };
    const input = {
      ...{ record: { ...record }, cluster, convention, now: EPOCH + 2e6 },
      clusterNames: { current: 'prod', former: [] },
      settings: settings({ mode, controllerGrace: 0 }),
    };
    const read = found ? { scope: { project: 'demo', region: 'one' }, found } : { unreadable: 'it is down' };
    const observation = observe(input, read);
    record.status = observation.learned;
    return { observation, steps: nextSteps(observation), verdicts: verdictsOf(observation.findings) };
  }

  function afterDeletion(found, nodes = NODES) {
    record.spec.teardown = { startedAt: iso(EPOCH + 1e6), cause: 'Deleted', finalStateSeen: true };
    return pass(found, nodes);
  }
  return { record, pass, afterDeletion };
}

export function examined(
  resources,
  { nodes = NODES, services = [], records = [], conventions = [occm], omitsInUse = false } = {},
) {
  return examine({
    omitsInUse,
    ...{ clusterId: CLUSTER_ID, project: 'demo', isClusterGone: false, conventions, resources },
    clusterNames: { current: 'prod', former: [] },
    view: { services, records, nodes: new Nodes(nodes), objects: new Map(), problems: [] },
  });
}

export const sweep = (resources, cluster = {}) => verdictsOf(examined(resources, cluster));

/** By ID. What is owned and needs a plan reads `planned`. */
const verdictsOf = (findings) =>
  Object.fromEntries(
    findings.map(({ resource, verdict, needsPlan }) => [
      resource.id,
      verdict === 'owned' && needsPlan ? 'planned' : verdict,
    ]),
  );
