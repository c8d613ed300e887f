/** The guard dies, loses the API server, or oversleeps its lease, in the middle of a teardown. */
import { expect } from 'vitest';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { isWrite } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import type { Moment } from '../harness/api-proxy.js';
import { expectKeepTag, tagged } from '../harness/checks.js';
import { PATIENCE, type Service } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';
import { Tripwire, type Write } from '../harness/tripwire.js';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';

async function leasePath({ plane }: Stage) {
  const lease = (await plane.api.list(LEASES)).find(({ metadata }) => metadata.name.includes('mooring'));
  return `${LEASES}/${lease!.metadata.name}`;
}

/** Serves a Service of this name. `conclude` runs once its record has ended. */
type Teardown = (
  stage: Stage,
  name: string,
) => Promise<{ service: Service; beforeRelease?: () => Promise<void>; conclude?(): Promise<void> }>;

const TEARDOWNS: Record<string, Teardown> = {
  'a plain teardown': async (stage, name) => {
    const served = await stage.serve(name);
    await tagged(stage, served);
    return served;
  },
  'a teardown that keeps the address': async (stage, name) => {
    const served = await stage.serve(name, { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
    await tagged(stage, served);
    await stage.judge.want(served.address);
    return { ...served, conclude: () => expectKeepTag(stage, served.address) };
  },
  'a handover': async (stage, name) => {
    const maker = await stage.serve(name);
    await tagged(stage, maker);
    const heir = await stage.serve(`${name}-heir`, {
      annotations: { [ANNOTATIONS.id]: maker.balancer.id },
      port: 81,
    });
    const stopWanting = await stage.judge.want(...heir.all);
    const conclude = async () => {
      await stopWanting();
      await stage.deleteUnattended(`${name}-heir`);
      await stage.recordEnded(heir.service);
    };
    // A maker that untags before the heir has tagged takes the cluster's tag off too, so the rounds would differ.
    return { ...maker, beforeRelease: () => tagged(stage, heir), conclude };
  },
};

/** How often a record or a condition is rewritten depends on timing, so a repeat may not come every time. */
const TRIES = 3;
const mayNotRecur = ({ what, nth }: Write) => nth > 1 && / \/apis?\//.test(what);

/** With the controller's finalizer stripped, every write of the teardown is Mooring's, down to the last. */
async function crashAtEveryWrite(stage: Stage, teardown: Teardown, moment: Moment) {
  const tripwire = stage.mooring && (await Tripwire.install(stage));
  let rounds = 0;
  const round = async (write?: Write) => {
    const name = `web-${rounds++}`;
    const { service, beforeRelease, conclude } = await teardown(stage, name);
    await stage.team.removeFinalizer(name);
    tripwire?.arm(write && { ...write, moment });
    if (tripwire) tripwire.beforeRelease = beforeRelease;
    await stage.team.delete(name);
    await eventually(async () => tripwire?.hasTripped || !(await stage.team.record(service)), PATIENCE);
    // The last write ends the record, so the kill that follows it may still be under way.
    if (write && tripwire?.writes.some(({ what, nth }) => what === write.what && nth === write.nth)) {
      await eventually(() => tripwire.hasTripped);
      // Spares each round the wait for the dead leader's Lease to lapse.
      await stage.plane.api.delete(await leasePath(stage));
      await stage.startMooring();
    }
    await stage.recordEnded(service);
    const outcome = { writes: tripwire?.writes ?? [], hasCrashed: tripwire?.hasTripped ?? false };
    tripwire?.arm();
    await conclude?.();
    return outcome;
  };

  const { writes } = await round();
  if (!tripwire) return;
  expect(writes.map(({ what }) => what)).toEqual(
    expect.arrayContaining([
      'DELETE /v2.0/security-groups/ID',
      'DELETE /apis/mooring.internal/v1alpha1/loadbalancerrecords/ID',
    ]),
  );
  for (const write of writes) {
    let hasCrashed = false;
    for (let tries = 0; tries < TRIES && !hasCrashed; tries++) ({ hasCrashed } = await round(write));
    if (!mayNotRecur(write)) expect(hasCrashed, `a crash ${moment} ${write.what} #${write.nth}`).toBe(true);
  }
}

export const crashes: Scenario[] = [
  ...Object.entries(TEARDOWNS).flatMap(([title, teardown]) =>
    (['before', 'after'] as const).map((moment) => ({
      name: `the guard is killed ${moment} each write of ${title}`,
      needsSimulator: true,
      play: (stage: Stage) => crashAtEveryWrite(stage, teardown, moment),
    })),
  ),
  {
    name: 'the API server restarts in mid-teardown',
    async play(stage) {
      await stage.serve('web');
      await stage.duringOutage(['web'], async () => {
        const firstDelete = stage.gateway.after({ method: 'DELETE' }, () => stage.plane.stopApiServer(), {
          times: 1,
        });
        await stage.team.delete('web');
        if (stage.mooring) await eventually(() => firstDelete.hits > 0, PATIENCE);
        await stage.restartApiServer();
      });
    },
  },
  {
    name: 'the leader is paused past its lease, and woken',
    // Its call must not time out during the pause: only the lease is to stop the delete that comes next.
    values: { cloudTimeout: '10m' },
    async play(stage) {
      const { gateway, plane, team, mooring } = stage;
      await tagged(stage, await stage.serve('web'));
      await stage.duringOutage(['web'], async () => {
        if (!mooring) return team.delete('web');
        const [leader] = mooring.replicas;
        const groupDetached = { method: 'PUT', path: /\/ports\/[^/]+$/ };
        const pause = gateway.after(groupDetached, () => leader.pause(), { times: 1 });
        await team.delete('web');
        await eventually(() => pause.hits > 0, PATIENCE);

        // The story plays the next leader, so that any write to the cloud is the woken one's.
        const path = await leasePath(stage);
        await eventually(async () => {
          const { spec } = await plane.api.get<{ spec: { renewTime: string; leaseDurationSeconds: number } }>(
            path,
          );
          return Date.now() > Date.parse(spec.renewTime) + spec.leaseDurationSeconds * 1000;
        }, PATIENCE);
        await plane.api.patch(path, { spec: { holderIdentity: 'another', leaseDurationSeconds: 3600 } });
        stage.afterwards(() => plane.api.patch(path, { spec: { leaseDurationSeconds: 1 } }));
        const [calls, logs] = [gateway.calls.length, leader.logs.length];
        leader.resume();
        await eventually(() => leader.logs.includes('no longer the leader', logs), PATIENCE);
        expect(gateway.calls.slice(calls).filter(isWrite)).toEqual([]);
        expect(await team.isHeld('web')).toBe(true);
        await plane.api.patch(path, { spec: { holderIdentity: '' } });
      });
    },
  },
];
