import { describe, expect, test } from 'vitest';
import { mutate } from '../../../src/admission/mutate.js';
import { validate } from '../../../src/admission/validate.js';
import { occm } from '../../../src/conventions/occm/index.js';
import { CLUSTER_ID, FINALIZER, KEEP, service, settings, SKIP_WAIT } from '../../support/builders.js';

const OWNER = 'mooring.internal/owner-cluster';
const CREATOR = 'mooring.internal/created-by';
const TAG = 'mooring.internal/fip-tag';

const context = (changes = {}) => ({
  ...settings(changes),
  username: 'system:serviceaccount:kube-system:mooring',
  newServiceTag: () => 'new-tag',
  conventions: [occm],
});
const asker = { uid: 'review', namespace: 'shop', userInfo: { username: 'app-team' } };
const creating = (object) => ({ ...asker, operation: 'CREATE', object });
const updating = (oldObject, object, rest = {}) => ({
  ...asker,
  operation: 'UPDATE',
  oldObject,
  object,
  ...rest,
});
const deleting = (oldObject) => ({ ...asker, operation: 'DELETE', oldObject });

const stamps = { [OWNER]: CLUSTER_ID, [CREATOR]: 'first-user', [TAG]: 'old-tag' };
const stamped = (changes = {}) => service({ annotations: stamps, finalizers: [FINALIZER], ...changes });
const asMooring = { userInfo: { username: context().username }, options: { fieldManager: 'mooring' } };

/** The metadata that the API server would store. */
function admitted(request, changes = {}) {
  const metadata = { annotations: { ...request.object.annotations }, finalizers: request.object.finalizers };
  for (const { op, path, value } of mutate(request, context(changes)).patch ?? []) {
    const [, , field, key] = path.split('/').map((part) => part.replaceAll('~1', '/'));
    if (key === undefined) metadata[field] = value;
    else if (op === 'remove') delete metadata[field][key];
    else metadata[field][key] = value;
  }
  return metadata;
}

describe('mutation', () => {
  const fresh = { [OWNER]: CLUSTER_ID, [CREATOR]: 'app-team', [TAG]: 'new-tag' };
  const untouched = { annotations: {}, finalizers: [] };

  test.each([
    ['stamps a new Service', creating(service()), { annotations: fresh, finalizers: [FINALIZER] }],
    ['overwrites copied stamps', creating(stamped()), { annotations: fresh, finalizers: [FINALIZER] }],
    ['strips them from a copy of another type', creating(stamped({ isLoadBalancer: false })), untouched],
    ['leaves another class alone', creating(service({ loadBalancerClass: 'other' })), untouched],
    [
      'puts back what an update drops, beside the other finalizers',
      updating(stamped(), service({ finalizers: ['example.com/other'] })),
      { annotations: stamps, finalizers: ['example.com/other', FINALIZER] },
    ],
    [
      'holds a Service that changes to another type',
      updating(stamped(), service({ isLoadBalancer: false })),
      { annotations: stamps, finalizers: [FINALIZER] },
    ],
    [
      'stamps a Service that becomes a LoadBalancer',
      updating(service({ isLoadBalancer: false }), service()),
      { annotations: fresh, finalizers: [FINALIZER] },
    ],
    [
      'names no creator for a Service that it had missed, whatever the update claims',
      updating(service(), service({ annotations: { [CREATOR]: 'forged' } })),
      { annotations: { [OWNER]: CLUSTER_ID, [TAG]: 'new-tag' }, finalizers: [FINALIZER] },
    ],
    [
      'adds no finalizer to a terminating Service',
      updating(service({ terminating: true }), service({ terminating: true })),
      untouched,
    ],
    [
      'drops skip-wait from a live Service',
      updating(stamped(), stamped({ annotations: { ...stamps, [SKIP_WAIT]: 'always' } })),
      { annotations: stamps, finalizers: [FINALIZER] },
    ],
    ["lets Mooring's own writes through", updating(stamped(), service(), asMooring), untouched],
  ])('%s', (_name, request, expected) => {
    expect(admitted(request)).toEqual(expected);
  });

  test.each([{ mode: 'audit' }, { namespaces: ['other'] }])('stamps nothing under %j', (changes) => {
    expect(admitted(creating(service()), changes)).toEqual(untouched);
  });

  test.each([
    ['True', 1],
    ['yes', 1],
    [' true', 1],
    ['true', 0],
    ['false', 0],
  ])('keep-floatingip=%j draws %i warning', (value, count) => {
    expect(mutate(creating(service({ annotations: { [KEEP]: value } })), context()).warnings).toHaveLength(
      count,
    );
  });
});

describe('validation', () => {
  const condition = (message) => ({ type: 'any', status: 'False', reason: 'Deleting', message });
  const held = stamped({
    terminating: true,
    condition: condition('Deletion waits for floating IP 192.0.2.1. Advice.'),
  });
  const released = { ...held, finalizers: [] };

  test('refuses to take the finalizer off, with the blockers and the way out', () => {
    const { refusal } = validate(updating(held, released), context());
    expect(refusal).toContain('floating IP 192.0.2.1');
    expect(refusal).toContain(`kubectl annotate -n shop service/web ${SKIP_WAIT}=REASON`);
  });

  test.each([
    ["Mooring's field manager, from another user", { options: asMooring.options }],
    ["Mooring's user, from another program", { userInfo: asMooring.userInfo }],
  ])('refuses %s', (_name, disguise) => {
    expect(validate(updating(held, released, disguise), context()).refusal).toBeDefined();
  });

  test.each([
    ['by Mooring', updating(held, released, asMooring), {}],
    ['with skip-wait', updating(held, { ...released, annotations: { [SKIP_WAIT]: 'outage' } }), {}],
    ['in audit mode', updating(held, released), { mode: 'audit' }],
  ])('allows it %s', (_name, request, changes) => {
    expect(validate(request, context(changes))).toEqual({});
  });

  test('warns on delete in one short line, whatever the condition holds', () => {
    const hostile = stamped({ condition: condition(`Deletion waits for \n\u001b[2J${'x'.repeat(500)}`) });
    const [warning] = validate(deleting(hostile), context()).warnings;
    expect(warning).toMatch(/^Mooring: Deletion waits for [ -~]+$/);
    expect(warning).toHaveLength(256);
  });
});
