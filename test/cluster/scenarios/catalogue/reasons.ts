/** A reason to spare a resource lasts as long as the resource: beyond its record, its Service and its cluster. */
import { expect } from 'vitest';
import { expectEventually } from '../../../lab/expect.js';
import { succeeded } from '../../../lab/kube/index.js';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { eventually } from '../../../lab/wait.js';
import { clusterIdOf, DELETE, DELETE_UNTAGGED } from '../../../support/operator.js';
import { expectVerdict, KEEP_TAG, resyncs, tagged } from '../harness/checks.js';
import { emptyCluster, PATIENCE, RECORDS } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';
import type { Served, Stage } from '../harness/stage.js';
import { expectSweepToSpare, operatorOf, outsiderOf, sweepRecklessly } from '../harness/sweep.js';

const KEEP = { [ANNOTATIONS.keepFloatingIp]: 'true' };
const THIRD_PARTY = 'example.com/backup';

const wishTagOf = ({ service }: Served) =>
  service.metadata.annotations?.['mooring.internal/fip-tag']?.replace('mooring-svc-', 'mooring-keep-for-');

async function keepTagsOf({ user }: Stage, { address }: Served) {
  const { tags } = await user.floatingIps.get(address.id);
  return tags.filter((tag) => tag.startsWith(KEEP_TAG)).toSorted();
}

async function expectKeepTags(stage: Stage, served: Served, wanted: unknown[]) {
  if (!stage.mooring) return;
  await expectEventually(async () => expect(await keepTagsOf(stage, served)).toEqual(wanted), PATIENCE);
}

/** The guard puts the annotation back a few times if the address is tagged to be kept, so it is taken off as often. */
async function expectWithdrawalToLeave(stage: Stage, served: Served, wanted: string[]) {
  const withdraw = () =>
    stage.team.annotate(served.service.metadata.name, { [ANNOTATIONS.keepFloatingIp]: null });
  await withdraw();
  if (!stage.mooring) return;
  await expectEventually(async () => {
    await withdraw();
    expect(await keepTagsOf(stage, served)).toEqual(wanted);
  }, PATIENCE);
}

/** Afterwards, neither the Services nor the addresses' attachments show what happened. */
async function pinOneAndMoveOne(stage: Stage, finalizers?: string[]) {
  const { team, user } = stage;
  const [pinned, moved] = [
    await stage.serve('pinned', { finalizers }),
    await stage.serve('moved', { finalizers }),
  ];
  await stage.killController();
  const port = await user.createPort({ name: 'a server' });
  await stage.judge.want(pinned.address, moved.address, port);
  await team.patch('pinned', { spec: { loadBalancerIP: pinned.address.floating_ip_address } });
  await user.detach(moved.address.id);
  await user.attach(moved.address.id, port.id);
  for (const { service, address } of [pinned, moved])
    await expectVerdict(stage, service, address, 'borrowed');
  await team.patch('pinned', { spec: { loadBalancerIP: null } });
  await user.detach(moved.address.id);
  await resyncs(stage, 2);
  return [pinned, moved];
}

