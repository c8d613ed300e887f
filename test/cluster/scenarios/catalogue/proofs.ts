/** What the controller plainly made is cleaned up, on clouds and in states that make it hard to prove or to delete. */
import { expect } from 'vitest';
import { expectEventually } from '../../../lab/expect.js';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { eventually } from '../../../lab/wait.js';
import { clusterIdOf, DELETE, DELETE_UNTAGGED, markedAddress } from '../../../support/operator.js';
import { expectVerdict, expectWarning, resyncs } from '../harness/checks.js';
import { emptyCluster, FINALIZER, PATIENCE } from '../harness/cluster.js';
import { lookAlikes } from '../harness/marks.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';
import { operatorOf, sweepRecklessly } from '../harness/sweep.js';

const MINUTE = 60_000;

/** Returns what lifts the policy. */
async function denyFinalizerRemoval(stage: Stage) {
  const { plane, team } = stage;
  const root = '/apis/admissionregistration.k8s.io/v1';
  const [policies, bindings] = [
    `${root}/validatingadmissionpolicies`,
    `${root}/validatingadmissionpolicybindings`,
  ];
  const metadata = { name: 'finalizers-stay' };
  const lift = () =>
    Promise.all([policies, bindings].map((path) => plane.api.delete(`${path}/${metadata.name}`)));
  stage.afterwards(lift);
  const holds = (object: string) => `'${FINALIZER}' in ${object}.metadata.?finalizers.orValue([])`;
  const rule = { apiGroups: [''], apiVersions: ['v1'], operations: ['UPDATE'], resources: ['services'] };
  const validation = {
    expression: `!(${holds('oldObject')}) || ${holds('object')}`,
    message: 'ask the platform team',
  };
  // Shows when the policy has come into force. Mooring's webhook would put back a finalizer that a probe took off.
  const probe = { expression: '!has(object.metadata.labels)', message: 'no labels' };
  await plane.api.create(policies, {
    metadata,
    spec: { matchConstraints: { resourceRules: [rule] }, validations: [validation, probe] },
  });
  await plane.api.create(bindings, {
    metadata,
    spec: { policyName: metadata.name, validationActions: ['Deny'] },
  });
  const labelled = { metadata: { labels: { probe: '' } } };
  await expectEventually(() =>
    expect(plane.api.patch(`${team.path('web')}?dryRun=All`, labelled)).rejects.toThrow(probe.message),
  );
  return lift;
}

