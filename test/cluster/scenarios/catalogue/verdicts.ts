/** One story for each verdict but "owned", which every leak shows. */
import { expect } from 'vitest';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { expectEventually } from '../../../lab/expect.js';
import { eventually } from '../../../lab/wait.js';
import { FINALIZER, PATIENCE } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';

export const verdicts: Scenario[] = [
  {
    name: 'unknown: nothing is deleted or let go while the cloud cannot be read',
    needsSimulator: true,
    async play(stage) {
      const { all } = await stage.serve('web');
      const stopWanting = await stage.judge.want(...all);
      const outages = [...stage.actors.keys()].map((gateway) =>
        gateway.inject({ service: 'load-balancer' }, { kind: 'status', status: 503 }),
      );
      await stage.team.delete('web');
      if (stage.mooring) {
        expect((await stage.team.condition('web', 'CloudUnreadable')).message).toContain('503');
        await eventually(() => outages[0].hits > 10, PATIENCE);
        expect((await stage.team.get('web'))?.metadata.finalizers).toContain(FINALIZER);
      }
      await stopWanting();
      for (const outage of outages) outage.remove();
    },
  },
  {
    name: 'kept: an address with keep-floatingip stays, and is tagged before the Service goes',
    async play(stage) {
      const { address } = await stage.serve('web', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
      await stage.judge.want(address);
      await stage.deleteDuringOutage('web');
      await stage.team.gone('web');
      if (stage.mooring)
        expect((await stage.user.floatingIps.get(address.id)).tags).toEqual(['mooring-keep']);
    },
  },
  {
    name: 'foreign: a load balancer that another cluster has tagged stays, with a warning',
    async play(stage) {
      const { balancer, address, listeners } = await stage.serve('web');
      await stage.user.ports.addTag(balancer.vip_port_id, 'mooring-cluster-another');
      await stage.judge.want(balancer, address, ...listeners);
      if (stage.mooring)
        expect(await stage.team.event('web', 'ResourceForeign')).toContain('cluster another');
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'shared: a load balancer outlives its first user, and goes with its last',
    async play(stage) {
      const first = await stage.serve('first');
      const annotations = { [ANNOTATIONS.id]: first.balancer.id };
      const second = await stage.serve('second', { annotations, port: 81 });
      const stopWanting = await stage.judge.want(...second.all);
      await stage.deleteDuringOutage('first');
      await stage.team.gone('first');
      if (stage.mooring) await stage.team.verdict(second.service, first.address, 'owned');
      await stopWanting();
      await stage.deleteDuringOutage('second');
    },
  },
  {
    name: "borrowed: the user's own address stays, and is never tagged",
    async play(stage) {
      const own = await stage.user.createFloatingIp();
      await stage.judge.want(own);
      const { service } = await stage.serve('web', { spec: { loadBalancerIP: own.floating_ip_address } });
      if (stage.mooring) await stage.team.verdict(service, own, 'borrowed');
      await stage.deleteDuringOutage('web');
      expect(
        stage.gateway.calls.filter(({ method, path }) => method !== 'GET' && path.includes(own.id)),
      ).toEqual([]);
    },
  },
  {
    name: 'unproven: an address with the right marks but older than the Service stays, and is reported',
    needsSimulator: true,
    async play(stage) {
      const { team, user, clusterName } = stage;
      const description = `Floating IP for Kubernetes external service ${team.namespace}/web from cluster ${clusterName}`;
      const old = await user.createFloatingIp({ description });
      stage.simulator.backdate(old.id, 3_600_000);
      await stage.judge.want(old);
      const { service } = await stage.serve('web');
      stage.judge.expectUnverified(service);
      await team.delete('web');
      if (!stage.mooring) return;
      await expectEventually(async () => {
        const { status } = (await team.record(service))!;
        expect(status).toMatchObject({
          phase: 'Unverified',
          waitingFor: `floating IP ${old.floating_ip_address}`,
        });
      }, PATIENCE);
    },
  },
];
