/** A name is a claim. Where the traffic goes shows whose a load balancer is. */
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { expectEventually } from '../../../lab/expect.js';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { boot, server } from '../../../lab/openstack/index.js';
import { DELETE_UNTAGGED, markedBalancer } from '../../../support/operator.js';
import { expectVerdict, expectWarning, resyncs, tagged } from '../harness/checks.js';
import { PATIENCE } from '../harness/cluster.js';
import { addressDescription, balancerName } from '../harness/marks.js';
import type { Scenario } from '../harness/scenario.js';
import type { Served, Stage } from '../harness/stage.js';
import { expectSweepToSpare, operatorOf, outsiderOf, sweepRecklessly } from '../harness/sweep.js';

/** A copy of the manifest is enough: the heir's controller renames the load balancer and repoints its members. */
async function takeOver(heir: Stage, { service, balancer }: Served) {
  const theirs = await heir.serve(service.metadata.name, { annotations: { [ANNOTATIONS.id]: balancer.id } });
  expect(theirs.balancer).toMatchObject({ id: balancer.id, name: balancerName(heir, service.metadata.name) });
  expect(await heir.members(balancer)).toMatchObject([{ address: heir.node.address }]);
  await heir.judge.want(...theirs.all);
}

const takenOverBy = (clusterName: string) => async (stage: Stage) => {
  const [web, api] = [await stage.serve('web'), await stage.serve('api')];
  for (const ours of [web, api]) await tagged(stage, ours);
  const heir = await stage.sibling(clusterName);
  for (const ours of [web, api]) await takeOver(heir, ours);
  await heir.killController();
  await resyncs(stage, 2);

  await stage.user.detach(api.address.id);
  await stage.abandon(web, api);
  await expectSweepToSpare(stage, [[[web.balancer, api.balancer], 'borrowed']]);
  await stage.user.detach(web.address.id);
  if (stage.mooring) await sweepRecklessly(operatorOf(stage));
};

const renamedTo = (stage: Stage, { id }: { id: string }, clusterName: string) =>
  expectEventually(
    async () => expect((await stage.user.settled(id))?.name).toContain(`kube_service_${clusterName}_`),
    PATIENCE,
  ).then(() => stage.controllerAtRest());

export const takeovers: Scenario[] = [
  {
    name: 'a cluster of another name takes a load balancer over, and later detaches its address',
    play: takenOverBy('green'),
  },
  {
    name: 'a cluster of the same name takes a load balancer over, and later detaches its address',
    play: takenOverBy('prod'),
  },
  {
    name: 'a sibling of the same name, without Mooring, outlasts the guard and a sweep of what is untagged',
    async play(stage) {
      const sibling = await stage.sibling(stage.clusterName);
      const { service } = await stage.serve('web');
      const theirs = await sibling.serve('api');
      const loose = await stage.user.createFloatingIp({ description: addressDescription(sibling, 'web') });
      const detached = await stage.user.createFloatingIp({ description: addressDescription(sibling, 'db') });
      await stage.judge.want(...theirs.all, loose, detached);
      if (stage.mooring) await operatorOf(stage).report(...DELETE_UNTAGGED);

      stage.judge.expectUnverified(service);
      await stage.deleteDuringOutage('web');
      await expectVerdict(stage, service, loose, 'unproven', 'AmbiguousClusterName');
    },
  },
  {
    name: 'a takeover is announced while the Service lives, and one made while Mooring is down is seen too',
    slow: true,
    async play(stage) {
      const [web, api] = [await stage.serve('web'), await stage.serve('api')];
      const heir = await stage.sibling('green');
      await takeOver(heir, web);
      await expectVerdict(stage, web.service, web.balancer, 'foreign', 'TakenOver');
      await expectWarning(stage, 'web', 'ResourceForeign', 'green');

      await stage.killController();
      await stage.killMooring();
      await takeOver(heir, api);
      await stage.deleteUnattended('api');
      await stage.startMooring();
      await stage.abandon(web);
    },
  },
  {
    name: 'a cluster that is said to be gone still has its servers',
    slow: true,
    async play(stage) {
      const { user } = stage;
      const [clusterId, running, deleted] = [randomUUID(), server(2), server(3)];
      await boot(user, running);
      const live = await markedBalancer(user, { service: 'shop/web', clusterId, members: [running] });
      await markedBalancer(user, { service: 'shop/api', clusterId, members: [deleted] });
      await stage.judge.want(
        live.balancer,
        live.address,
        ...(await user.listeners.list({ loadbalancer_id: live.balancer.id })),
      );
      if (stage.mooring)
        await sweepRecklessly(outsiderOf(stage), `--cluster-id=${clusterId}`, '--cluster-gone');
    },
  },
  {
    name: 'the cluster was renamed before the install, and its address still bears the old name',
    slow: true,
    leaksAlone: ['load balancer', 'floating IP'],
    async play(stage) {
      await stage.stopMooring();
      await stage.startController({ clusterName: 'old' });
      const { service, balancer, address } = await stage.serve('web');
      await stage.startController();
      await renamedTo(stage, balancer, stage.clusterName);
      await stage.startMooring();
      await expectVerdict(stage, service, address, 'owned', 'InStatus');
      await stage.abandon({ service });
    },
  },
  {
    name: 'the cluster is renamed, and nobody tells Mooring',
    slow: true,
    async play(stage) {
      const web = await stage.serve('web');
      await stage.startController({ clusterName: 'renamed' });
      await renamedTo(stage, web.balancer, 'renamed');
      await stage.judge.want(web.balancer, web.address, ...web.listeners);
      await stage.abandon(web);
    },
  },
  {
    name: 'the cluster is renamed, and Mooring is told its former name',
    slow: true,
    values: { formerClusterNames: ['old'] },
    leaksAlone: ['load balancer', 'floating IP'],
    async play(stage) {
      await stage.startController({ clusterName: 'old' });
      const [before, after] = [await stage.serve('before'), await stage.serve('after')];
      await stage.abandon(before);
      await stage.startController();
      await renamedTo(stage, after.balancer, stage.clusterName);
      await stage.abandon(after);
    },
  },
];
