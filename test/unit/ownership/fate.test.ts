import { expect, test } from 'vitest';
import { readUnits } from '../../../src/conventions/occm/units.js';
import { controllerRelease, fateOf, leavingOf } from '../../../src/ownership/fate.js';

const WEB = 'kube_service_prod_shop_web';
const MADE = 'Floating IP for Kubernetes external service other/old from cluster elsewhere';
const [web, api] = ['web', 'api'].map((name) => ({ namespace: 'shop', name, uid: name }));

function release({ name = WEB, tags = [WEB], description = MADE, parent = 'vip', leaving = [web] }) {
  const common = { project: 'demo', name: '', description: '' };
  const units = readUnits([
    { ...common, kind: 'load balancer', id: 'lb', name, tags, uses: ['vip'] },
    { ...common, kind: 'floating IP', id: 'ip', description, parent: parent || undefined },
  ]);
  const unit = units.find(({ parts }) => parts.some(({ role }) => role === 'address'))!;
  const part = unit.parts.find(({ role }) => role === 'address')!;
  return controllerRelease(
    { evidence: {}, part, unit, users: [], placement: {} },
    leavingOf(leaving, ['prod']),
  );
}

const SHARED = [WEB, 'kube_service_prod_shop_api'];

test.each([
  ['its description, whomever that names', {}, 'WithService'],
  ['its words anywhere in the description', { description: `KEEP: ${MADE}` }, 'WithService'],
  ['no tags on the load balancer', { tags: [] }, 'WithService'],
  ['a second Service', { tags: SHARED }, 'WithLastUser'],
  ['a second Service that goes too', { tags: SHARED, leaving: [web, api] }, 'WithService'],
  ['a namesake in another cluster', { tags: [WEB, 'kube_service_green_shop_web'] }, 'WithLastUser'],
  ['another description', { description: 'mail relay' }, undefined],
  ['no port', { parent: '' }, undefined],
  ['a load balancer that a user named', { name: 'front door' }, undefined],
  ["another Service's load balancer", { leaving: [api] }, undefined],
])('when the controller releases an address with %s', (_, situation, expected) => {
  expect(release(situation)).toBe(expected);
});

test.each([
  ['owned', undefined, 'None', 'audit', 'released', false],
  ['owned', 'Never', 'None', 'enforce', 'released', false],
  ['owned', 'Never', 'None', 'hold', 'stays', false],
  ['owned', undefined, 'Honoured', 'enforce', 'stays', false],
  ['owned', undefined, 'Misspelt', 'enforce', 'released', true],
  ['owned', 'Never', 'Misspelt', 'enforce', 'stays', false],
  ['kept', 'WithService', 'None', 'enforce', 'released', true],
  ['kept', 'WithLastUser', 'None', 'enforce', 'shared', true],
  ['shared', 'WithLastUser', 'None', 'enforce', 'shared', false],
  ['borrowed', undefined, 'None', 'enforce', 'stays', false],
  ['unknown', undefined, 'None', 'enforce', 'unknown', false],
] as const)(
  '%s, released %s, wish %s, mode %s: %s',
  (verdict, releasedByController, wish, mode, outcome, isOverruled) => {
    expect(fateOf({ verdict, message: '', releasedByController }, wish, mode)).toMatchObject({
      outcome,
      isOverruled,
    });
  },
);
