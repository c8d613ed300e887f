/** The sweep, for what leaked while Mooring was away, and the drain, for a cluster's last day. */
import { expect } from 'vitest';
import { manifest } from '../../../cluster/scenarios/harness/cluster.js';
import { CCM } from '../../../lab/aws/index.js';
import { clusterIdOf, DELETE, DELETE_UNTAGGED } from '../../../support/operator.js';
import { drain, Sweeper } from '../harness/commands.js';
import { annotated, byClass, classic, nlb } from '../harness/forms.js';
import { stackOf } from '../harness/other-owners.js';
import type { AwsScenario, AwsStage } from '../harness/stage.js';
import { BALANCER, CLASSIC, GROUP, RULE, TARGET_GROUP } from '../harness/witness.js';

const EACH_KIND = ['classic', 'network', 'newer'];

async function serveEachKind(stage: AwsStage) {
  const served = [
    await stage.serve('classic', classic()),
    await stage.serve('network', nlb()),
    await stage.serve('newer', byClass()),
  ];
  return { own: served.flatMap(({ own }) => own), shared: served.flatMap(({ shared }) => shared) };
}

/** The controllers are dead, so nobody else removes what their last Services shared. */
async function leaveOnlyShared(stage: AwsStage) {
  const served = [await stage.serve('network', nlb()), await stage.serve('newer', byClass())];
  await stage.deleteUnattended('network', 'newer');
  for (const { service } of served) await stage.released(service);
  return served.flatMap(({ shared }) => shared);
}

const sweep = (name: string, play: AwsScenario['play']): AwsScenario => ({
  name: `sweep: ${name}`,
  isUnguarded: true,
  letsGoEarly: true,
  play,
});

export const sweeps: AwsScenario[] = [
  {
    ...sweep(
      "it deletes only with --include-untagged and a plan, and never for an author's copy of Mooring's tag",
      async (stage) => {
        const tag = `mooring-cluster-${await clusterIdOf(stage.plane)}=`;
        const { own, shared } = await serveEachKind(stage);
        const forged = await stage.serve('forged', nlb({ 'additional-resource-tags': tag }));
        await stage.judge.want(...(await stage.serve('live', nlb())).own, ...forged.own, ...shared);
        await stage.deleteUnattended(...EACH_KIND, 'forged');
        if (!stage.mooring) return;

        const sweeper = new Sweeper(stage);
        const { code, report, about } = await sweeper.report('--min-age=0');
        expect(code).toBe(2);
        expect(own.map(about)).toMatchObject(
          own.map(() => ({ verdict: 'orphan', hold: { reason: 'Untagged' } })),
        );
        const plan = sweeper.savePlan(report);
        await sweeper.report(...DELETE, plan);
        await sweeper.report(...DELETE_UNTAGGED);
        expect(stage.witness.writesOfMooring).toEqual([]);
        expect(await sweeper.report(...DELETE_UNTAGGED, plan)).toMatchObject({ code: 0 });
      },
    ),
    leaksAlone: [CLASSIC, BALANCER, BALANCER, GROUP, GROUP, RULE, RULE, TARGET_GROUP, TARGET_GROUP],
  },
  sweep('what has no date must be an orphan in a plan that is as old as --min-age', async (stage) => {
    await stage.startController(CCM, { managesNlbGroups: true });
    const served = [
      await stage.serve('classic', classic()),
      await stage.serve('network', nlb()),
      await stage.serve('newer', byClass()),
    ];
    await stage.deleteUnattended(...EACH_KIND);
    for (const { balancer } of served) await stage.person.deleteBalancer(balancer);
    stage.aws.settings.lingerMs = 0;
    if (!stage.mooring) return;

    const sweeper = new Sweeper(stage, ['--include-untagged']);
    const undated = served.flatMap(({ own, balancer }) => own.filter((each) => each !== balancer));
    const { report } = await sweeper.report();
    const plan = sweeper.savePlan(report);
    const { about } = await sweeper.report('--delete', '--yes', '--min-age=1h', plan);
    expect(undated.map(about)).toMatchObject(undated.map(() => ({ hold: { reason: 'TooYoung' } })));
    expect(stage.witness.writesOfMooring).toEqual([]);
    // The run in between has let the plan age.
    expect(await sweeper.report('--delete', '--yes', '--min-age=200ms', plan)).toMatchObject({ code: 0 });
  }),
  sweep('the NLB of an annotated NodePort Service and a protected one are no orphans', async (stage) => {
    const live = await stage.serve('live', annotated({}, { type: 'NodePort' }));
    const locked = await stage.serve('locked', nlb());
    await stage.serve('leaked', byClass());
    await stage.person.setProtection(locked.balancer, true);
    await stage.judge.want(...live.own, ...locked.own);
    await stage.deleteUnattended('locked', 'leaked');
    if (stage.mooring) await new Sweeper(stage).recklessly();
  }),
  sweep(
    "a gone cluster's leftovers stay while its instances live, and go once they are dead",
    async (stage) => {
      const { judge } = stage;
      await judge.want(...(await stage.serve('newer', byClass())).own);
      const old = await stage.sibling('old');
      const { own, shared } = await serveEachKind(old);
      await old.killControllers();
      const stopWanting = await judge.want(...own, ...shared);
      const sweeper = Sweeper.ofGone(stage, 'old');
      if (stage.mooring) await sweeper.recklessly();
      await stopWanting();

      await old.endNode();
      if (stage.mooring) await sweeper.recklessly();
    },
  ),
];

