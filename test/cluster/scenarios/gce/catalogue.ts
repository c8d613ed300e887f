/** Whatever a story does not declare wanted must be gone at its end. */
import { expect } from 'vitest';
import {
  balancerName,
  CONTROLLER,
  GLOBAL,
  HOST_PROJECT,
  instanceLink,
  INTERNAL,
  pathOf,
  REGIONAL,
  SHARED_BACKEND,
} from '../../../lab/gce/index.js';
import { CLEANUP_FINALIZER } from '../../../lab/occm/index.js';
import { expectEventually } from '../../../lab/expect.js';
import { eventually } from '../../../lab/wait.js';
import { FINALIZER, PATIENCE, type ServiceOptions } from '../harness/cluster.js';
import { FIRST_ID, MOORING, SECOND_ID, type GceScenario, type GceStage } from './stage.js';

const LOCAL: ServiceOptions = { spec: { externalTrafficPolicy: 'Local' } };
const NODE_CHECK = /-node$/;
const NODE_CHECK_AND_FIREWALL = /-node(-http-hc|-hc)?$/;
const RBS = { 'cloud.google.com/l4-rbs': 'enabled' };
const FORBIDDEN = { kind: 'error', status: 403, reason: 'forbidden' } as const;

const idChanges = (form: string, check: string, options?: ServiceOptions): GceScenario => ({
  name: `the cluster ID changes under an ${form} load balancer`,
  leaksAlone: ['firewall', check],
  async play(stage) {
    const { service } = await stage.serve('web', options);
    const shared = stage.rows(NODE_CHECK_AND_FIREWALL);
    if (stage.mooring) await stage.recorded(service, shared, 'shared');
    await stage.changeClusterId();
    await stage.team.delete('web');
    await stage.team.gone('web');
    if (stage.mooring) expect(stage.rows(NODE_CHECK_AND_FIREWALL)).toEqual([]);
    await stage.judge.want(...stage.rows(/instanceGroups/));
  },
});

/** A pool of another cluster's, in another region, on this cluster's check. */
const siblingPool = (stage: GceStage, check = stage.rows(NODE_CHECK)[0]) =>
  stage.user.insert('projects/shop/regions/asia-east1/targetPools', {
    name: 'sibling',
    healthChecks: [check.selfLink],
  });

/** Serves `web`, and supersedes the ID that its check is named for. */
async function serveUnderOldId(stage: GceStage, options?: ServiceOptions) {
  const served = await stage.serve('web', options);
  await stage.changeClusterId();
  return served;
}

/** The controller takes off its finalizers though the host project has refused it, and Mooring must go on. */
async function deleteWithFirewallsRefused(stage: GceStage) {
  const hosted = { method: 'DELETE', path: new RegExp(`^projects/${HOST_PROJECT}/`) };
  const [, ours] = [CONTROLLER, MOORING].map((actor) =>
    stage.simulator.inject({ ...hosted, actor }, FORBIDDEN),
  );
  await stage.team.delete('web');
  if (!stage.mooring) return;
  const { message } = await stage.team.condition('web', 'CloudRefused');
  expect(message).toContain(`role in project ${HOST_PROJECT}`);
  ours.lift();
}

/** The names of what this actor has deleted. */
const deletedBy = ({ simulator }: GceStage, who: string) =>
  simulator.deletions.filter(({ by }) => by === who).map(({ row }) => row.name);

export const healthCheckLeak = idChanges('external', 'httpHealthCheck');

/** The reported leak and its nearest kin. They are rows of the scorecard. */
export const gceScenarios: GceScenario[] = [
  healthCheckLeak,
  idChanges('internal', 'healthCheck', { annotations: INTERNAL }),
  {
    name: 'the forwarding rule is removed by hand, and an older controller skips the rest',
    leaksAlone: ['firewall', 'firewall', 'httpHealthCheck', 'targetPool'],
    async play(stage) {
      await stage.startController({ ownFinalizers: false });
      const { rule } = await stage.serve('web', LOCAL);
      stage.user.remove(pathOf(rule));
      await stage.team.delete('web');
    },
  },
  {
    name: 'two Services share a superseded node check, and the last one out removes it',
    leaksAlone: ['firewall', 'httpHealthCheck'],
    async play(stage) {
      await stage.serve('first');
      const { own } = await serveUnderOldId(stage);
      const release = await stage.judge.want(...own, ...stage.rows(NODE_CHECK_AND_FIREWALL));
      await stage.team.delete('first');
      await stage.team.gone('first');
      await release();
      await stage.team.delete('web');
    },
  },
  {
    name: 'an operation is DONE with an error',
    leaksAlone: ['backendService', 'firewall', 'firewall', 'forwardingRule', 'healthCheck'],
    async play(stage) {
      await stage.serve('web', { annotations: INTERNAL, ...LOCAL });
      await stage.judge.want(...stage.rows(/instanceGroups/));
      const failure = stage.simulator.inject(
        { method: 'DELETE', path: /backendServices/ },
        { kind: 'failed operation', code: 'INTERNAL_ERROR' },
      );
      await stage.deleteUnattended('web');
      if (!stage.mooring) return;
      expect((await stage.team.condition('web', 'CloudRefused')).message).toContain('INTERNAL_ERROR');
      failure.lift();
    },
  },
  {
    name: "the host project refuses to delete a Shared VPC's firewall rules",
    networkProject: HOST_PROJECT,
    leaksAlone: ['firewall', 'firewall'],
    async play(stage) {
      await stage.serve('web', LOCAL);
      await deleteWithFirewallsRefused(stage);
    },
  },
];

