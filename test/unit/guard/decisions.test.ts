import { expect, test } from 'vitest';
import { occm } from '../../../src/conventions/occm/index.js';
import { conclude, planSteps } from '../../../src/guard/conclusion.js';
import { gather } from '../../../src/guard/gather.js';
import { planRegistration } from '../../../src/guard/registration.js';
import { whileControllerBegins } from '../../../src/guard/pace.js';
import { observe } from '../../../src/guard/observation.js';
import { Nodes } from '../../../src/kube/node.js';
import { balancer } from '../ownership/project.js';
import { EPOCH, FINALIZER, KEEP, service, settings } from '../../support/builders.js';

const address = (changes = {}) => ({
  kind: 'floating IP',
  id: 'address',
  project: 'demo',
  name: '',
  description: 'Floating IP for Kubernetes external service shop/web from cluster prod',
  address: '192.0.2.1',
  tags: [],
  createdAt: EPOCH,
  ...changes,
});

/** One Service, whose record is carried from pass to pass. */
function guardOf(changes) {
  const subject = service({ finalizers: [FINALIZER], addresses: ['192.0.2.1'], ...changes });
  const common = { settings: settings(), now: EPOCH };
  const registration = { ...common, uid: subject.uid, service: subject, conventions: [occm] };
  let { record } = planRegistration({ ...registration, isTagTaken: () => false, newServiceTag: () => 'tag' })
    .effects[0];
  const cluster = {
    service: () => subject,
    final: () => undefined,
    record: () => record,
    find: () => [],
    objectsMentioning: () => [],
    nodes: () => new Nodes([]),
    watchingSince: () => 0,
    clockOffset: () => 0,
  };

  return (found, elapsed = 0) => {
    const circumstances = {
      ...common,
      record,
      cluster,
      convention: occm,
      clusterNames: { current: 'prod', former: [] },
      now: EPOCH + elapsed,
    };
    const judged = observe(circumstances, { scope: { project: 'demo', region: 'one' }, found });
    const steps = planSteps(judged);
    const { effects, outcome } = conclude(judged, { steps });
    const saves = [...steps, ...effects].filter(({ type }) => type === 'remember' || type === 'saveRecord');
    record = saves.at(-1)?.record ?? record;
    return {
      steps,
      saves,
      outcome,
      notices: effects.flatMap(({ notice }) => notice ?? []),
      status: record.status,
      target: { ...circumstances, record },
    };
  };
}

test('a resource is recorded in one pass and deleted only in the next', () => {
  const pass = guardOf({ terminating: true });
  expect(pass([address()]).steps.map(({ type }) => type)).toEqual(['remember']);
  expect(pass([address()]).steps.map(({ type }) => type)).toEqual(['delete']);
});

test("one write before the tags holds a live Service's proof and its state", () => {
  const group = {
    ...address({ kind: 'security group', id: 'group', address: undefined }),
    name: `lb-sg-${service().uid}-shop-web`,
    description: 'Security Group for shop/web Service LoadBalancer in cluster prod',
  };
  const { steps, saves, notices } = guardOf({})([group]);
  expect(steps.map(({ type }) => type)).toEqual(['remember', 'addTag', 'addTag']);
  expect(saves).toMatchObject([
    { record: { status: { reason: 'InUse', resources: [{ proof: 'NamedByUID' }] } } },
  ]);
  expect(notices).toMatchObject([{ reason: 'InUse' }]);
});

test.each([
  ['AddressDetached', {}, [address()]],
  [
    'DNSOnReleasedAddress',
    { 'external-dns.alpha.kubernetes.io/hostname': 'shop.example' },
    balancer({ address: '192.0.2.1', members: [] }),
  ],
])('a crash before the tags are on does not swallow the Event %s', (expected, annotations, found) => {
  const { saves, notices } = guardOf({ annotations })(found, 10_000);
  const { message } = notices.find(({ reason }) => reason === expected);
  expect(saves.map(({ record }) => record.status.message.includes(message))).toEqual([false, true]);
});

test.each([
  ['with nothing to show', {}, 0, 3000],
  ['with nothing to show, after a while', {}, 3000, undefined],
  ['by a clock that was set back', {}, -60_000, undefined],
  ['with an address', { addresses: ['192.0.2.1'] }, 0, undefined],
  ['with a hostname', { hostnames: ['lb.example'] }, 0, undefined],
  ['with a wish to keep', { annotations: { [KEEP]: 'true' } }, 0, undefined],
  ['with a pin', { loadBalancerIP: '192.0.2.1' }, 0, undefined],
  ['that is being deleted', { terminating: true }, 0, undefined],
])("the controller's head start on a new Service %s", (_, changes, age, left) => {
  const subject = service({ finalizers: [FINALIZER], addresses: [], ...changes });
  const [{ record }] = planRegistration({
    ...{ uid: subject.uid, service: subject, conventions: [occm], settings: settings(), now: EPOCH },
    ...{ isTagTaken: () => false, newServiceTag: () => 'tag' },
  }).effects;
  expect(whileControllerBegins(record, subject, EPOCH + age)?.after).toBe(left);
});

