import { describe, expect, test } from 'vitest';
import { gce } from '../../../src/conventions/gce/index.js';
import {
  balancer,
  changed,
  group,
  guardOf,
  LATER,
  MADE_AT,
  member,
  node,
  NODE_PORT,
  resource,
  serverPort,
  sweep,
  WEB,
} from './project.js';

const OURS = [...balancer(), NODE_PORT];
const GREENS_PORT = serverPort('green-1', '10.0.0.50');
const TAKEN_OVER = [
  ...balancer({ members: [member('10.0.0.50', 'home', { createdAt: LATER })] }),
  GREENS_PORT,
];

test("a takeover is remembered through an outage, and when neither cluster's servers can be seen", () => {
  const guard = guardOf();
  guard.pass(OURS);
  expect(guard.pass([...TAKEN_OVER, NODE_PORT]).verdicts.aa).toBe('foreign');
  guard.pass(undefined);
  const unseen = TAKEN_OVER.filter((each) => each !== GREENS_PORT);
  expect(guard.afterDeletion(unseen, []).verdicts).toMatchObject({
    aa: 'foreign',
    'listener-aa': 'foreign',
    'address-aa': 'foreign',
  });
});

test('a takeover is forgotten once the members are our Nodes again', () => {
  const guard = guardOf();
  for (const project of [OURS, [...TAKEN_OVER, NODE_PORT]]) guard.pass(project);
  expect(guard.pass(OURS).verdicts).toMatchObject({ aa: 'owned', 'address-aa': 'owned' });
});

test("a listener whose pool is deleted still goes, though only a sharer's members are left", () => {
  const sharers = balancer({ id: 'bb', owner: 'api', members: [member('10.0.0.50')] })
    .filter(({ kind }) => kind === 'listener' || kind === 'pool')
    .map((each) => ({ ...each, parent: 'aa' }));
  const guard = guardOf();
  guard.pass([...OURS, ...sharers, GREENS_PORT]);
  const withoutPool = changed(OURS, 'listener', { uses: [] }).filter(({ kind }) => kind !== 'pool');
  const { verdicts } = guard.afterDeletion([...withoutPool, ...sharers, GREENS_PORT]);
  expect(verdicts).toMatchObject({ 'listener-aa': 'owned', aa: 'foreign', 'address-aa': 'foreign' });
});

describe('with no Node left', () => {
  test('live members spare a load balancer, unless it was made with them', () => {
    expect(sweep(TAKEN_OVER, { nodes: [] }).aa).toBe('foreign');
    expect(sweep(OURS, { nodes: [] }).aa).toBe('owned');
  });

  test("a group on a server's port stays", () => {
    const project = [group(), serverPort('database', '10.0.0.7', 'home', { uses: ['group'] })];
    expect(sweep(project, { nodes: [] }).group).toBe('foreign');
    expect(sweep([group()], { nodes: [] }).group).toBe('owned');
  });
});

test('a member added by hand is noticed when only control-plane Nodes remain', () => {
  const members = [member('192.0.2.9', 'home', { name: '', port: 80, createdAt: LATER })];
  const nodes = [node('node-1', '10.0.0.1', { isExcluded: true })];
  expect(sweep([...balancer({ members }), NODE_PORT], { nodes }).aa).toBe('foreign');
});

test('the last workers are former Nodes once only the control plane remains', () => {
  const nodes = [node('node-1', '10.0.0.1', { isExcluded: true })];
  expect(sweep([...balancer({ members: [member('10.0.0.2')] }), NODE_PORT], { nodes }).aa).toBe('owned');
});

test.each([
  ['beside the workers', [member('10.0.0.1')], 'borrowed'],
  ['in place of them', [], 'foreign'],
])('a control-plane Node that a person made a member %s spares the load balancer', (_, workers, verdict) => {
  const members = [...workers, member('10.0.0.9', 'home', { name: '', port: 6443 })];
  const nodes = [node('node-1', '10.0.0.1'), node('control', '10.0.0.9', { isExcluded: true })];
  const project = [...balancer({ members }), NODE_PORT, serverPort('control', '10.0.0.9')];
  expect(sweep(project, { nodes }).aa).toBe(verdict);
});

test('a worker added again by hand, on another port, spares the load balancer', () => {
  const members = [member('10.0.0.1'), member('10.0.0.1', 'home', { port: 8080 })];
  expect(sweep([...balancer({ members }), NODE_PORT]).aa).toBe('borrowed');
});

test("one pool that is pointed elsewhere spares the Service's other listener too", () => {
  const second = balancer({ id: 'bb', members: [member('10.0.0.50')] })
    .filter(({ kind }) => kind === 'listener' || kind === 'pool')
    .map((each) => ({ ...each, parent: 'aa' }));
  const guard = guardOf();
  guard.pass(OURS);
  expect(guard.afterDeletion([...OURS, ...second, GREENS_PORT]).verdicts['listener-aa']).toBe('borrowed');
});

test("without providerIDs, an address that two networks have does not tie a sibling's load balancer", () => {
  const siblings = balancer({ tags: [], subnet: 'away', members: [member('10.0.0.1', 'away')] });
  const project = [...siblings, serverPort('green-1', '10.0.0.1', 'away'), NODE_PORT];
  const nodes = [node(undefined, '10.0.0.1')];
  expect(sweep(project, { nodes })).toEqual({ aa: 'planned', 'address-aa': 'planned' });
  const { verdicts } = guardOf({ addresses: [] }).afterDeletion(project, nodes);
  expect(verdicts).toMatchObject({ aa: 'unproven', 'address-aa': 'unproven' });
});

test("a routed load balancer on the user's port is still ours once its address is gone", () => {
  const routed = (changes) => {
    const made = balancer({ subnet: 'front', members: [member('10.0.0.1', 'front')], ...changes });
    return [...changed(made, 'port', { name: 'mine', parent: undefined, tags: [] }), NODE_PORT];
  };
  const guard = guardOf();
  guard.pass(routed());
  expect(guard.afterDeletion(routed({ address: '' })).verdicts.aa).toBe('owned');
});

test.each([
  ['a Node', ['workers-a'], 'owned'],
  ['a Node and a former one', ['workers-a', 'workers-b'], 'owned'],
  ['only a former Node', ['workers-b'], 'owned'],
  ["a Node and someone's own machine", ['workers-a', 'database-1'], 'borrowed'],
  ['a Node and a machine that is named much like it', ['workers-a', 'workers-db'], 'borrowed'],
  ["only another cluster's instance, though it predates the Nodes", ['green-b'], 'foreign'],
])('a target pool that holds %j', (_, servers, verdict) => {
  const convention = gce({ region: 'one', project: 'demo', networkProject: 'demo' });
  const name = `a${WEB.uid.replaceAll('-', '')}`.slice(0, 32);
  const pool = (instances) =>
    resource('target pool', `one/${name}@1`, {
      ...{ name, tags: undefined, description: '{"kubernetes.io/service-name":"shop/web"}' },
      backends: instances.map((server) => ({ server, createdAt: MADE_AT })),
    });
  const nodes = [node('workers-a', '10.0.0.1', { createdAt: LATER })];
  const guard = guardOf({ convention });
  guard.pass([pool(['workers-a'])], nodes);
  expect(Object.values(guard.afterDeletion([pool(servers)], nodes).verdicts)).toEqual([verdict]);
});