export const proofs: Scenario[] = [
  {
    name: "a load balancer on the user's port is deleted by hand, and the guard or the sweep frees its address",
    slow: true,
    letsGoEarly: true,
    leaksAlone: ['floating IP'],
    async play(stage) {
      const { user } = stage;
      const onOwnPort = async (name: string) => {
        const port = await user.createPort({ name: 'made by hand' });
        await stage.judge.want(port);
        return stage.serve(name, { annotations: { [ANNOTATIONS.portId]: port.id } });
      };
      const [guarded, swept] = [await onOwnPort('guarded'), await onOwnPort('swept')];
      await resyncs(stage, 2);
      await stage.killController();
      for (const { balancer } of [guarded, swept]) await user.deleteLoadBalancer(balancer.id);
      await stage.abandon(guarded);
      if (!stage.mooring) return stage.abandon(swept);
      expect(await user.floatingIps.find(guarded.address.id)).toBeUndefined();

      await stage.killMooring();
      await emptyCluster(stage.plane);
      await operatorOf(stage).report(...DELETE);
    },
  },
  {
    name: 'a leak goes by a plan while its namesake lives, served by another load balancer',
    slow: true,
    letsGoEarly: true,
    leaksAlone: ['load balancer', 'floating IP'],
    async play(stage) {
      const { user } = stage;
      await stage.stopMooring();
      const leak = await stage.serve('web');
      await stage.abandon(leak);
      const balancer = await user.createLoadBalancer({ name: 'made by hand' });
      await user.createFloatingIp({ port_id: balancer.vip_port_id });
      await stage.judge.want(
        ...(await stage.serve('web', { annotations: { [ANNOTATIONS.id]: balancer.id } })).all,
      );
      if (!stage.mooring) return;

      const { about } = await operatorOf(stage).report(...DELETE_UNTAGGED);
      for (const part of [leak.balancer, leak.address])
        expect(about(part)).toMatchObject({
          verdict: 'orphan',
          hold: { reason: 'NeedsPlan' },
          deletion: null,
        });
      await sweepRecklessly(operatorOf(stage));
    },
  },
  {
    name: 'an orphan that the cloud refuses to delete does not use up --max-deletes',
    slow: true,
    async play(stage) {
      const { user, gateway } = stage;
      const clusterId = await clusterIdOf(stage.plane);
      const orphans = await Promise.all(
        ['shop/a', 'shop/b'].map((service) => markedAddress(user, { service, clusterId })),
      );
      const [refused] = orphans.toSorted((a, b) => (a.id < b.id ? -1 : 1));
      await stage.judge.want(refused);
      if (!stage.mooring) return;
      gateway.inject({ method: 'DELETE', path: new RegExp(refused.id) }, { kind: 'status', status: 403 });
      const { about } = await operatorOf(stage).report(...DELETE, '--max-deletes=1');
      expect(about(refused)?.deletion?.outcome).toBe('failed');
    },
  },
  {
    name: 'each delete of a load balancer ends in ERROR, and Mooring warns of it',
    slow: true,
    async play(stage) {
      const { balancer } = await stage.serve('web');
      await stage.killController();
      const mend = stage.cloud.fail(balancer.id);
      await stage.deleteUnattended('web');
      await expectWarning(stage, 'web', 'DeleteFailed', 'ERROR');
      if (stage.mooring)
        expect((await stage.team.condition('web', 'DeleteFailed')).message).toContain('ERROR');
      mend();
    },
  },
  {
    name: "an admission policy refuses the removal of Mooring's finalizer",
    slow: true,
    async play(stage) {
      const { team } = stage;
      const { service } = await stage.serve('web');
      if (!stage.mooring) return team.delete('web');
      const lift = await denyFinalizerRemoval(stage);
      await team.delete('web');
      await expectWarning(stage, 'web', 'ReleaseRefused', 'ask the platform team');
      const isRefused = async () => (await team.record(service))?.status.reason === 'ReleaseRefused';
      await eventually(isRefused, PATIENCE);
      await resyncs(stage, 2);
      expect((await team.record(service))?.status).toMatchObject({
        phase: 'Deleting',
        reason: 'ReleaseRefused',
        message: expect.stringContaining('ask the platform team'),
      });
      await lift();
    },
  },
  {
    name: 'a load balancer vanishes from under its listener, which can never be deleted',
    slow: true,
    needsSimulator: true,
    async play(stage) {
      const { service, balancer, listeners } = await stage.serve('web');
      await stage.killController();
      stage.simulator.strandChildren(balancer.id);
      await stage.judge.want(...listeners);
      stage.judge.expectUnverified(service);
      await stage.deleteUnattended('web');
      await stage.team.gone('web');
      await expectVerdict(stage, service, listeners[0], 'unproven', 'Stranded');
    },
  },
  {
    name: "the cloud's clock is a minute behind",
    slow: true,
    simulator: { clockOffsetMs: -MINUTE },
    leaksAlone: ['load balancer', 'floating IP'],
    async play(stage) {
      await stage.serve('web');
      await stage.deleteUnattended('web');
    },
  },
  {
    name: "the cloud's clock is ten minutes ahead, and makes an older leak look like the Service's",
    slow: true,
    simulator: { clockOffsetMs: 10 * MINUTE },
    async play(stage) {
      const old = await lookAlikes(stage, 'web', stage.user, [stage.node]);
      const { listeners } = await stage.cloud.inventory();
      for (const { id } of [...old, ...listeners, { id: old[0].vip_port_id }])
        stage.simulator.backdate(id, 10 * MINUTE);
      await stage.judge.wantAllThatExists();
      const service = await stage.team.create('web');
      await expectVerdict(stage, service, old[0], 'unproven', 'OutsideLifetime');
      stage.judge.expectUnverified(service);
      await stage.team.delete('web');
    },
  },
  {
    name: 'the provider has no cascading delete',
    slow: true,
    simulator: { cascade: false },
    leaksAlone: ['load balancer', 'listener', 'pool'],
    async play(stage) {
      stage.afterwards(() => stage.simulator.configure({ cascade: true }));
      await stage.mooring?.setCloudConfig(
        stage.gateway.cloudConf({ loadBalancer: { 'cascade-delete': 'false' } }),
      );
      await stage.serve('web', { annotations: { [ANNOTATIONS.healthMonitor]: 'true' } });
      await stage.deleteUnattended('web');
    },
  },
];
