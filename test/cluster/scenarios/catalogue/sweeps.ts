/** Leaks that no held Service could have prevented. Without Mooring, nobody sweeps. */
import { randomUUID } from 'node:crypto';
import { setTimeout as delay } from 'node:timers/promises';
import fc from 'fast-check';
import { expect } from 'vitest';
import { ClusterApi } from '../../../lab/capo/index.js';
import { DESCRIPTION, INBOUND_PORT, PortPool, type Gap } from '../../../lab/ch-k8s-lbaas/index.js';
import { succeeded } from '../../../lab/kube/index.js';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { isWrite, usesRealCloud } from '../../../lab/openstack/index.js';
import { expectEventually } from '../../../lab/expect.js';
import { eventually } from '../../../lab/wait.js';
import { doctor } from '../../../support/doctor.js';
import {
  DELETE,
  DELETE_UNTAGGED,
  markedAddress,
  markedBalancer,
  Operator,
} from '../../../support/operator.js';
import { resyncs } from '../harness/checks.js';
import { addressOf, allRecords, PATIENCE } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';
import { operatorOf } from '../harness/sweep.js';

const recordsEnded = (stage: Stage, staying = 0) =>
  expectEventually(async () => expect(await allRecords(stage.plane)).toHaveLength(staying), PATIENCE);

/** What happens meanwhile leaves no record, as if Mooring had not been installed yet. */
async function beforeMooring<Result>({ mooring }: Stage, story: () => Promise<Result>) {
  for (const replica of mooring?.replicas ?? []) await replica.stop();
  const result = await story();
  for (const replica of mooring?.replicas ?? []) await replica.start();
  return result;
}

function startPool(stage: Stage, diesBeforeTagging?: (gap: Gap) => boolean) {
  const cloud = stage.cloud.as('demo', { via: stage.controllerGateway });
  const pool = new PortPool({ api: stage.plane.api, cloud, diesBeforeTagging });
  stage.afterwards(() => pool.stop());
  return pool;
}

/** Creates a Service, and waits until the pool has given it a port and an address. */
async function servedByPool({ team, user }: Stage, name: string, port: number) {
  await team.create(name, { port });
  const ip = await eventually(async () => addressOf(await team.get(name)), PATIENCE);
  const service = (await team.get(name))!;
  const [address] = await user.floatingIps.list({ floating_ip_address: ip });
  return { service, address, port: { id: service.metadata.annotations![INBOUND_PORT] } };
}

const LBAAS = ['--conventions=ch-k8s-lbaas', '--pool-cleanup-period=100ms'];

