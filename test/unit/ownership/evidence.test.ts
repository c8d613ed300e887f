import { expect, test } from 'vitest';
import { chK8sLbaas } from '../../../src/conventions/ch-k8s-lbaas.js';
import { occm } from '../../../src/conventions/occm/index.js';
import { tagWrites } from '../../../src/guard/tagging.js';
import {
  ADDRESS,
  balancer,
  changed,
  group,
  guardOf,
  MADE_AT,
  NODE_PORT,
  OURS,
  resource,
  sweep,
  WEB,
} from './project.js';

const AS_MADE = [...balancer(), group(), NODE_PORT];

test('what the controller made, and nobody has touched, is owned for both commands', () => {
  const guard = guardOf();
  guard.pass(AS_MADE);
  const owned = { aa: 'owned', 'address-aa': 'owned', group: 'owned' };
  expect(guard.afterDeletion(AS_MADE).verdicts).toMatchObject(owned);
  expect(sweep(AS_MADE)).toMatchObject(owned);
});

test.each([
  ['load balancer', 'aa'],
  ['floating IP', 'address-aa'],
  ['security group', 'group'],
])('words appended to the description of a %s spare it, though no guard saw it before', (kind, id) => {
  const { description } = AS_MADE.find((each) => each.kind === kind);
  const noted = changed(AS_MADE, kind, { description: `${description} - DO NOT DELETE` });
  expect(guardOf().afterDeletion(noted).verdicts[id]).toBe('borrowed');
  expect(sweep(noted)[id]).toBe('borrowed');
  for (const edited of [`${description}\nkeep`, description.replace(/ (from|in) cluster.*/, ' - keep')])
    expect(sweep(changed(AS_MADE, kind, { description: edited }))[id]).toBe('borrowed');
  expect(sweep(changed(AS_MADE, kind, { description: `${description}-keep` }))[id]).toBe('planned');
});

test('a load balancer whose name has been added to keeps its listener', () => {
  const renamed = changed(AS_MADE, 'load balancer', { name: 'kube_service_prod_shop_web-keep' });
  const guard = guardOf();
  guard.pass(AS_MADE);
  expect(guard.afterDeletion(renamed).verdicts).toMatchObject({ aa: 'borrowed', 'listener-aa': 'borrowed' });
  expect(sweep(renamed)).toEqual({ aa: 'borrowed', 'address-aa': 'borrowed', group: 'owned' });
});

test("a rule for ICMP, as old releases made, does not excuse a current group's other rules", () => {
  const ingressRules = [
    { protocol: 'tcp', ports: [30001, 30001], description: '' },
    { protocol: 'icmp', ports: [3, 4], description: '' },
  ];
  expect(sweep([group({ ingressRules })]).group).toBe('borrowed');
});

test.each([
  [
    'that another Service leaked',
    {
      description: 'Floating IP for Kubernetes external service old/shop from cluster prod',
      tags: [...OURS, 'mooring-svc-bbbbbbbbbbbbbbbbbbbb'],
    },
  ],
  ['of their own', { description: 'mine' }],
  [
    'that another Service kept',
    {
      description: 'Floating IP for Kubernetes external service old/shop from cluster prod',
      tags: ['mooring-keep'],
    },
  ],
])('an internal load balancer stays if someone attaches an address %s', (_, changes) => {
  const internal = [...balancer({ address: '' }), NODE_PORT];
  const attached = resource('floating IP', 'theirs', {
    address: '198.18.7.7',
    parent: 'port-aa',
    ...changes,
  });
  const guard = guardOf({ addresses: ['10.0.9.9'] });
  guard.pass(internal);
  expect(guard.afterDeletion([...internal, attached]).verdicts.aa).toBe('borrowed');
  expect([sweep(internal).aa, sweep([...internal, attached]).aa]).toEqual(['owned', 'planned']);
});

test('a new record goes by the tag that a lost one left, until a person removes it', () => {
  const taken = [...balancer({ tags: [...OURS, 'mooring-taken'] }), NODE_PORT];
  const guard = guardOf();
  for (const { verdicts, steps } of [guard.pass(taken), guard.pass(taken), guard.afterDeletion(taken)]) {
    expect(verdicts).toMatchObject({ aa: 'borrowed', 'address-aa': 'borrowed' });
    expect(steps).not.toContainEqual(expect.objectContaining({ type: 'removeTag', tag: 'mooring-taken' }));
  }
  expect(guard.pass(AS_MADE).verdicts).toMatchObject({ aa: 'owned', 'address-aa': 'owned' });
});

test("a live namesake's record does not shield an earlier leak from a plan", () => {
  const served = '198.18.0.2';
  const project = [
    ...balancer({ createdAt: MADE_AT - 1e7 }),
    ...balancer({ id: 'bb', owner: 'other', address: served, vip: '10.0.9.8' }),
    NODE_PORT,
  ];
  const guard = guardOf({ addresses: [served], wishes: { references: ['bb'] } });
  guard.pass(project);
  const cluster = { services: [{ ...WEB, addresses: [served] }], records: [guard.record] };
  expect(sweep(project, cluster)).toMatchObject({ aa: 'planned', 'address-aa': 'planned', bb: 'shared' });
});

test("a load balancer's port is no finding of its own under a second convention", () => {
  const pool = chK8sLbaas({ exclusiveSubnets: [], poolCleanupPeriod: 1 });
  expect(sweep(AS_MADE, { conventions: [pool, occm] })).toEqual(sweep(AS_MADE));
});

test("another project's address gets no tag, though its Service asks to keep it", () => {
  const foreign = changed(AS_MADE, 'floating IP', { project: 'another', tags: [] });
  const { observation, verdicts } = guardOf({ wishes: { keepAddress: true } }).afterDeletion(foreign);
  expect(verdicts['address-aa']).toBe('kept');
  expect(tagWrites(observation).map(({ resource }) => resource.id)).not.toContain('address-aa');
});

test.each([
  ['enforce', true],
  ['audit', false],
])('in %s mode, a pinned address that was never tagged awaits a tag: %s', (mode, awaits) => {
  const guard = guardOf({ mode, wishes: { pinnedAddresses: [ADDRESS] } });
  const { observation } = guard.afterDeletion([...balancer({ tags: [] }), NODE_PORT]);
  expect(tagWrites(observation).some(({ tag }) => tag === 'mooring-pinned')).toBe(awaits);
});
