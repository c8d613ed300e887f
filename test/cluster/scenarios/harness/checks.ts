/** What stories wait for and assert about Mooring. Each does nothing when the controller runs alone. */
import { expect } from 'vitest';
import { isWrite } from '../../../lab/openstack/index.js';
import { expectEventually } from '../../../lab/expect.js';
import { eventually } from '../../../lab/wait.js';
import { conditionOf, PATIENCE, type Service } from './cluster.js';
import type { Stage } from './stage.js';

export const KEEP_TAG = 'mooring-keep';

export async function expectVerdict(
  stage: Stage,
  service: Service,
  resource: { id: string },
  verdict: string,
  reason?: string,
) {
  if (!stage.mooring) return;
  const entry = await stage.team.verdict(service, resource, verdict);
  if (reason) expect(entry).toMatchObject({ reason });
}

export async function expectWarning({ mooring, team }: Stage, name: string, reason: string, text = '') {
  if (mooring) expect(await team.event(name, reason, 'Warning')).toContain(text);
}

/** Waits until Mooring has listed the cloud this many more times. */
export async function resyncs({ mooring, gateway }: Stage, count: number) {
  const listings = () =>
    gateway.calls.filter(({ path, query }) => path.endsWith('/security-groups') && !query.has('name')).length;
  const target = listings() + count;
  if (mooring) await eventually(() => listings() >= target, PATIENCE);
}

/** Waits until the Service's condition says what its deletion waits for, and why. */
export async function expectHold({ mooring, team }: Stage, name: string, reason: string, why: string) {
  if (!mooring) return;
  await expectEventually(async () => {
    expect(conditionOf(await team.get(name))).toMatchObject({
      reason,
      message: expect.stringMatching(new RegExp(`${why}.*To let it go now`)),
    });
  }, PATIENCE);
  expect(await team.isHeld(name)).toBe(true);
}

export async function expectKeepTag({ mooring, user }: Stage, { id }: { id: string }) {
  if (mooring) expect((await user.floatingIps.get(id)).tags).toEqual([KEEP_TAG]);
}

/** Not even a tag, and not even an attempt. `since` is a position in the gateway's log. */
export function expectNoWrites({ gateway }: Stage, resources: readonly { id: string }[], since = 0) {
  const writes = gateway.calls.slice(since).filter(isWrite);
  const touching = writes.filter(({ path }) => resources.some(({ id }) => path.includes(`/${id}`)));
  const described = touching.map(({ method, path }) => `${method} ${path}`);
  expect(described, `Mooring's writes: ${described.join(', ')}`).toEqual([]);
}

/** Waits until a live Service's address, port and group all bear Mooring's two tags. */
export async function tagged({ mooring, cloud }: Stage, { service }: { service: Service }) {
  if (!mooring) return;
  const fipTag = service.metadata.annotations!['mooring.internal/fip-tag'];
  await eventually(async () => {
    const { floatingIps, ports, securityGroups } = await cloud.inventory();
    return [floatingIps, ports, securityGroups].every((kind) =>
      kind.some(
        ({ tags }) => tags.includes(fipTag) && tags.some((tag) => tag.startsWith('mooring-cluster-')),
      ),
    );
  }, PATIENCE);
}