test('a delete that has no effect is tried less and less often, and announced once', () => {
  const pass = guardOf({ terminating: true });
  pass([address()]);
  expect(pass([address()])).toMatchObject({
    notices: [{ reason: 'DeletingResource' }],
    outcome: { isAdvancing: true },
  });
  const again = pass([address()], 5000);
  expect(again.notices).toEqual([]);
  expect(again.outcome).toEqual({ kind: 'waiting', after: 1000 });
  expect(pass([address()], 600_000).outcome).toMatchObject({ after: 30_000 });
});

test('a long hold is announced again before its Events expire, and no more than a few times an hour', () => {
  const pass = guardOf({ terminating: true });
  const minutes = Array.from({ length: 180 }, (_, minute) => minute).filter((minute) =>
    pass([address({ busy: 'PENDING' })], minute * 60_000).notices.some(({ message }) =>
      message.includes('is PENDING'),
    ),
  );
  expect(minutes).toEqual([0, 1, 5, 25, 55, 85, 115, 145, 175]);
});

test('an address that a live Service has kept and let loose is tagged, since the annotation may go', () => {
  const pass = guardOf({ annotations: { [KEEP]: 'true' } });
  expect(pass([address()]).steps).toContainEqual(
    expect.objectContaining({ type: 'addTag', tag: 'mooring-keep' }),
  );
});

test.each([
  ['unproven', []],
  ['owned', ['192.0.2.1']],
])('a loose address from just before the Service is %s if its status has shown %j', (verdict, addresses) => {
  const pass = guardOf({ addresses });
  expect(pass([address({ createdAt: EPOCH - 10_000 })]).status.resources).toMatchObject([{ verdict }]);
});

test("what only an admin's login for another project finds ties the record to no scope", () => {
  const { status } = guardOf({ addresses: ['192.0.2.1'] })([address({ project: 'another' })]);
  expect(status).toMatchObject({
    scope: undefined,
    matchedAddresses: [],
    resources: [{ verdict: 'foreign' }],
  });
});

test.each([
  ['project', { project: 'another', region: 'one' }],
  ['region', { project: 'demo', region: 'two' }],
])('a login for another %s confirms no absence', async (_, scope) => {
  const emptyCloud = { scope, search: async () => [], get: async () => undefined };
  const look = (recordedScope) => {
    const { record, ...target } = guardOf({})([address()]).target;
    return gather(emptyCloud, {
      ...target,
      record: { ...record, status: { ...record.status, scope: recordedScope } },
    });
  };
  expect(await look(scope)).toMatchObject({ scope, found: [] });
  expect(await look({ project: 'demo', region: 'one' })).toEqual({
    unreadable: expect.stringContaining('the record is for project demo in one'),
  });
});

test('--max-hold also ends the hold under an inert record', () => {
  const plan = (now) =>
    planRegistration({
      service: service({ terminating: true, deletionStartedAt: EPOCH, finalizers: [FINALIZER] }),
      stored: { uid: 'any', inert: 'it is from a newer version' },
      settings: settings({ maxHold: 1000 }),
      now,
    });
  expect(plan(EPOCH + 999)).toMatchObject({ wakeAt: EPOCH + 1000, effects: [{ type: 'setCondition' }, {}] });
  expect(plan(EPOCH + 1000).effects[0]).toMatchObject({ change: { finalizers: [] } });
});

test.each([
  [-30_000, 'owned ControllerMarks'],
  [30_000, 'owned ControllerMarks'],
  [-30_001, 'unproven OutsideLifetime'],
  [30_001, 'unproven OutsideLifetime'],
  [undefined, 'unproven NoCreationTime'],
])('an address in the status that was made %s ms into a new Service is %s', (after, expected) => {
  const [{ verdict, reason }] = guardOf({})([address({ createdAt: after && EPOCH + after })]).status
    .resources;
  expect(`${verdict} ${reason}`).toBe(expected);
});

test('a loose address with the right marks that the status never showed is unproven, whatever the cluster name', () => {
  const { status } = guardOf({ addresses: [] })([address()]);
  expect(status.resources).toMatchObject([{ verdict: 'unproven', reason: 'AmbiguousClusterName' }]);
  expect(status.message).toContain('Mooring will not delete floating IP 192.0.2.1: other clusters may share');
});
