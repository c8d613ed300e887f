import { expect, test } from 'vitest';
import { ALREADY_GONE, CloudError, Unconfirmed } from '../../../src/clouds/cloud.js';
import { Audit } from '../../../src/record/audit.js';
import { EPOCH } from '../../support/builders.js';
import { resource } from '../ownership/project.js';

const BALANCER = resource('load balancer', 'lb', { name: 'front', address: '10.0.9.9' });
const LISTENER = { kind: 'listener', id: 'listener' };
const ACCEPTED = { outcome: 'requested' };
const BUSY = { outcome: 'later', why: 'it is busy' };
const SILENCE = new Unconfirmed('no answer');

/** Asks for the load balancer's deletion once for each of the cloud's replies. */
async function after(...replies) {
  const [lines, history] = [[], []];
  const audit = new Audit({
    by: 'guard',
    log: { child: () => ({ info: (line) => lines.push(line) }) },
    clock: { now: () => EPOCH },
    history: { add: (entry) => history.push(entry) },
  });
  const doomed = { resource: BALANCER, owner: 'shop/web', reason: 'ControllerMarks', message: 'made for it' };
  for (const reply of replies) {
    const session = {
      delete: () => (reply instanceof Error ? Promise.reject(reply) : Promise.resolve(reply)),
    };
    await audit.delete(session, doomed, () => true).catch((error) => expect(error).toBe(reply));
  }
  return { audit, lines, history };
}

test.each([
  ['accepted', [ACCEPTED], 1],
  ['accepted, failed by the cloud, and accepted again', [ACCEPTED, BUSY, ACCEPTED], 1],
  ['accepted, and then not answered', [ACCEPTED, SILENCE, ACCEPTED], 1],
  ['not answered, and then accepted', [SILENCE, ACCEPTED], 1],
  ['not answered, and then found gone', [SILENCE, SILENCE, ALREADY_GONE], 1],
  ['refused', [BUSY, new CloudError('forbidden')], 0],
  ['too late', [ALREADY_GONE], 0],
])('the audit lines of a delete that is %s', async (_, replies, count) => {
  const { audit, lines, history } = await after(...replies);
  expect(history.map(({ outcome }) => outcome)).not.toContain('deleted');
  expect(audit.confirmGone(BALANCER)).toBe(count > 0);
  audit.confirmGone(BALANCER);
  expect(lines).toMatchObject(Array(count).fill({ audit: 'delete', id: 'lb', by: 'guard' }));
  expect(history.at(-1)?.outcome).toBe(count > 0 ? 'deleted' : undefined);
});

test('a delete with no clear answer gets its line only once the resource is seen gone', async () => {
  const { audit, lines } = await after(SILENCE);
  expect(lines).toEqual([]);
  audit.confirmGone(BALANCER);
  expect(lines).toMatchObject([{ unconfirmed: true }]);
});

test('a part that goes first gets its own line and entry, and the whole is not called deleted', async () => {
  const { audit, lines, history } = await after(...Array(2).fill({ ...BUSY, removed: LISTENER }));
  expect(audit.confirmGone(LISTENER)).toBe(true);
  expect(audit.hasDeleted(BALANCER)).toBe(false);
  expect(lines).toMatchObject([{ ...LISTENER, partOf: 'lb', address: undefined }]);
  expect(history).toMatchObject([{ ...LISTENER, outcome: 'deleted', by: 'guard', owner: 'shop/web' }]);
  expect(history[0].address).toBeUndefined();
});
