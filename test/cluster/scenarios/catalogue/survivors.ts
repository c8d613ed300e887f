/**
 * What must survive within one cluster. The controller is down while Mooring decides. Where it would
 * itself delete the survivor on its return, its finalizer is stripped instead.
 */
import { expect } from 'vitest';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { eventually } from '../../../lab/wait.js';
import { expectKeepTag, expectNoWrites, expectVerdict, KEEP_TAG, tagged } from '../harness/checks.js';
import { FINALIZER, PATIENCE, SKIP_WAIT, Team } from '../harness/cluster.js';
import { addressDescription, lookAlikes } from '../harness/marks.js';
import type { Scenario } from '../harness/scenario.js';

const KEEP = { [ANNOTATIONS.keepFloatingIp]: 'true' };

const kept: Scenario[] = [
  {
    name: 'kept: an address tagged mooring-keep',
    async play(stage) {
      const { address } = await stage.serve('web');
      await stage.user.floatingIps.addTag(address.id, KEEP_TAG);
      await stage.judge.want(address);
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'kept: a load balancer whose port is tagged mooring-keep',
    async play(stage) {
      const { balancer, address, listeners } = await stage.serve('web');
      await stage.user.ports.addTag(balancer.vip_port_id, KEEP_TAG);
      await stage.judge.want(balancer, address, ...listeners);
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'kept: a load balancer tagged mooring-keep',
    slow: true,
    async play(stage) {
      const { balancer, address, listeners } = await stage.serve('web');
      await stage.user.loadBalancers.update(balancer.id, { tags: [...balancer.tags!, KEEP_TAG] });
      await stage.user.settled(balancer.id);
      await stage.judge.want(balancer, address, ...listeners);
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'kept: a security group tagged mooring-keep',
    slow: true,
    async play(stage) {
      const { groups } = await stage.serve('web');
      await stage.user.securityGroups.addTag(groups[0].id, KEEP_TAG);
      await stage.judge.want(...groups);
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'kept: an address whose wish is dropped by the very update that changes the type',
    async play(stage) {
      const { address, service } = await stage.serve('web', { annotations: KEEP });
      await stage.judge.want(address);
      await stage.killController();
      await stage.team.removeFinalizer('web');
      await stage.team.patch('web', {
        metadata: { annotations: { [ANNOTATIONS.keepFloatingIp]: null } },
        spec: { type: 'ClusterIP' },
      });
      await stage.released(service);
      await stage.recordEnded(service);
      await expectKeepTag(stage, address);
    },
  },
  {
    name: 'kept: an address asked for while the Service is terminating',
    async play(stage) {
      const { address, service } = await stage.serve('web');
      await stage.judge.want(address);
      await stage.duringOutage(['web'], async () => {
        const resume = stage.stallMooring();
        await stage.team.delete('web');
        if (stage.mooring)
          await eventually(async () => Boolean((await stage.team.record(service))?.spec.teardown));
        await stage.team.annotate('web', KEEP);
        resume();
      });
      await stage.recordEnded(service);
      await expectKeepTag(stage, address);
    },
  },
  {
    name: 'kept: an address with keep-floatingip spelt "True"',
    slow: true,
    async play(stage) {
      const annotations = { [ANNOTATIONS.keepFloatingIp]: 'True' };
      const { address, service } = await stage.serve('web', { annotations });
      await stage.judge.want(address);
      await stage.deleteUnattended('web');
      await stage.recordEnded(service);
      await expectKeepTag(stage, address);
    },
  },
];

const borrowed: Scenario[] = [
  {
    name: "borrowed: the controller's own address, since pinned by spec.loadBalancerIP",
    async play(stage) {
      const { address } = await stage.serve('web');
      await stage.judge.want(address);
      await stage.killController();
      await stage.team.patch('web', { spec: { loadBalancerIP: address.floating_ip_address } });
      await stage.deleteUnattended('web');
    },
  },
  {
    name: "borrowed: a pre-made load balancer, which loses only the Service's own listener",
    async play(stage) {
      const { user } = stage;
      const balancer = await user.createLoadBalancer({ name: 'made by hand' });
      const address = await user.createFloatingIp({ port_id: balancer.vip_port_id });
      const listener = await user.addListener(balancer.id, 22);
      await stage.judge.want(balancer, address, listener);
      await stage.serve('web', { annotations: { [ANNOTATIONS.id]: balancer.id } });
      await stage.deleteDuringOutage('web');
      expectNoWrites(stage, [balancer, { id: balancer.vip_port_id }, address, listener]);
    },
  },
  {
    name: 'borrowed: a pre-made port',
    slow: true,
    async play(stage) {
      const port = await stage.user.createPort({ name: 'made by hand' });
      await stage.judge.want(port);
      await stage.serve('web', { annotations: { [ANNOTATIONS.portId]: port.id } });
      await stage.deleteDuringOutage('web');
      expectNoWrites(stage, [port]);
    },
  },
  {
    name: 'borrowed: an address that has been given a new description',
    slow: true,
    async play(stage) {
      const { address } = await stage.serve('web');
      await stage.user.floatingIps.update(address.id, { description: 'in the DNS, do not release' });
      await stage.judge.want(address);
      await stage.deleteDuringOutage('web');
    },
  },
  {
    name: 'borrowed: an address that has been moved to another port',
    async play(stage) {
      const { address } = await stage.serve('web');
      const port = await stage.user.createPort({ name: 'a server' });
      await stage.user.detach(address.id);
      await stage.user.attach(address.id, port.id);
      await stage.judge.want(address, port);
      await stage.team.delete('web');
    },
  },
  {
    name: 'borrowed: an address that has been given a port forwarding',
    slow: true,
    async play(stage) {
      const { address, service } = await stage.serve('web');
      const port = await stage.user.createPort({ name: 'a server' });
      await stage.user.detach(address.id);
      await stage.user.forwardPort(address.id, port);
      await stage.judge.want(address, port);
      // Neutron would refuse this delete, so its survival alone would prove nothing.
      await expectVerdict(stage, service, address, 'borrowed');
      await stage.team.delete('web');
    },
  },
];

/** No controller runs for the copy: it would join the load balancer, or never let the copy go. */
const pointedAt: Scenario[] = [
  {
    name: "shared: another team's load balancer, which a copied manifest points at",
    async play(stage) {
      const victim = await stage.serve('web');
      const { service, balancer, address, all } = victim;
      await tagged(stage, victim);
      await stage.judge.want(...all);
      await stage.killController();
      const since = stage.gateway.calls.length;

      const copier = await Team.join(stage.plane);
      const copy = await copier.create('web', {
        annotations: service.metadata.annotations,
        spec: { loadBalancerIP: address.floating_ip_address },
      });
      if (stage.mooring) await copier.verdict(copy, balancer, 'shared');
      await copier.delete('web');
      await stage.recordEnded(copy);
      expectNoWrites(stage, [...all, { id: balancer.vip_port_id }], since);
    },
  },
  {
    name: "foreign: another project's load balancer, which a copied annotation points at",
    async play(stage) {
      const theirs = await lookAlikes(stage, 'web', stage.cloud.as('other'));
      await stage.judge.want(...theirs);
      await stage.team.create('web', { annotations: { [ANNOTATIONS.id]: theirs[0].id } });
      await stage.team.delete('web');
      await stage.team.gone('web');
      expectNoWrites(stage, theirs);
    },
  },
  {
    name: 'shared: what a re-created namesake has adopted',
    letsGoEarly: true,
    async play(stage) {
      const { team } = stage;
      const old = await stage.serve('web');
      const stopWanting = await stage.judge.want(old.balancer, old.address, ...old.listeners);
      await stage.killController();
      const resume = stage.stallMooring();
      await stage.deleteUnattended('web');
      if (stage.mooring) await team.annotate('web', { [SKIP_WAIT]: 'it is being replaced' });
      await team.gone('web');
      await team.create('web');
      resume();
      await stage.startController();
      expect((await stage.served('web')).address.id).toBe(old.address.id);
      await stage.recordEnded(old.service);
      await stopWanting();
      await stage.deleteDuringOutage('web');
    },
  },
];

const unproven: Scenario[] = [
  {
    name: 'unproven: the address of a Service whose final state Mooring never saw',
    slow: true,
    letsGoEarly: true,
    async play(stage) {
      const { team } = stage;
      const { address, service } = await stage.serve('web');
      await stage.judge.want(address);
      await stage.killController();
      await stage.killMooring();
      await team.annotate('web', KEEP);
      await team.removeFinalizer('web', FINALIZER);
      await stage.deleteUnattended('web');
      await team.gone('web');
      await stage.startMooring();
      stage.judge.expectUnverified(service);
      await expectVerdict(stage, service, address, 'unproven');
    },
  },
  {
    name: 'unproven: an address with the right marks under the default cluster name, never in the status',
    slow: true,
    values: { clusterName: 'kubernetes' },
    async play(stage) {
      const { service } = await stage.serve('web');
      const siblings = await stage.user.createFloatingIp({ description: addressDescription(stage, 'web') });
      await stage.judge.want(siblings);
      await expectVerdict(stage, service, siblings, 'unproven');
      stage.judge.expectUnverified(service);
      await stage.deleteDuringOutage('web');
    },
  },
  {
    name: "unproven: a 255-byte name, cut short where it differed from another Service's",
    slow: true,
    values: { clusterName: 'c'.repeat(200) },
    async play(stage) {
      // No controller runs: it would adopt the load balancer by that name, and delete it.
      const [ours, theirs] = ['blue', 'green'].map((colour) => `${'w'.repeat(50)}-${colour}`);
      const service = await stage.team.create(ours);
      const [balancer, address] = await lookAlikes(stage, theirs);
      await stage.judge.want(balancer, address);
      stage.judge.expectUnverified(service);
      await stage.team.delete(ours);
      await expectVerdict(stage, service, balancer, 'unproven');
      if (stage.mooring)
        await eventually(
          async () => (await stage.team.record(service))?.status.phase === 'Unverified',
          PATIENCE,
        );
      expectNoWrites(stage, [balancer, address]);
    },
  },
];

export const survivors = [...kept, ...borrowed, ...pointedAt, ...unproven];
