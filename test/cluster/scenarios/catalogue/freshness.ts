/** A claim that arrives between a look and a delete. */
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Call } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { clusterIdOf, DELETE, markedBalancer, Operator } from '../../../support/operator.js';
import { behindApiProxy, startApiProxy } from '../harness/api-proxy.js';
import { expectHold } from '../harness/checks.js';
import { PATIENCE } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

/** Longer than Mooring relies on a read without making it again. */
const STALE_MS = 3500;

async function addSharer({ user }: Stage, { id, tags = [] }: { id: string; tags?: string[] }) {
  await user.loadBalancers.update(id, { tags: [...tags, 'kube_service_other_bank_api'] });
  await user.settled(id);
}

const isDelete = ({ method, path }: Call) => method === 'DELETE' && !path.includes('/tags/');

/** Resolves once the guard has tried more than one delete. The cloud refuses them until told otherwise. */
async function onTheBrink(stage: Stage) {
  await stage.killController();
  const refusal = stage.gateway.inject(isDelete, { kind: 'status', status: 409 });
  await stage.deleteUnattended('web');
  await eventually(() => refusal.hits > 1, PATIENCE);
  return refusal;
}

export const freshness: Scenario[] = [
  {
    name: "another Service claims an address while the guard's watch is open and brings nothing",
    slow: true,
    async play(stage) {
      const { team, gateway } = stage;
      const proxy = stage.mooring && (await behindApiProxy(stage));
      const { address } = await stage.serve('web');
      await stage.judge.want(address);
      if (!proxy) return stage.deleteUnattended('web');

      const refusal = await onTheBrink(stage);
      const mend = proxy.stallWatches('/api/v1/services');
      await team.create('heir', { spec: { loadBalancerIP: address.floating_ip_address } });
      const looks = (count: number, from = gateway.calls.length) =>
        eventually(() => {
          const calls = gateway.calls.slice(from);
          const reads = calls.filter(({ method, path }) => method === 'GET' && path.endsWith('/floatingips'));
          return reads.length >= count || calls.some((call) => isDelete(call) && call.forwarded);
        }, PATIENCE);
      await looks(4);
      refusal.remove();
      await looks(12);
      expect(await stage.user.floatingIps.find(address.id)).toBeDefined();
      mend();
      await team.gone('web');
      await stage.startController();
      await stage.judge.want(...(await stage.served('heir')).all);
    },
  },
  {
    name: 'a sharer joins while the sweep waits for the cluster, between its read and its delete',
    slow: true,
    async play(stage) {
      const { plane, gateway } = stage;
      await stage.stopMooring();
      const marks = { service: 'shop/web', clusterId: await clusterIdOf(plane) };
      const { balancer, address } = await markedBalancer(stage.user, marks);
      await stage.judge.want(balancer, address);
      if (!stage.mooring) return;

      const since = gateway.calls.length;
      let hasJoined = false;
      const proxy = await startApiProxy(plane, async (moment, { path }) => {
        // Only the second look asks for a resource by its ID.
        const isSecondLook = gateway.calls.slice(since).some((call) => call.path.endsWith(address.id));
        if (moment !== 'after' || path !== '/api/v1/services' || !isSecondLook || hasJoined) return undefined;
        hasJoined = true;
        await Promise.all([addSharer(stage, balancer), delay(STALE_MS)]);
        return undefined;
      });
      stage.afterwards(proxy.stop);
      const KUBECONFIG = await plane.kubeconfigFor('kube-system', 'mooring', proxy.url);
      const operator = new Operator(plane, gateway, { KUBECONFIG, MOORING_CLUSTER_NAME: 'prod' });
      const { about } = await operator.report(...DELETE);
      expect(about(address)?.deletion?.outcome).toBe('spared');
    },
  },
  {
    name: "a sharer joins while the last read of the guard's pass is slow",
    slow: true,
    values: { cloudTimeout: '60s' },
    async play(stage) {
      const { gateway } = stage;
      const { balancer, address } = await stage.serve('web');
      await stage.judge.want(balancer, address);
      if (!stage.mooring) return stage.deleteUnattended('web');

      const refusal = await onTheBrink(stage);
      // A listing of the whole project is the resync's, and no part of a pass.
      const isOfPass = ({ method, query }: Call) =>
        method === 'GET' && [...query.keys()].sort().join() !== 'limit,project_id';
      const last = gateway.calls.slice(0, gateway.calls.findLastIndex(isDelete)).findLast(isOfPass)!;
      const slowRead = gateway.after(
        ({ path, query }) => path === last.path && `${query}` === `${last.query}`,
        async () => {
          await delay(STALE_MS);
          await addSharer(stage, balancer);
          refusal.remove();
        },
        { times: 1 },
      );
      await stage.team.gone('web');
      expect(slowRead.hits).toBe(1);
    },
  },
  {
    name: 'every look at the cloud takes longer than --max-read-age',
    slow: true,
    needsSimulator: true,
    values: { maxReadAge: '1s' },
    async play(stage) {
      const { all } = await stage.serve('web');
      await stage.killController();
      const stopWanting = await stage.judge.want(...all);
      const slowness = stage.gateway.after({ method: 'GET', path: /loadbalancers|listeners/ }, () =>
        delay(1200),
      );
      await stage.deleteUnattended('web');
      await expectHold(stage, 'web', 'CloudTooSlow', 'max-read-age');
      await stopWanting();
      slowness.remove();
    },
  },
];
