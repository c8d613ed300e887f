import { expect, test } from 'vitest';
import { judge } from '../../../src/ownership/rules.js';

const own = { clusterId: 'here', project: 'demo' };
const bare = { project: 'demo', tags: [], usedBy: [] };
/** The facts stand for both the evidence and the claim. */
const judged = (facts) => judge({ ...bare, ...facts }, facts, own);
const ruling = (facts) => `${judged(facts).verdict} ${judged(facts).reason}`;

const PROOFS = ['NamedByUID', 'ControllerMarks', 'InStatus', 'HandedOver', 'ClusterTag', 'MarksAlone'];

/** In the order in which they win. */
const REASONS_TO_SPARE = [
  ['kept KeepTag', { tags: [' Mooring-Keep'] }],
  ['kept KeepAnnotation', { keptBy: 'shop/web' }],
  ['kept KeepTag', { tags: [`mooring-keep-for-${'a'.repeat(20)}`] }],
  ['foreign OtherProject', { project: 'other' }],
  ['foreign OtherCluster', { markedForCluster: 'there' }],
  ['foreign TakenOver', { elsewhere: 'renamed', wasOurs: true }],
  ['shared InUse', { usedBy: ['shop/api'] }],
  ['shared InUse', { maybeUsedBy: ['shop/api'] }],
  ['shared LeftToOthers', { leftTo: 'shop/api' }],
  ['borrowed Brought', { brought: 'pinned' }],
  ['borrowed Taken', { taken: 'moved' }],
  ['borrowed Taken', { addedTo: 'a listener' }],
  ['borrowed Brought', { pooled: 'returned' }],
  ['unproven MarksDiscredited', { elsewhere: 'other members' }],
  ['unproven MarksDiscredited', { mentionedBy: 'shop/retyped' }],
  ['unproven FinalStateMissed', { finalStateMissedOf: 'shop/web' }],
  ['unproven Stranded', { stranded: 'no load balancer' }],
  ['unknown Unchecked', { unchecked: 'no Nodes' }],
];

test.each(PROOFS)('%s alone makes a resource owned', (proof) => {
  expect(ruling({ proof })).toBe(`owned ${proof}`);
});

test.each(REASONS_TO_SPARE)('%s by %j beats every proof and every later reason', (expected, sign) => {
  const later = REASONS_TO_SPARE.slice(REASONS_TO_SPARE.findIndex(([, each]) => each === sign) + 1);
  for (const proof of PROOFS) {
    expect(ruling({ proof, ...sign })).toBe(expected);
    expect(ruling(Object.assign({ proof }, ...later.map(([, each]) => each), sign))).toBe(expected);
  }
});

test.each([
  ['owned ControllerMarks', { proof: 'ControllerMarks', tags: ['mooring-cluster-here'] }],
  [
    'foreign OtherCluster',
    { proof: 'ControllerMarks', tags: ['mooring-cluster-here', 'mooring-cluster-there'] },
  ],
  ['owned MarksAlone', { proof: 'MarksAlone', maybeUsedBy: ['shop/api'], isReviewed: true }],
  ['shared InUse', { proof: 'MarksAlone', usedBy: ['shop/api'], isReviewed: true }],
  ['unproven OutsideLifetime', { doubt: { reason: 'OutsideLifetime', message: 'too old' } }],
  ['unproven NoProof', { tags: ['mooring-cluster-here', `mooring-svc-${'a'.repeat(20)}`] }],
  ['shared OtherRecord', { provenBy: 'shop/api' }],
])('%s: %j', (expected, facts) => {
  expect(ruling(facts)).toBe(expected);
});

test('a wish to keep gives no proof, so it cannot get a stranger tagged', () => {
  expect(judged({ keptBy: 'shop/web' }).proof).toBeUndefined();
  expect(judged({ proof: 'ControllerMarks', keptBy: 'shop/web', project: 'other' }).proof).toBeUndefined();
});
