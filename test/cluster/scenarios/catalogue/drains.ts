/** A whole cluster is deleted. Alone, the controller dies with it. With Mooring, `mooring drain` comes first. */
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { INTERNAL, PROJECT, REGION } from '../../../lab/gce/index.js';
import type { LabProcess } from '../../../lab/kube/index.js';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { isWrite, usesRealCloud } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { auditLines } from '../../../support/history.js';
import { moveToGce } from '../gce/installed.js';
import { startApiProxy } from '../harness/api-proxy.js';
import { KEEP_TAG } from '../harness/checks.js';
import { PATIENCE, teamServices } from '../harness/cluster.js';
import { Drainer, LEASE, refusalIn } from '../harness/drain.js';
import { moveToOwnSubnet } from '../harness/own-subnet.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

const REFUSED = { kind: 'status', status: 500 } as const;

/** With no drain, nothing is left that could clean up. */
async function deleteCluster(stage: Stage) {
  await stage.killController();
  for (const { metadata } of await teamServices(stage.plane)) await stage.deleteUnattended(metadata.name);
}

/** The drained cluster has nothing installed. The lab's own is its neighbour, with a Service of the same name. */
const mixedCluster = (controller: 'alive' | 'dead'): Scenario => ({
  name: `a cluster with plain, kept, shared and stuck Services is drained, its controller ${controller}`,
  // No finalizer can be added to the stuck Service, so the controller can let it go before the drain is done.
  letsGoEarly: true,
  async play(neighbour) {
    const { judge, user } = neighbour;
    const stage = await neighbour.sibling('doomed');
    const own = usesRealCloud ? await moveToOwnSubnet(stage) : undefined;
    const gateway = own?.gateway ?? stage.controllerGateway;
    await stage.startController({ gateway });
    await judge.want(...(await neighbour.serve('plain')).all);

    await stage.serve('plain');
    const kept = await stage.serve('kept', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
    const tagged = await stage.serve('tagged');
    await user.floatingIps.addTag(tagged.address.id, KEEP_TAG);
    const maker = await stage.serve('maker');
    await stage.serve('sharer', { annotations: { [ANNOTATIONS.id]: maker.balancer.id }, port: 81 });
    const stuck = await stage.serve('stuck');
    await judge.want(kept.address, tagged.address);
    const refusal = gateway.inject({ method: 'DELETE', path: new RegExp(stuck.balancer.id) }, REFUSED);
    await stage.team.delete('stuck');
    await eventually(() => refusal.hits > 0, PATIENCE);
    if (controller === 'dead') await stage.killController();
    if (!neighbour.mooring) return deleteCluster(stage);

    const drainer = await Drainer.of(stage);
    const { about, report, stderr } = await drainer.expect(0);
    expect([kept.address, tagged.address, stuck.balancer].map(about)).toMatchObject([
      { outcome: 'stays', blocks: null },
      { outcome: 'stays', blocks: null },
      { outcome: 'released' },
    ]);
    expect(report.services.map(({ outcome }) => outcome)).toEqual(Array(6).fill('deleted'));
    expect(auditLines(stderr).filter(({ id }) => id === stuck.balancer.id)).toMatchObject([{ by: 'drain' }]);
    expect((await user.floatingIps.get(kept.address.id)).tags).toEqual([KEEP_TAG]);
    expect(await refusalIn(stage.plane)).toContain('mooring drain');
    await own?.destroy();
  },
});

/**
 * Each run is killed after its first new write, until one has none left to make. The controller lives, and would
 * release the tagged address. It cannot delete a load balancer, so the drain must.
 */
async function killAtEveryWrite(main: Stage) {
  const stage = await main.sibling('doomed');
  stage.controllerGateway.inject({ method: 'DELETE', path: /loadbalancers/ }, REFUSED);
  await stage.serve('plain');
  const { address } = await stage.serve('kept');
  await stage.user.floatingIps.addTag(address.id, KEEP_TAG);
  await stage.judge.want(address);
  if (!main.mooring) return deleteCluster(stage);

  let running: LabProcess;
  const writes: string[] = [];
  const killAfter = async ({ method, path }: { method: string; path: string }) => {
    const write = `${method} ${path}`;
    // Every run applies the freeze and the identity again.
    if (path.endsWith('/mooring-drain') && writes.includes(write)) return undefined;
    writes.push(write);
    await running.kill();
    return 'drop' as const;
  };
  stage.gateway.after(isWrite, killAfter);
  // The trial Services are dry runs, and a renewal of the Lease changes nothing that a second run sees.
  const isStep = /policies|bindings|configmaps|services\//;
  const proxy = await startApiProxy(stage.plane, async (moment, call) =>
    moment === 'after' && call.method !== 'GET' && isStep.test(call.path) ? killAfter(call) : undefined,
  );
  stage.afterwards(() => proxy.stop());
  const kubeconfig = join(stage.plane.directory, 'behind-proxy');
  writeFileSync(kubeconfig, readFileSync(stage.plane.kubeconfig, 'utf8').replace(stage.plane.url, proxy.url));

  const drainer = await Drainer.of(stage);
  for (let runs = 1; ; runs++) {
    expect(runs, writes.join('\n')).toBeLessThan(100);
    // Spares each run the wait for the dead drain's Lease to lapse.
    await stage.plane.api.delete(LEASE);
    running = drainer.start('--yes', `--kubeconfig=${kubeconfig}`);
    const { code, output } = await running.exited;
    if (code === null) continue;
    expect(code, output).toBe(0);
    break;
  }
  expect(await teamServices(stage.plane)).toEqual([]);
  for (const kind of [
    /^PATCH .*services/,
    /^DELETE .*services/,
    /^PUT .*configmaps/,
    /^DELETE .*loadbalancers/,
  ])
    expect(writes).toContainEqual(expect.stringMatching(kind));
}

/** The old cluster's controller lives on. It would take the load balancer back if its Service's annotations changed. */
async function takeOverFrom(name: string, green: Stage) {
  const blue = await green.sibling(name);
  const old = await blue.serve('web');
  const taken = await green.serve('web', { annotations: { [ANNOTATIONS.id]: old.balancer.id } });
  await green.judge.want(...taken.all);
  return { blue, old, taken };
}

export const drains: Scenario[] = [
  mixedCluster('alive'),
  mixedCluster('dead'),
  {
    name: 'a drain takes over from the installed guard, is killed, and is run again',
    async play(stage) {
      await stage.serve('web');
      const kept = await stage.serve('kept', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
      await stage.judge.want(kept.address);
      await stage.killController();
      if (!stage.mooring) return deleteCluster(stage);

      const drainer = await Drainer.of(stage);
      const first = drainer.start('--yes');
      const kill = stage.gateway.after({ method: 'DELETE', path: /loadbalancers/ }, () => first.kill(), {
        times: 1,
      });
      await first.exited;
      expect(kill.hits, first.stderr).toBe(1);
      await drainer.expect(0);
    },
  },
  {
    name: 'a drain does not go past hold mode until it is told to',
    values: { mode: 'hold' },
    async play(stage) {
      const web = await stage.serve('web');
      await stage.killController();
      if (!stage.mooring) return deleteCluster(stage);

      const drainer = await Drainer.of(stage);
      const stopWanting = await stage.judge.want(...web.all);
      const { about, stderr } = await drainer.expect(2);
      expect(about(web.balancer)).toMatchObject({
        outcome: 'remains',
        blocks: `subnet ${web.balancer.vip_subnet_id}`,
      });
      expect(stderr).toContain('drain --mode enforce');
      await stopWanting();
      await drainer.expect(0, '--mode=enforce');
    },
  },
  {
    name: 'the old cluster of a blue/green move is drained',
    letsGoEarly: true,
    async play(green) {
      const { blue, taken } = await takeOverFrom('blue', green);
      if (!green.mooring) return deleteCluster(blue);
      const { about } = await (await Drainer.of(blue)).expect(0);
      expect([taken.balancer, taken.address].map(about)).toMatchObject([
        { outcome: 'stays' },
        { outcome: 'stays' },
      ]);
    },
  },
  {
    name: "a drain leaves a Service whose deletion would make the controller delete a namesake cluster's load balancer",
    async play(green) {
      const { blue, old } = await takeOverFrom(green.clusterName, green);
      await green.judge.want(...old.groups);
      if (!green.mooring) return;
      const { report } = await (await Drainer.of(blue)).expect(2);
      expect(report.services).toMatchObject([
        { outcome: 'left', message: expect.stringContaining('would delete') },
      ]);
      // The controller now spares the load balancer, but would still delete the listener that has the Service's name.
      const api = await green.serve('api', { annotations: { [ANNOTATIONS.id]: old.balancer.id }, port: 81 });
      await green.judge.want(...api.all);
      await (await Drainer.of(blue)).expect(2);
      expect((await blue.team.get('web'))?.metadata.annotations).toEqual(old.service.metadata.annotations);
    },
  },
  {
    name: 'a drain leaves the Service of a load balancer that someone has added to',
    async play(main) {
      const stage = await main.sibling('doomed');
      const web = await stage.serve('web');
      await stage.judge.want(...web.all, await stage.user.addListener(web.balancer.id, 8443));
      await stage.serve('api');
      if (!main.mooring) return;
      const { report } = await (await Drainer.of(stage)).expect(2);
      expect(report.services.map(({ name, outcome }) => `${name} ${outcome}`)).toEqual([
        'api deleted',
        'web left',
      ]);
    },
  },
  {
    name: 'a drain is killed after each of its writes, and run again',
    needsSimulator: true,
    play: killAtEveryWrite,
  },
  ...(['installed', 'not installed'] as const).map((state): Scenario => ({
    name: `Google Cloud: a cluster is drained with Mooring ${state}, and its node checks go last`,
    needsSimulator: true,
    async play(main) {
      const stage = state === 'installed' ? main : await main.sibling('doomed');
      const gce = await moveToGce(stage);
      const reserved = gce.user.insert(`projects/${PROJECT}/regions/${REGION}/addresses`, { name: 'front' });
      await gce.serve('web');
      await gce.serve('pinned', { spec: { loadBalancerIP: String(reserved.address) } });
      await gce.serve('inner', { annotations: INTERNAL });
      await gce.judge.want(reserved, ...gce.rows(/instanceGroups/));
      await gce.killController();
      if (!main.mooring) {
        for (const name of ['web', 'pinned', 'inner']) await gce.deleteUnattended(name);
        return;
      }

      const token = join(stage.plane.directory, 'token');
      writeFileSync(token, gce.simulator.tokenFor('a person'));
      const drainer = await Drainer.of(stage, [
        ...['--conventions=gce', `--gce-project=${PROJECT}`, `--gce-region=${REGION}`],
        ...[`--gce-endpoint=${gce.simulator.endpoint}`, `--gce-token-file=${token}`, '--cloud-qps=1000'],
      ]);
      const { report } = await drainer.expect(0);
      expect(report.warnings).toContainEqual(expect.stringMatching(/^instance group .* blocks the network/));
      const order = gce.simulator.deletions.map(({ row }) => row.kind.replace('compute#', ''));
      expect(order.indexOf('httpHealthCheck')).toBeGreaterThan(order.lastIndexOf('targetPool'));
    },
  })),
];