/** Played with Mooring only, unless they name a leak. */
export const gceEdgeCases: GceScenario[] = [
  {
    name: 'three Services leave a superseded shared backend service at once',
    async play(stage) {
      const names = ['one', 'two', 'three'];
      for (const name of names) await stage.serve(name, { annotations: { ...INTERNAL, ...SHARED_BACKEND } });
      await stage.judge.want(...stage.rows(/instanceGroups/));
      await stage.changeClusterId();
      await Promise.all(names.map((name) => stage.deleteUnattended(name)));
    },
  },
  {
    name: 'the node check of the current ID stays, and holds nobody even while a region is down',
    async play(stage) {
      await stage.serve('web');
      await stage.judge.want(...stage.rows(NODE_CHECK_AND_FIREWALL));
      stage.simulator.options.unreachable = ['regions/asia-east1'];
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'the node check stays when its ID becomes current again',
    async play(stage) {
      const { service } = await serveUnderOldId(stage);
      const shared = stage.rows(NODE_CHECK_AND_FIREWALL);
      await stage.recorded(service, shared, 'owned');
      expect((await stage.team.record(service))?.status).toMatchObject({
        clusterNames: [FIRST_ID, SECOND_ID],
      });
      await stage.setClusterId({ uid: FIRST_ID });
      await stage.judge.want(...shared);
      await stage.deleteUnattended('web');
    },
  },
  {
    name: "a sibling cluster's pool, on a later page and behind an unreachable region, keeps the check",
    async play(stage) {
      const { options } = stage.simulator;
      await serveUnderOldId(stage);
      const filler = stage.user.insert('projects/shop/regions/africa-south1/targetPools', { name: 'filler' });
      await stage.judge.want(filler, siblingPool(stage), ...stage.rows(NODE_CHECK_AND_FIREWALL));
      Object.assign(options, { pageSize: 1, unreachable: ['regions/asia-east1'] });
      await stage.deleteUnattended('web');
      const { message } = await stage.team.condition('web', 'CloudUnreadable');
      expect(message).toContain('regions/asia-east1 is unreachable');
      options.unreachable = [];
    },
  },
  ...(['in the reply', 'in the operation'] as const).map((form): GceScenario => ({
    name: `a user that no list shows keeps the check and its firewall, with "in use" ${form}`,
    async play(stage) {
      stage.simulator.options.inUse = form;
      await serveUnderOldId(stage, { annotations: INTERNAL });
      await stage.judge.want(...stage.rows(/instanceGroups/));
      const healer = stage.user.insert(`${REGIONAL}/instanceGroupManagers`, {
        name: 'healer',
        autoHealingPolicies: [{ healthCheck: stage.rows(NODE_CHECK)[0].selfLink }],
      });
      const release = await stage.judge.want(...stage.rows(NODE_CHECK_AND_FIREWALL));
      await stage.deleteUnattended('web');
      await expectEventually(async () => {
        const { message } = await stage.team.condition('web', 'Deleting');
        expect(message).toContain('instanceGroupManagers/healer still uses it');
      }, PATIENCE);
      await release();
      stage.user.remove(pathOf(healer));
    },
  })),
  {
    name: 'Mooring dies between the check and its firewall',
    async play(stage) {
      await serveUnderOldId(stage);
      const refusal = stage.simulator.inject(
        { actor: MOORING, method: 'DELETE', path: /-node-http-hc$/ },
        FORBIDDEN,
      );
      await stage.team.delete('web');
      await stage.team.condition('web', 'CloudRefused');
      expect(stage.rows(NODE_CHECK)).toEqual([]);
      await stage.mooring!.restart();
      refusal.lift();
    },
  },
  {
    name: 'a sibling cluster makes the check anew before its firewall has gone',
    async play(stage) {
      const { service } = await serveUnderOldId(stage);
      const [{ name, description }] = stage.rows(NODE_CHECK);
      const refusal = stage.simulator.inject(
        { actor: MOORING, method: 'DELETE', path: /-node-http-hc$/ },
        FORBIDDEN,
      );
      await stage.team.delete('web');
      await stage.team.condition('web', 'CloudRefused');
      stage.user.insert(`${GLOBAL}/httpHealthChecks`, { name, description });
      await stage.judge.want(...stage.rows(NODE_CHECK_AND_FIREWALL));
      await eventually(async () => (await stage.team.record(service))?.status.phase !== 'Deleting', PATIENCE);
      refusal.lift();
    },
  },
  {
    name: 'a Local Service loses its check by hand, and the controller skips its firewall rule',
    leaksAlone: ['firewall'],
    async play(stage) {
      await stage.serve('web', LOCAL);
      for (const kind of [/forwardingRules/, /targetPools/, /httpHealthChecks/])
        stage.user.remove(pathOf(stage.rows(kind)[0]));
      await stage.team.delete('web');
    },
  },
  {
    name: 'a rate limit holds the Service until it passes',
    async play(stage) {
      await stage.serve('web', LOCAL);
      const limit = stage.simulator.inject({ actor: MOORING }, { ...FORBIDDEN, reason: 'rateLimitExceeded' });
      await stage.deleteUnattended('web');
      expect((await stage.team.condition('web', 'CloudUnreadable')).message).toContain('rate limit');
      limit.lift();
    },
  },
  {
    name: 'a half-built load balancer is left while its Service lives, and goes with it',
    leaksAlone: ['address', 'firewall', 'firewall', 'httpHealthCheck', 'targetPool'],
    async play(stage) {
      const quota = stage.simulator.inject(
        { method: 'POST', path: /forwardingRules/ },
        { kind: 'failed operation', code: 'QUOTA_EXCEEDED' },
      );
      // The controller gives the address back after a failure, if it can.
      stage.simulator.inject({ actor: CONTROLLER, method: 'DELETE', path: /addresses/ }, FORBIDDEN);
      await stage.startController({ ownFinalizers: false });
      const service = await stage.team.create('web', LOCAL);
      await eventually(() => quota.hits > 1, PATIENCE);
      await stage.wantLoneNodeFirewall();
      const own = stage.rows(new RegExp(balancerName(service)));
      const release = await stage.judge.want(...own);
      if (stage.mooring) await stage.recorded(service, own, 'owned');
      await release();
      await stage.team.delete('web');
    },
  },
  {
    name: 'a superseded check that never got its pool is left, and reported',
    async play(stage) {
      const quota = stage.simulator.inject({ method: 'POST', path: /targetPools/ }, FORBIDDEN);
      stage.simulator.inject({ actor: CONTROLLER, method: 'DELETE', path: /addresses/ }, FORBIDDEN);
      await stage.startController();
      const service = await stage.team.create('web');
      await eventually(() => quota.hits > 0, PATIENCE);
      await stage.recorded(service, stage.rows(new RegExp(balancerName(service))));
      await stage.killController();
      await stage.changeClusterId();
      await stage.judge.want(...stage.rows(NODE_CHECK_AND_FIREWALL));
      await stage.deleteUnattended('web');
      stage.judge.expectUnverified(service);
      expect(await stage.team.event('web', 'Unverified')).toContain(`k8s-${FIRST_ID}-node`);
    },
  },
  {
    name: "a user's reserved address stays, and a firewall rule with a new address in its description goes",
    async play(stage) {
      const reserved = stage.user.insert(`${REGIONAL}/addresses`, { name: 'shop-front' });
      await stage.judge.want(reserved);
      const spec = { ...LOCAL.spec, loadBalancerIP: String(reserved.address) };
      const { service } = await stage.serve('web', { spec });
      await stage.recorded(service, [reserved], 'borrowed');
      const [firewall] = stage.rows(/k8s-fw-/);
      stage.user.update(pathOf(firewall), {
        description: firewall.description!.replace('203.0.113', '192.0.2'),
      });
      await stage.deleteUnattended('web');
    },
  },
  {
    name: "someone's forwarding rule on the pool keeps all that it needs",
    async play(stage) {
      const { rule, own } = await stage.serve('web', LOCAL);
      const second = stage.user.insert(`${REGIONAL}/forwardingRules`, {
        name: 'second',
        target: rule.target,
      });
      await stage.judge.want(second, ...own.filter((row) => row !== rule));
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'the label mooring-keep on a forwarding rule keeps the whole load balancer',
    async play(stage) {
      const { rule } = await serveUnderOldId(stage);
      stage.user.update(pathOf(rule), { labels: { 'mooring-keep': '' } });
      await stage.judge.wantAllThatExists();
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'the label mooring-keep does not stop a running controller',
    async play(stage) {
      const { service, rule, own } = await stage.serve('web', LOCAL);
      stage.user.update(pathOf(rule), { labels: { 'mooring-keep': '' } });
      await stage.recorded(service, [rule], 'kept');
      await stage.team.delete('web');
      await eventually(() => stage.rows(new RegExp(rule.name)).length === 0, PATIENCE);
      expect(deletedBy(stage, CONTROLLER)).toEqual(expect.arrayContaining(own.map(({ name }) => name)));
      expect(deletedBy(stage, MOORING)).toEqual([]);
    },
  },
  {
    name: "someone's forwarding rule on the pool does not keep a running controller from its firewall rule",
    async play(stage) {
      const { rule, own } = await stage.serve('web', LOCAL);
      const second = stage.user.insert(`${REGIONAL}/forwardingRules`, {
        name: 'second',
        target: rule.target,
      });
      const firewall = `k8s-fw-${rule.name}`;
      await stage.judge.want(second, ...own.filter((row) => row !== rule && row.name !== firewall));
      await stage.team.delete('web');
      await eventually(async () => !(await stage.team.isHeld('web')), PATIENCE);
      expect(deletedBy(stage, CONTROLLER)).toContain(firewall);
      expect(deletedBy(stage, MOORING)).toEqual([]);
      // The controller cannot delete the pool, and so holds the Service for good.
      await stage.killController();
      for (const finalizer of ['gke.networking.io/l4-netlb-v1', CLEANUP_FINALIZER])
        await stage.team.removeFinalizer('web', finalizer);
    },
  },
  {
    name: "a pool that has come to serve another cluster's instances stays, with all its load balancer",
    async play(stage) {
      await stage.serve('web', LOCAL);
      const [pool] = stage.rows(/targetPools/);
      stage.user.update(pathOf(pool), { instances: [instanceLink('a-siblings-node')] });
      await stage.judge.wantAllThatExists();
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'l4-rbs means nothing on an internal Service, which is cleaned up to the end',
    networkProject: HOST_PROJECT,
    async play(stage) {
      await stage.serve('web', { annotations: { ...INTERNAL, ...RBS }, ...LOCAL });
      await deleteWithFirewallsRefused(stage);
    },
  },
  {
    name: 'a teardown goes on when the finalizer that outranked l4-rbs comes off',
    networkProject: HOST_PROJECT,
    async play(stage) {
      await stage.serve('web', LOCAL);
      await stage.team.annotate('web', RBS);
      await stage.synced('web');
      await deleteWithFirewallsRefused(stage);
    },
  },
  {
    name: 'a Service that ingress-gce takes up is left alone, and says so',
    async play(stage) {
      const { team, user } = stage;
      const finalizer = 'gke.networking.io/l4-netlb-v2';
      const service = await team.create('web');
      await eventually(() => team.record(service), PATIENCE);
      await team.patch('web', { metadata: { finalizers: [finalizer] } });
      for (const [collection, domain] of [
        ['addresses', 'kubernetes.io'],
        ['forwardingRules', 'networking.gke.io'],
      ]) {
        const description = JSON.stringify({ [`${domain}/service-name`]: `${team.namespace}/web` });
        await stage.judge.want(
          user.insert(`${REGIONAL}/${collection}`, { name: balancerName(service), description }),
        );
      }
      expect(await team.event('web', 'LeftAlone')).toContain('ingress-gce manages this Service');
      await team.create('classy', { spec: { loadBalancerClass: 'networking.gke.io/l4-regional-external' } });
      expect(await team.event('classy', 'LeftAlone')).toContain('ingress-gce manages this Service');
      await eventually(
        async () => !(await team.get('web'))!.metadata.finalizers!.includes(FINALIZER),
        PATIENCE,
      );

      // Once the finalizer is off, only the forwarding rule's description tells whose they are.
      await eventually(async () => !(await team.record(service)), PATIENCE);
      await team.removeFinalizer('web', finalizer);
      await stage.recorded(service, stage.rows(/forwardingRules/), 'borrowed');
      await stage.recorded(service, stage.rows(/addresses/), 'shared');
      await team.delete('web');
    },
  },
];
