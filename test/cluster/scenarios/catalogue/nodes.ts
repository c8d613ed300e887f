/** Nodes come and go, with the controller or without it. */
import { expect } from 'vitest';
import { expectEventually } from '../../../lab/expect.js';
import { NODES, registerNode } from '../../../lab/kube/index.js';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { server } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { mooring as command } from '../../../support/program.js';
import { DELETE_UNTAGGED, markedBalancer, Operator } from '../../../support/operator.js';
import { expectVerdict, resyncs } from '../harness/checks.js';
import { conditionOf, PATIENCE } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

/** Both sides round their times down to a second, and no real Node is replaced as quickly as here. */
async function untilMembersHaveAged(stage: Stage, balancer: { id: string }) {
  const made = (await stage.members(balancer)).map(({ created_at }) => Date.parse(`${created_at}Z`));
  await eventually(() => Date.now() > Math.max(...made) + 2000);
}

/** Returns what gives the right back. */
async function forbidNodes(stage: Stage) {
  const { api } = stage.plane;
  const path = '/apis/rbac.authorization.k8s.io/v1/clusterroles/mooring';
  const { rules } = await api.get<{ rules: { resources: string[] }[] }>(path);
  const allow = () => api.patch(path, { rules });
  stage.afterwards(allow);
  await api.patch(path, { rules: rules.filter(({ resources }) => !resources.includes('nodes')) });
  return allow;
}

async function unprovenGauge({ mooring }: Stage, reason: string) {
  const [replica] = mooring!.replicas;
  const text = await (await fetch(`http://${replica.podIP}:${replica.port('metrics')}/metrics`)).text();
  return Number(
    new RegExp(`^mooring_unproven_resources\\{reason="${reason}"\\} (\\d+)`, 'm').exec(text)?.[1],
  );
}

export const nodes: Scenario[] = [
  {
    name: 'Nodes are replaced under a running controller, and then one goes while it is down',
    slow: true,
    leaksAlone: ['load balancer', 'floating IP', 'security group'],
    async play(stage) {
      const web = await stage.serve('web');
      await stage.addNode(server(2));
      await stage.replaceNode(stage.node, server(3));
      await expectEventually(async () => {
        const names = (await stage.members(web.balancer)).map(({ name }) => name);
        expect(names.toSorted()).toEqual([server(2).name, server(3).name]);
      }, PATIENCE);
      await stage.controllerAtRest();
      await stage.killController();
      await stage.removeNode(server(2));
      await stage.abandon(web);
    },
  },
  {
    name: 'all Nodes are replaced while the controller is down, and then the last one goes',
    slow: true,
    leaksAlone: ['load balancer', 'floating IP', 'security group'],
    async play(stage) {
      const [web, api] = [await stage.serve('web'), await stage.serve('api')];
      await stage.killController();
      await untilMembersHaveAged(stage, api.balancer);
      await stage.replaceNode(stage.node, server(2));
      await resyncs(stage, 2);
      await stage.abandon(web);
      await stage.removeNode(server(2));
      await stage.abandon(api);
    },
  },
  {
    name: 'a Node leaves the cluster while the controller is down, and its server goes on serving',
    slow: true,
    async play(stage) {
      await stage.addNode(server(2));
      const web = await stage.serve('web');
      await stage.killController();
      await stage.removeNode(server(2), { keepServer: true });
      await stage.judge.want(...web.all);
      await resyncs(stage, 2);
      await stage.abandon(web);
    },
  },
  {
    name: 'Mooring may not read Nodes, and deletes no load balancer until it may',
    slow: true,
    async play(stage) {
      const { team, plane, gateway, judge } = stage;
      const { service, balancer, address, listeners } = await stage.serve('web');
      await stage.killController();
      if (!stage.mooring) return stage.deleteUnattended('web');

      const orphan = await markedBalancer(stage.user, { service: 'shop/gone', members: [stage.node] });
      const stopWanting = await judge.want(balancer, address, ...listeners, orphan.balancer, orphan.address);
      const allow = await forbidNodes(stage);
      const KUBECONFIG = await plane.kubeconfigFor('kube-system', 'mooring');
      const mayList = () =>
        plane.kubectl('auth', 'can-i', 'list', 'nodes', '--as=system:serviceaccount:kube-system:mooring');
      await eventually(async () => (await mayList()).stdout.startsWith('no'));
      await stage.stopMooring();
      await stage.startMooring();
      await stage.deleteUnattended('web');
      await expectVerdict(stage, service, balancer, 'unknown');
      await resyncs(stage, 2);
      expect(conditionOf(await team.get('web'))?.message).toMatch(/Nodes/i);
      const operator = new Operator(plane, gateway, { KUBECONFIG, MOORING_CLUSTER_NAME: 'prod' });
      const { code, about } = await operator.report(...DELETE_UNTAGGED);
      expect([code, about(orphan.balancer)]).toMatchObject([
        1,
        { verdict: 'unknown', message: expect.stringMatching(/Nodes/i) },
      ]);
      await stopWanting();
      await allow();
      await stage.recordEnded(service);
      await operator.report(...DELETE_UNTAGGED);
    },
  },
  {
    name: 'under the default cluster name, with only a hostname in the status, the Nodes are the one tie',
    slow: true,
    values: { clusterName: 'kubernetes' },
    leaksAlone: ['load balancer', 'floating IP'],
    async play(stage) {
      const { team, plane } = stage;
      await stage.stopMooring();
      await stage.startController();
      const service = await team.create('web', {
        annotations: { [ANNOTATIONS.hostname]: 'shop.example.com' },
      });
      await eventually(async () => (await team.get('web'))?.status?.loadBalancer?.ingress, PATIENCE);
      await stage.controllerAtRest();
      await stage.killController();
      const { loadBalancers, floatingIps, listeners } = await stage.cloud.inventory();
      const unit = [...loadBalancers, ...floatingIps, ...listeners];

      await plane.api.delete(`${NODES}/${stage.node.name}`);
      await stage.startMooring();
      for (const part of unit) await expectVerdict(stage, service, part, 'unproven', 'AmbiguousClusterName');
      if (stage.mooring) {
        const { message } = await team.verdict(service, loadBalancers[0], 'unproven');
        await expectEventually(async () => {
          expect(conditionOf(await team.get('web'))?.message).toContain(message);
          expect(await unprovenGauge(stage, 'AmbiguousClusterName')).toBeGreaterThanOrEqual(unit.length);
        });
        const { stdout } = await command(plane, 'explain', `--namespace=${team.namespace}`, 'web');
        expect(stdout).toContain('AmbiguousClusterName');
        expect(stdout).not.toContain('NoProof');
      }

      await registerNode(plane.api, stage.node);
      for (const part of unit) await expectVerdict(stage, service, part, 'owned');
      await stage.abandon({ service });
    },
  },
];