export const drains: AwsScenario[] = [
  {
    name: 'drain: with both controllers alive, and no annotated NodePort Service can be made afterwards',
    async play(stage) {
      await serveEachKind(stage);
      await stage.serve('ports', annotated({}, { type: 'NodePort' }));
      if (!(await drain(stage, 0, [...EACH_KIND, 'ports']))) return;
      const { api } = stage.plane;
      const create = (form: object) => api.create(`${stage.team.path()}?dryRun=All`, manifest('late', form));
      await expect(create(annotated({}, { type: 'NodePort' }))).rejects.toThrow('mooring drain');
      await create({ spec: { type: 'NodePort' } });
    },
  },
  {
    name: 'drain: with both controllers dead, the shared group and rules go last',
    async play(stage) {
      const { own, shared } = await serveEachKind(stage);
      await stage.killControllers();
      for (const name of EACH_KIND) await stage.strip(name);
      if (!(await drain(stage, 0, EACH_KIND))) return;
      const deletedAt = ({ id }: { id: string }) => stage.witness.deletions(id)[0].time;
      const balancers = own.filter(({ kind }) => kind === BALANCER);
      const [mtu, ...backend] = shared;
      expect(deletedAt(mtu)).toBeGreaterThan(deletedAt(balancers[0]));
      for (const each of backend) expect(deletedAt(each)).toBeGreaterThan(deletedAt(balancers[1]));
    },
  },
  {
    name: "drain: the shared group and its rule stay while an Ingress's load balancer uses them",
    async play(stage) {
      const { shared } = await stage.serve('web', byClass());
      await stage.killControllers();
      await stackOf(stage, 'ingress', { alsoIn: shared.filter(({ kind }) => kind === GROUP) });
      await stage.judge.want(...shared);
      await stage.strip('web');
      const drained = await drain(stage, 0, ['web']);
      if (drained) expect(shared.map(drained.about)).toMatchObject(shared.map(() => ({ outcome: 'stays' })));
    },
  },
  {
    name: "drain: it leaves the Service of a kept load balancer that has lost its cluster's tag",
    async play(stage) {
      const { aws, cluster, judge } = stage;
      const { own, balancer } = await stage.serve('web', classic());
      const LoadBalancerNames = [balancer.id];
      await aws.elb.addTags({ LoadBalancerNames, Tags: [{ Key: 'mooring-keep', Value: 'yes' }] });
      await aws.elb.removeTags({
        LoadBalancerNames,
        Tags: [{ Key: `kubernetes.io/cluster/${cluster.name}` }],
      });
      await judge.want(...own);
      if (!stage.mooring) return;
      await drain(stage, 2, []);
      expect((await stage.team.get('web'))?.metadata.deletionTimestamp).toBeUndefined();
    },
  },
  {
    name: 'drain: it leaves a Service whose node rule a kept load balancer relies on too',
    async play(stage) {
      const { aws, person, judge } = stage;
      const front = await person.createGroup('front', {});
      const form = classic({ 'security-groups': front.id });
      const [web, kept] = [await stage.provide('web', form), await stage.provide('kept', form)];
      expect(web.rules).toHaveLength(1);
      await aws.elb.addTags({
        LoadBalancerNames: [kept.balancer.id],
        Tags: [{ Key: 'mooring-keep', Value: 'yes' }],
      });
      await judge.want(front, ...web.own, ...kept.own);
      if (!stage.mooring) return;
      await drain(stage, 2, []);
      expect((await stage.team.get('web'))?.metadata.deletionTimestamp).toBeUndefined();
    },
  },
  {
    name: 'drain: the shared group and rules go, though the last Service went before',
    async play(stage) {
      const shared = await leaveOnlyShared(stage);
      const drained = await drain(stage, 0, []);
      if (drained)
        expect(shared.map(drained.about)).toMatchObject(shared.map(() => ({ outcome: 'released' })));
    },
  },
  {
    name: 'drain: an unused shared group stays while another cluster in the VPC has the same name',
    async play(stage) {
      // The first is cloud-provider-aws's rule, on a group that only this cluster's Nodes have.
      const [, ...backend] = await leaveOnlyShared(stage);
      await stage.sibling(stage.cluster.name);
      await stage.judge.want(...backend);
      await drain(stage, 0, []);
    },
  },
  {
    name: "drain: the shared rules stay while a machine that is no Node here has the Nodes' group",
    async play(stage) {
      const { aws, cluster, judge } = stage;
      const shared = await leaveOnlyShared(stage);
      const elsewhere = { ...cluster, instances: [] };
      await judge.want(
        ...shared,
        ...(await stage.madeBy(() => aws.addInstance(elsewhere, [cluster.nodeGroup]))),
      );
      await drain(stage, 0, []);
    },
  },
  {
    name: "drain: given another cluster's name, it refuses, and that one's unused shared group stays",
    async play(stage) {
      const staging = await stage.sibling('staging');
      const { own, shared, balancer } = await staging.serve('web', byClass());
      await staging.killControllers();
      await staging.person.deleteBalancer(balancer);
      stage.aws.settings.lingerMs = 0;
      await stage.judge.want(...own.filter((each) => each !== balancer), ...shared);
      const settings = ['--conventions=aws', `--aws-vpc-id=${stage.cluster.vpc.id}`];
      const drained = await drain(stage, 1, [], ...settings, '--cluster-name=staging');
      if (drained) expect(drained.report.problems).toEqual([expect.stringContaining('prod, not staging')]);
    },
  },
];
