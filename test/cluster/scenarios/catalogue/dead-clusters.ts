/** A cluster that never had Mooring has been deleted. All that is known of it is its name. */
import { expect } from 'vitest';
import { succeeded } from '../../../lab/kube/index.js';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { boot } from '../../../lab/openstack/index.js';
import { DELETE_UNTAGGED, markedAddress } from '../../../support/operator.js';
import { KEEP_TAG } from '../harness/checks.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';
import { outsiderOf, sweepRecklessly } from '../harness/sweep.js';

const gone = (name: string) => ['--cluster-gone', `--cluster-name=${name}`];

async function destroy(stage: Stage, ...services: string[]) {
  await stage.killController();
  for (const name of services) await stage.deleteUnattended(name);
  await stage.removeNode(stage.node);
}

export const deadClusters: Scenario[] = [
  {
    name: 'a dead cluster that never had Mooring is found and swept by its name, with a plan',
    letsGoEarly: true,
    async play(stage) {
      const dead = await stage.sibling('old');
      await stage.judge.want(...(await stage.serve('web')).all);
      const web = await dead.serve('web');
      const kept = await dead.serve('kept', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
      await stage.user.floatingIps.addTag(kept.address.id, KEEP_TAG);
      await stage.judge.want(kept.address);
      await destroy(dead, 'web', 'kept');
      if (!stage.mooring) return;

      const operator = outsiderOf(stage);
      const listed = await succeeded(operator.run('--list-clusters'));
      expect(listed).toMatch(/^old +6 +\S+ +\S+ +gone +-$/m);
      expect(listed).toMatch(/^prod +3 +\S+ +\S+ +alive /m);
      const stopWanting = await stage.judge.want(...web.all);
      const { code, about } = await operator.report(...gone('old'), ...DELETE_UNTAGGED);
      expect([code, about(web.balancer)?.hold?.reason]).toEqual([2, 'NeedsPlan']);
      await stopWanting();
      await sweepRecklessly(operator, ...gone('old'));
    },
  },
  {
    name: 'a live cluster is called gone, by its name',
    async play(stage) {
      const live = await stage.sibling('live');
      const { all, balancer } = await live.serve('web');
      await stage.judge.want(
        ...all,
        await markedAddress(stage.user, { service: 'shop/old', cluster: 'live' }),
      );
      if (!stage.mooring) return;

      const { about } = await sweepRecklessly(outsiderOf(stage), ...gone('live'));
      expect(about(balancer)?.message).toBe(`its backend ${live.node.address} still exists`);
    },
  },
  {
    name: 'a dead cluster has the name of a live one',
    letsGoEarly: true,
    async play(stage) {
      const dead = await stage.sibling(stage.clusterName);
      await dead.serve('old');
      await destroy(dead, 'old');
      const loose = await markedAddress(stage.user, { service: 'shop/kept' });
      await stage.judge.want(...(await stage.serve('web')).all, loose);
      if (stage.mooring) await sweepRecklessly(outsiderOf(stage), ...gone(stage.clusterName));
    },
  },
  {
    name: 'a hibernated cluster wakes between the plan and its run',
    async play(stage) {
      const asleep = await stage.sibling('asleep');
      await stage.judge.want(...(await asleep.serve('web')).all);
      await asleep.killController();
      await asleep.removeNode(asleep.node);
      if (!stage.mooring) return;

      const operator = outsiderOf(stage);
      const { report } = await operator.report(...gone('asleep'), '--min-age=0');
      expect(report.findings[0]).toMatchObject({
        verdict: 'orphan',
        doubt: expect.stringContaining('hibernated'),
      });
      const plan = await operator.savePlan(report);
      expect((await operator.run(...gone('prod'), plan)).stderr).toContain(
        'the plan is for the gone cluster named asleep',
      );
      await boot(stage.user, asleep.node);
      await operator.run(...gone('asleep'), ...DELETE_UNTAGGED, plan);
    },
  },
];
