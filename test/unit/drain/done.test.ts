/** When a drain may say that nothing of the cluster's remains. */
import { expect, test } from 'vitest';
import { occm } from '../../../src/conventions/occm/index.js';
import { nameMatch, projectMatch } from '../../../src/drain/identity.js';
import { exceeds, releases } from '../../../src/drain/steps.js';
import { planReport, resultReport } from '../../../src/drain/tally.js';
import { CONTROLLER_FINALIZER, EPOCH, FINALIZER, settings } from '../../support/builders.js';
import { changed, member, node, serverPort } from '../ownership/project.js';
import { made, outcomes, served, surveyOf } from './cluster.js';

const PENDING = { addresses: [], annotations: {} };
const STRANGER = serverPort('their-node', '10.0.0.7');

const options = {
  ...{ about: {}, settings: settings(), conventions: [occm], onProgress: () => undefined },
  ...{ provider: { blocks: () => undefined }, clock: { now: () => EPOCH } },
  cloud: { connect: async () => ({ get: async () => undefined }) },
};
const resultAfter = (last) => resultReport({ planned: last, last, whyNotFrozen: undefined }, options);
const factsOf = (survey, changes = {}) => ({ ...survey, names: ['prod'], nodeScopes: [], ...changes });

/** A terminating Service, of which the guard has found nothing left. */
function cleared(resources, changes = {}) {
  const finalizers = [FINALIZER, CONTROLLER_FINALIZER, 'example.com/other'];
  const survey = surveyOf([served('web', { terminating: true, finalizers, ...changes })], resources);
  for (const { record } of survey.observations) record.status.phase = 'Settling';
  return survey;
}

test("a Service that only another's finalizer holds does not count, once its own are confirmed gone", async () => {
  expect((await resultAfter(cleared([], PENDING))).result).toBe('clean');
});

test('one that Mooring cannot judge counts until it is gone', async () => {
  const metal = served('metal', { terminating: true, loadBalancerClass: 'example.com/metal' });
  const survey = surveyOf([metal], []);
  expect(planReport(survey, options).result).toBe('remains');
  expect(await resultAfter(survey)).toMatchObject({ result: 'remains', services: [{ outcome: 'left' }] });
});

test('time that runs out in a teardown is never a success, since the controller may still be at work', async () => {
  const report = await resultAfter(surveyOf([served('web', { terminating: true, ...PENDING })], []));
  expect(report).toMatchObject({ result: 'unknown', problems: [expect.stringContaining('time ran out')] });
});

test("an earlier leak that serves this cluster's Nodes remains, whatever cluster ID it is tagged with", () => {
  const tags = ['mooring-cluster-33333333-3333-4333-8333-333333333333'];
  expect(outcomes(surveyOf([], made({ tags })))).toMatchObject({ aa: 'remains' });
  const theirs = [...made({ tags, members: [member('10.0.0.7')] }), STRANGER];
  expect(outcomes(surveyOf([], theirs))).toEqual({});
});

test("a listener that leaked earlier on a person's load balancer remains", () => {
  const resources = changed(made({ address: '' }), 'load balancer', { name: 'front door', description: '' });
  expect(outcomes(surveyOf([], resources))).toEqual({ aa: 'stays', 'listener-aa': 'remains' });
});

test.each([
  ["a Service's address", [served()], made(), [], 'confirmed'],
  ["a Node's server", [], [], undefined, 'confirmed'],
  ['no address of any Service', [served()], [], undefined, 'doubtful'],
  ['no server of any Node', [], [], [node('elsewhere', '10.0.0.1')], 'doubtful'],
  ['no Node to look for', [], [], [], 'doubtful'],
  [
    'only a Service that has no address yet',
    [served('web', PENDING)],
    [],
    [node(undefined, '10.0.0.1')],
    'doubtful',
  ],
])('a project with %s', (_, services, resources, nodes, expected) => {
  expect(projectMatch(factsOf(surveyOf(services, resources, { nodes }))).is).toBe(expected);
});

test("an earlier run and the Nodes' region outweigh any other sign", () => {
  const survey = surveyOf([served()], made());
  const scope = { project: 'demo', region: 'two' };
  expect(projectMatch(factsOf(survey, { earlier: { scope } })).is).toBe('wrong');
  expect(projectMatch(factsOf(survey, { nodeScopes: [scope] })).is).toBe('wrong');
});

test.each([
  ['its Services are served under it', [served()], made(), 'prod', 'confirmed'],
  ['its Services are served under another', [served()], made(), 'staging', 'wrong'],
  ['its leaks bear another', [], made(), 'staging', 'doubtful'],
  ["it is a neighbour's", [], [...made({ members: [member('10.0.0.7')] }), STRANGER], 'prod', 'doubtful'],
  ['nothing bears any', [], [], 'prod', 'moot'],
])("the cluster's name, if %s", (_, services, resources, name, expected) => {
  expect(nameMatch(factsOf(surveyOf(services, resources), { names: [name] })).is).toBe(expected);
});

test("the controller's finalizer stays while it has anything to clean up, and another's always", () => {
  const finalizersAfter = (survey) => releases(survey, false).map(({ change }) => change.finalizers);
  const older = made({ createdAt: EPOCH - 1e6 });
  expect(finalizersAfter(cleared(made()))).toEqual([]);
  expect(finalizersAfter(cleared(older))).toEqual([[CONTROLLER_FINALIZER, 'example.com/other']]);
  expect(finalizersAfter(cleared([]))).toEqual([['example.com/other']]);
});

test('a plan needs approving again if more would go, and not if less would', () => {
  const kept = surveyOf([served()], changed(made(), 'floating IP', { tags: ['mooring-keep'] }));
  const plain = surveyOf([served()], made());
  expect([exceeds(plain, kept), exceeds(kept, plain)]).toEqual([true, false]);
});