export const reasons: Scenario[] = [
  {
    name: 'an address that was once pinned, or moved and detached, outlasts its Service and a sweep',
    slow: true,
    async play(stage) {
      const both = await pinOneAndMoveOne(stage);
      await stage.abandon(...both);
      await expectSweepToSpare(stage, [[both.map(({ address }) => address), 'borrowed']]);
    },
  },
  {
    name: 'a record is deleted by hand, before the teardown and after it, and no reason to spare goes with it',
    slow: true,
    async play(stage) {
      const { team, plane } = stage;
      const both = await pinOneAndMoveOne(stage, [THIRD_PARTY]);
      const deleteRecords = async () => {
        for (const { service } of both) await plane.api.delete(`${RECORDS}/${service.metadata.uid}`);
        await resyncs(stage, 3);
      };
      await deleteRecords();
      for (const { service } of both) await stage.deleteUnattended(service.metadata.name);
      for (const { service } of both) await stage.released(service);
      await deleteRecords();
      for (const { service } of both) await team.removeFinalizer(service.metadata.name, THIRD_PARTY);
    },
  },
  {
    name: "a wish to keep is withdrawn, and only Mooring's own mark goes",
    slow: true,
    async play(stage) {
      const { team, user } = stage;
      const all = [await stage.serve('before'), await stage.serve('after'), await stage.serve('never')];
      const [before, after, never] = all;
      await stage.killController();
      await stage.judge.want(before.address, after.address);
      await user.floatingIps.addTag(before.address.id, KEEP_TAG);
      for (const { service } of all) await team.annotate(service.metadata.name, KEEP);
      for (const served of [after, never]) {
        await expectKeepTags(stage, served, [wishTagOf(served)]);
        await tagged(stage, served);
      }
      await user.floatingIps.addTag(after.address.id, KEEP_TAG);

      await expectWithdrawalToLeave(stage, never, []);
      for (const served of [before, after]) await expectWithdrawalToLeave(stage, served, [KEEP_TAG]);
      await stage.abandon(...all);
      await expectSweepToSpare(stage, [[[before.address, after.address], 'kept']]);
    },
  },
  {
    name: 'a cluster is lost with two kept addresses, and one of their Services is restored, adopted and deleted',
    slow: true,
    letsGoEarly: true,
    async play(stage) {
      const oldId = await clusterIdOf(stage.plane);
      const [web, lost] = [
        await stage.serve('web', { annotations: KEEP }),
        await stage.serve('lost', { annotations: KEEP }),
      ];
      await stage.judge.want(web.address, lost.address);
      await resyncs(stage, 2);
      await stage.killController();
      await stage.killMooring();
      await emptyCluster(stage.plane);
      await stage.removeNode(stage.node);

      const restored = await stage.sibling(stage.clusterName, { hasMooring: true });
      const copy = await restored.serve('web', { annotations: web.service.metadata.annotations });
      if (!restored.mooring) return restored.abandon(copy);
      await succeeded(operatorOf(restored).run(`--adopt=${oldId}`, '--yes'));
      await restored.team.verdict(copy.service, web.balancer, 'owned');
      await restored.abandon(copy);
      await sweepRecklessly(outsiderOf(restored), `--cluster-id=${oldId}`, '--cluster-gone');
      await expectSweepToSpare(restored, [[[web.address, lost.address], 'kept']]);
      expect((await stage.user.floatingIps.get(web.address.id)).tags).toContain(KEEP_TAG);
    },
  },
  {
    name: 'a plan with a load balancer, an address or a group struck out holds the other two',
    slow: true,
    letsGoEarly: true,
    async play(stage) {
      await stage.stopMooring();
      const leaks: Served[] = [];
      for (const name of ['balancer', 'address', 'group', 'nothing']) leaks.push(await stage.serve(name));
      await stage.abandon(...leaks);
      await stage.judge.want(...leaks.slice(0, 3).flatMap(({ all }) => all));
      if (!stage.mooring) return;

      const operator = operatorOf(stage);
      const { report } = await operator.report();
      const struck = [leaks[0].balancer.id, leaks[1].address.id, leaks[2].groups[0].id];
      const findings = report.findings.filter(({ id }) => !struck.includes(id));
      expect(findings).toHaveLength(report.findings.length - struck.length);
      await operator.report(...DELETE_UNTAGGED, await operator.savePlan({ ...report, findings }));
    },
  },
  {
    name: 'a Service leaves the scope in audit mode, and its record guards its address until the tags are off',
    slow: true,
    async play(stage) {
      const { team, user, mooring } = stage;
      const web = await stage.serve('web');
      await tagged(stage, web);
      await stage.judge.want(web.address);
      await mooring?.upgrade({ mode: 'audit', namespaces: ['elsewhere'] });
      await eventually(async () => !(await team.isHeld('web')), PATIENCE);
      await team.annotate('web', KEEP);
      await team.delete('web');
      await team.gone('web');
      if (!mooring) return;

      await resyncs(stage, 2);
      await operatorOf(stage).report(...DELETE);
      expect((await team.record(web.service))?.status.reason).toMatch(/^Would(Untag|Keep)$/);
      await mooring.upgrade({ mode: 'enforce' });
      await stage.recordEnded(web.service);
      const { tags } = await user.floatingIps.get(web.address.id);
      expect(tags.filter((tag) => /^mooring-(svc|cluster)-/.test(tag))).toEqual([]);
      await operatorOf(stage).report(...DELETE);
    },
  },
];
