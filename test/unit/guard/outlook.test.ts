/** What the guard says of a live Service's address, and when it asks the controller to keep one. */
import { describe, expect, test } from 'vitest';
import { answerFor } from '../../../src/addresses/answer.js';
import { addressWarnings } from '../../../src/admission/deletion.js';
import { occm } from '../../../src/conventions/occm/index.js';
import { planKeepAnnotation } from '../../../src/guard/keep-annotation.js';
import { outlookOf } from '../../../src/guard/outlook.js';
import { progressOf } from '../../../src/guard/progress.js';
import { addressFates, isTakenOver } from '../../../src/record/fates.js';
import { predecessorsIn } from '../../../src/record/inheritance.js';
import { FINALIZER, settings } from '../../support/builders.js';
import { entry } from '../../support/history.js';
import {
  ADDRESS,
  balancer,
  changed,
  guardOf,
  member,
  NODE_PORT,
  serverPort,
  WEB,
} from '../ownership/project.js';

const FIP = 'floating IP';
const STRANGER = { members: [member('10.0.0.2')] };
const PORTS = [NODE_PORT, serverPort('their-node', '10.0.0.2')];

const kept = (resources) => changed(resources, FIP, { tags: ['mooring-keep'] });
const namedFor = (cluster, resources) =>
  JSON.parse(JSON.stringify(resources).replaceAll('kube_service_prod_', `kube_service_${cluster}_`));

/** The guard of a held Service, after it has seen each of these states of the project. */
function after(...states) {
  const guard = guardOf({ wishes: { references: ['aa'] } });
  const { observation } = states.map((found) => guard.pass([...found, ...PORTS])).at(-1);
  return { ...guard, observation: { ...observation, service: { ...WEB, finalizers: [FINALIZER] } } };
}

const onDelete = (record) => addressWarnings(WEB, record, { ...settings(), conventions: [occm] }).join(' ');

describe('the keep annotation', () => {
  test('is added for a kept address', () => {
    expect(planKeepAnnotation(after(balancer(), kept(balancer())).observation).effects).not.toEqual([]);
  });

  test.each([
    ['a cluster of the same name has taken over', balancer(STRANGER)],
    ['a cluster of another name has taken over', namedFor('green', balancer(STRANGER))],
    ['another cluster is in the middle of taking over', namedFor('green', balancer())],
    ['may have been taken over', changed(balancer(STRANGER), 'pool', { backends: undefined })],
  ])('is not added to a Service whose load balancer %s', (_, resources) => {
    expect(planKeepAnnotation(after(balancer(), kept(resources)).observation).effects).toEqual([]);
  });

  test('is not recommended after a takeover without saying what else it does', () => {
    const { observation } = after(balancer(), kept(balancer(STRANGER)));
    expect(outlookOf(observation).notices).toMatchObject([
      { message: expect.stringContaining('take it back') },
    ]);
  });
});

test.each([
  ['has always been ours', [balancer()], false],
  ['was restored', [balancer({ tags: ['mooring-cluster-blue'] })], false],
  ['has a name that Mooring was not given', [namedFor('renamed', balancer({ tags: [] }))], false],
  ['went to a twin', [balancer(), balancer(STRANGER)], true],
  [
    'went to another cluster before the install',
    [kept(namedFor('green', balancer({ ...STRANGER, tags: [] })))],
    true,
  ],
])('whether a record shows a takeover, if its load balancer %s', (_, states, expected) => {
  expect(isTakenOver(after(...states).record.status)).toBe(expected);
});

describe('a delete is told', () => {
  test("that the address is released, though Mooring was given another name than the controller's", () => {
    const renamed = namedFor('renamed', balancer());
    expect(onDelete(after(renamed).record)).toContain(`${ADDRESS} is released for good`);
    expect(onDelete(after(balancer(), renamed).record)).toContain(`${ADDRESS} is released for good`);
  });

  test('that the address stays once a cluster of another name has it', () => {
    const { record } = after(balancer(), namedFor('green', balancer(STRANGER)));
    expect(onDelete(record)).toContain(`${ADDRESS} stays`);
  });

  test('no promise from a look that is older than the use of the address', () => {
    const guard = guardOf({ addresses: [], wishes: { pinnedAddresses: [ADDRESS] } });
    guard.pass([{ ...kept(balancer()).at(-1), parent: undefined }]);
    expect(guard.record.status.resources).toMatchObject([{ verdict: 'kept' }]);
    expect(onDelete(guard.record)).toContain(`${ADDRESS} may be released for good`);
  });
});

test('an address that only another Service points at stays for no longer than that does', () => {
  const { record } = after(balancer(), changed(balancer(), FIP, { parent: undefined }));
  const shared = { verdict: 'shared', releasedByController: undefined, message: 'used by shop/api' };
  const status = { ...record.status, resources: changed(record.status.resources, FIP, shared) };
  expect(addressFates({ ...record, status }, 'None')).toMatchObject([{ outcome: 'shared' }]);
  expect(addressFates({ ...record, status }, 'None', 'hold')).toMatchObject([{ outcome: 'stays' }]);
});

test("an address that was deleted under its Service is gone, though the Service's status still shows it", () => {
  const holders = [{ ...WEB, hasIt: true, isGone: false }];
  const presence = (serviceUID) => {
    const history = [entry('address', { address: ADDRESS, serviceUID })];
    return answerFor(ADDRESS, { holders, entry: undefined, history, blindSpots: [] }, undefined)?.answer
      .presence;
  };
  expect(presence(WEB.uid)).toBe('gone');
  expect(presence('an earlier Service')).toBe('present');
});

describe("resources with another cluster's tag", () => {
  const tags = ['mooring-cluster-blue'];
  const said = (resources) => progressOf(after(resources).observation, { steps: [] });

  test('call for an adoption if they serve only this cluster', () => {
    expect(said(balancer({ tags }))).toMatchObject({
      reason: 'NeedsAdoption',
      message: expect.stringContaining('only then run "mooring sweep --adopt blue"'),
    });
  });

  test.each([
    ['its Nodes are the members', { tags, ...STRANGER }],
    ['its Nodes are among the members', { tags, members: [member('10.0.0.1'), member('10.0.0.2')] }],
    ['its guard has noticed the loss', { tags: [...tags, 'mooring-taken'] }],
  ])('call for none if that cluster lives: %s', (_, options) => {
    const { reason, message } = said(balancer(options));
    expect(reason).toBe('ClaimedByAnotherCluster');
    expect(message).not.toContain('--adopt');
  });

  test('call for none while nothing ties them to this cluster', () => {
    expect(said(balancer({ tags, members: [] })).message).not.toContain('--adopt');
  });

  test("are all contested if one Service's are", () => {
    const records = [{ tags }, { tags, ...STRANGER }].map((options) => after(balancer(options)).record);
    expect(predecessorsIn(records)).toMatchObject([{ clusterID: 'blue', contested: expect.any(String) }]);
  });
});