export const sweeps: Scenario[] = [
  {
    name: "leaks from before the install, beside a live Service, a sibling cluster's and a person's own",
    leaksAlone: ['load balancer', 'port', 'floating IP', 'security group'],
    letsGoEarly: true,
    async play(stage) {
      const { team, user, judge } = stage;
      const live = await beforeMooring(stage, async () => {
        await stage.serve('stripped');
        await user.detach((await stage.serve('detached')).address.id);
        await team.delete('detached');
        await team.gone('detached');
        await stage.deleteUnattended('stripped');
        return stage.serve('live');
      });
      const sibling = await markedBalancer(user, { service: 'bank/api', cluster: 'prod_eu' });
      await judge.want(...live.all, sibling.balancer, sibling.address, await user.createFloatingIp());
      if (stage.mooring) await succeeded(operatorOf(stage).run(...DELETE_UNTAGGED));
    },
  },
  {
    name: 'addresses kept before and after the install outlast a sweep',
    letsGoEarly: true,
    async play(stage) {
      const { team, judge } = stage;
      const keep = async (name: string) => {
        const { address } = await stage.serve(name, {
          annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' },
        });
        await judge.want(address);
        await team.delete(name);
        await team.gone(name);
        return address;
      };
      const after = await keep('after');
      await recordsEnded(stage);
      const before = await beforeMooring(stage, () => keep('before'));
      if (!stage.mooring) return;

      const { about } = await operatorOf(stage).report(...DELETE);
      expect([about(after)?.verdict, about(before)?.hold?.reason]).toEqual(['kept', 'Untagged']);
      await stage.user.floatingIps.addTag(before.id, 'mooring-keep');
      await succeeded(operatorOf(stage).run(...DELETE_UNTAGGED));
    },
  },
  {
    name: 'a cluster is deleted with its Services in it',
    leaksAlone: ['load balancer', 'port', 'floating IP'],
    letsGoEarly: true,
    async play(stage) {
      const { user, judge } = stage;
      const [goneId, otherId] = [randomUUID(), randomUUID()];
      const marks = { service: 'shop/web', cluster: 'kubernetes' };
      await markedBalancer(user, { ...marks, clusterId: goneId });
      const other = await markedBalancer(user, { ...marks, clusterId: otherId });
      const kept = await markedAddress(user, { ...marks, clusterId: goneId });
      await user.floatingIps.addTag(kept.id, 'mooring-keep');
      await judge.want(other.balancer, other.address, kept, await markedAddress(user, marks));
      if (!stage.mooring) return;

      const operator = new Operator(stage.plane, stage.gateway, { KUBECONFIG: '' });
      const listed = await succeeded(operator.run('--list-clusters'));
      expect(listed).toMatch(new RegExp(`${goneId} +3 `));
      expect(listed).toMatch(new RegExp(`${otherId} +2 `));
      // With a minimum age, one deletion must not make the next resource look freshly changed.
      const flags = [`--cluster-id=${goneId}`, '--cluster-gone', '--min-age=8s'];
      await eventually(async () => !(await operator.run(...flags)).stdout.includes('TooYoung'), PATIENCE);
      await succeeded(operator.run(...DELETE_UNTAGGED, ...flags));
    },
  },
  {
    name: "a restored cluster adopts what its Services use of the old cluster's",
    leaksAlone: ['load balancer', 'port', 'floating IP', 'security group'],
    letsGoEarly: true,
    async play(stage) {
      const { team, user, judge } = stage;
      const oldId = randomUUID();
      const { balancer, address, service } = await beforeMooring(stage, async () => {
        const old = await stage.serve('web');
        await stage.killController();
        await stage.deleteUnattended('web');
        await team.gone('web');
        const tag = `mooring-cluster-${oldId}`;
        await user.floatingIps.addTag(old.address.id, tag);
        await user.ports.addTag(old.balancer.vip_port_id, tag);
        await user.securityGroups.addTag(old.groups[0].id, tag);
        if (!usesRealCloud) for (const { id } of old.all) stage.simulator.backdate(id, 3_600_000);
        return stage.serve('web');
      });
      const unused = await markedAddress(user, { service: `${team.namespace}/lost`, clusterId: oldId });
      const unwant = await judge.want(balancer, address);

      if (stage.mooring) {
        const operator = operatorOf(stage);
        await team.verdict(service, address, 'foreign');
        const command = `"mooring sweep --adopt ${oldId}"`;
        expect((await team.condition('web', 'NeedsAdoption')).message).toContain(command);
        expect((await doctor(stage.plane)).restore).toContain(command);
        // The guard looks while the address alone still has the old tag, which makes its load balancer foreign too.
        const halfway = stage.gateway.before(
          (call) => isWrite(call) && call.path.includes(`/${address.id}/tags/`),
          () => resyncs(stage, 3),
          { times: 1 },
        );
        await succeeded(operator.run(`--adopt=${oldId}`, '--yes'));
        expect(halfway.hits).toBe(1);
        expect((await user.floatingIps.get(unused.id)).tags).toEqual([`mooring-cluster-${oldId}`]);
        expect(await team.verdict(service, balancer, 'owned')).toMatchObject({ reason: 'HandedOver' });
        await team.condition('web', 'InUse');
        const { fipTag } = (await team.record(service))!.spec;
        await eventually(
          async () => (await user.floatingIps.get(address.id)).tags.includes(fipTag),
          PATIENCE,
        );
        await succeeded(operator.run(`--cluster-id=${oldId}`, '--cluster-gone', ...DELETE));
      }
      await unwant();
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'Cluster API allocates 18 duplicates of an API address',
    leaksAlone: ['floating IP'],
    letsGoEarly: true,
    async play(stage) {
      const { user, judge } = stage;
      const capo = await ClusterApi.install(stage.plane.api, user, stage.team.namespace);
      stage.afterwards(() => capo.uninstall());
      const bastion = await capo.allocate('test');
      await capo.createCluster('test', { status: { bastion: { floatingIP: bastion.floating_ip_address } } });
      await capo.createCluster('moving', { paused: true });
      const { balancer, attached } = await capo.runAway('test', 18);
      await judge.want(balancer, attached, bastion, await capo.createPool('nodes'));
      for (const cluster of ['moving', 'unseen']) {
        const { balancer, attached, loose } = await capo.runAway(cluster, 2);
        await judge.want(balancer, attached, ...loose);
      }
      if (stage.mooring) await operatorOf(stage).run('--conventions=capo', ...DELETE_UNTAGGED);
    },
  },
  {
    name: 'five threads churn Services while ch-k8s-lbaas dies between create and tag',
    values: { conventions: ['ch-k8s-lbaas'] },
    leaksAlone: ['floating IP', 'port'],
    letsGoEarly: true,
    async play(stage) {
      const { team, judge } = stage;
      let gaps = 0;
      // It dies in both kinds of gap while it serves the first Services, and now and then afterwards.
      const pool = startPool(stage, () => [2, 3].includes(++gaps % 11));
      const steady = await servedByPool(stage, 'steady', 80);
      await judge.want(steady.address, steady.port);

      const pauses = fc.sample(fc.noBias(fc.nat(200)), { seed: 1, numRuns: 100 });
      const churn = async (port: number, thread: number) => {
        const name = `nginx-${thread}`;
        for (let round = 0; round < 4; round++) {
          const { address } = await servedByPool(stage, name, port);
          await delay(pauses.pop());
          expect(addressOf(await team.get(name))).toBe(address.floating_ip_address);
          expect((await stage.user.floatingIps.get(address.id)).port_id).toBe(address.port_id);
          await team.delete(name);
          await team.gone(name);
        }
      };
      const sweep = async (plan: string[] = []) => {
        const subnet = `--exclusive-subnets=${stage.cloud.accounts.demo.subnetId}`;
        return (await operatorOf(stage).report(...LBAAS, subnet, ...DELETE_UNTAGGED, ...plan)).report;
      };
      await Promise.all([...[80, 81, 80, 81, 80].map(churn), stage.mooring && sweep()]);
      if (!stage.mooring) return pool.stop();

      await recordsEnded(stage, 1);
      await sweep([await operatorOf(stage).savePlan(await sweep())]);
      expect(addressOf(await team.get('steady'))).toBe(steady.address.floating_ip_address);
    },
  },
  {
    name: 'a ch-k8s-lbaas Service goes before its port, and its record deletes the address that outlives the port',
    values: { conventions: ['occm', 'ch-k8s-lbaas'], settle: '5s' },
    leaksAlone: ['floating IP'],
    letsGoEarly: true,
    async play(stage) {
      const { team, user, judge } = stage;
      const pool = startPool(stage);
      const { service, address, port } = await servedByPool(stage, 'web', 80);
      const others = await user.createPort({ description: DESCRIPTION });
      await judge.want(others);
      await pool.stop();
      if (stage.mooring) await team.verdict(service, address, 'owned');
      await team.annotate('web', { [INBOUND_PORT]: others.id });

      const unwant = await judge.want(address, port);
      await team.delete('web');
      await team.gone('web');
      if (stage.mooring) await team.verdict(service, address, 'borrowed');
      await unwant();
      await user.ports.delete(port.id);
    },
  },
  {
    name: 'the leader sweeps by itself, and deletes in enforce mode only',
    values: {
      mode: 'audit',
      replicaCount: 2,
      extraArgs: [
        '--sweep-interval=300ms',
        '--sweep-delete',
        '--sweep-include-untagged',
        '--sweep-min-age=0',
      ],
    },
    async play(stage) {
      const { mooring, user } = stage;
      const leak = await markedAddress(user, { service: 'shop/gone' });
      if (!mooring) return;
      const saying = (text: string) => mooring.replicas.filter(({ logs }) => logs.includes(text));
      await eventually(() => saying('"orphans":1').length > 0, PATIENCE);
      expect(saying(leak.id)).toHaveLength(1);
      expect(stage.gateway.calls.filter(isWrite)).toEqual([]);

      await mooring.upgrade({ mode: 'enforce' });
      await eventually(async () => !(await user.floatingIps.find(leak.id)), PATIENCE);
    },
  },
];
