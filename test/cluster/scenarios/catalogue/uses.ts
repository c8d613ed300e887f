/** Any one sign that somebody else uses a resource spares it, from the guard and from the sweep alike. */
import { randomUUID } from 'node:crypto';
import { expect } from 'vitest';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { clusterIdOf, markedAddress } from '../../../support/operator.js';
import { expectVerdict, expectWarning, KEEP_TAG, resyncs, tagged } from '../harness/checks.js';
import { balancerName } from '../harness/marks.js';
import type { Scenario } from '../harness/scenario.js';
import type { Served, Stage } from '../harness/stage.js';
import { expectSweepToSpare, operatorOf, sweepRecklessly } from '../harness/sweep.js';

type Resource = { id: string };

/** What a person does to a live Service's resources. It returns whatever it adds that the judge can see. */
type Change = (stage: Stage, served: Served) => Promise<Resource[] | void>;

interface Sparing {
  verdict: string;
  /** What the verdict is given for. */
  spares(served: Served): Resource[];
  /** What else stays. */
  leaves?(served: Served): Resource[];
  warning?: string;
}

/** Each change has a Service of its name. The controller is dead by then, or it would undo some of them. */
const eachSpares =
  ({ verdict, spares, leaves, warning }: Sparing, changes: Record<string, Change>) =>
  async (stage: Stage) => {
    const all: Served[] = [];
    for (const name of Object.keys(changes)) all.push(await stage.serve(name));
    for (const served of all) await tagged(stage, served);
    await stage.killController();
    for (const served of all) {
      const added = (await changes[served.service.metadata.name](stage, served)) ?? [];
      await stage.user.settled(served.balancer.id);
      await stage.judge.want(...spares(served), ...(leaves?.(served) ?? []), ...added);
    }
    for (const served of all) {
      for (const resource of spares(served)) await expectVerdict(stage, served.service, resource, verdict);
      if (warning) await expectWarning(stage, served.service.metadata.name, warning);
    }
    await stage.abandon(...all);
    await expectSweepToSpare(stage, [[all.flatMap(spares), verdict]]);
  };

const WHOLE = {
  spares: ({ balancer, address }: Served) => [balancer, address],
  leaves: ({ listeners }: Served) => listeners,
};
const TAKEN = { verdict: 'borrowed', warning: 'ResourceBorrowed' };

const poolOf = ({ listeners }: Served) => listeners[0].default_pool_id!;

const listenerWith =
  (fields: Record<string, string>): Change =>
  async ({ user }, { balancer }) => [await user.addListener(balancer.id, 22, fields)];

export const uses: Scenario[] = [
  {
    name: 'borrowed: a load balancer that has been given a listener, a pool or a member by hand',
    slow: true,
    play: eachSpares(
      { ...TAKEN, ...WHOLE },
      {
        listener: listenerWith({ name: 'mine' }),
        'unnamed-listener': listenerWith({}),
        pool: async ({ user }, { balancer }) => [
          await user.pools.create({
            loadbalancer_id: balancer.id,
            protocol: 'TCP',
            lb_algorithm: 'ROUND_ROBIN',
          }),
        ],
        async member({ user }, served) {
          await user.members(poolOf(served)).create({ address: '192.0.2.7', protocol_port: 8080 });
        },
      },
    ),
  },
  {
    name: 'borrowed: a load balancer with an L7 policy, a renamed part, or a member that is no Node',
    slow: true,
    // Octavia takes no L7 policy on a TCP listener.
    needsSimulator: true,
    play: eachSpares(
      { ...TAKEN, ...WHOLE },
      {
        async policy({ user }, { listeners }) {
          const l7policy = { listener_id: listeners[0].id, action: 'REJECT' };
          await user.session.call('load-balancer', 'POST', '/v2/lbaas/l7policies', { l7policy });
        },
        async 'renamed-listener'({ user }, { listeners }) {
          await user.listeners.update(listeners[0].id, { name: 'mine' });
        },
        async 'look-alike-member'(stage, served) {
          const port = await stage.user.createPort({ device_id: randomUUID(), device_owner: 'compute:nova' });
          const [{ protocol_port }] = await stage.members(served.balancer);
          const address = port.fixed_ips[0].ip_address;
          await stage.user.members(poolOf(served)).create({ name: 'node-9', address, protocol_port });
          return [port];
        },
      },
    ),
  },
  {
    name: "borrowed: a security group that has been renamed, given a rule, or put on a stranger's port",
    slow: true,
    play: eachSpares(
      { ...TAKEN, spares: ({ groups }) => groups },
      {
        async renamed({ user }, { groups }) {
          await user.securityGroups.update(groups[0].id, { name: 'keep-this' });
        },
        async rule({ user }, { groups }) {
          const ssh = { direction: 'ingress', protocol: 'tcp', port_range_min: 22, port_range_max: 22 };
          await user.securityGroupRules.create({ security_group_id: groups[0].id, ...ssh });
        },
        stranger: async ({ user }, { groups }) => [
          await user.createPort({
            device_id: randomUUID(),
            device_owner: 'compute:nova',
            security_groups: [groups[0].id],
          }),
        ],
      },
    ),
  },
  {
    name: 'foreign: a load balancer whose address another cluster has tagged',
    slow: true,
    play: eachSpares(
      { verdict: 'foreign', warning: 'ResourceForeign', ...WHOLE },
      {
        web: ({ user }, { address }) =>
          user.floatingIps.addTag(address.id, `mooring-cluster-${randomUUID()}`),
      },
    ),
  },
  {
    name: 'kept: a load balancer whose listener or pool is tagged mooring-keep',
    slow: true,
    play: eachSpares(
      { verdict: 'kept', ...WHOLE },
      {
        async listener({ user }, { listeners: [{ id, tags }] }) {
          await user.listeners.update(id, { tags: [...tags!, KEEP_TAG] });
        },
        async pool({ user }, served) {
          await user.pools.update(poolOf(served), { tags: [KEEP_TAG] });
        },
      },
    ),
  },
  {
    name: "shared: a load balancer with another cluster's listener, which has no tag",
    slow: true,
    async play(stage) {
      const web = await stage.serve('web');
      await stage.killController();
      const theirs = await stage.user.addListener(web.balancer.id, 81, {
        name: 'listener_0_kube_service_other_a_b',
      });
      await stage.judge.want(web.balancer, web.address, theirs);
      await stage.abandon(web);
      await expectSweepToSpare(stage, [[[web.balancer, web.address], 'shared']]);
    },
  },
  {
    name: "shared: an address in another Service's externalIPs, annotation or loadBalancerIP, until that one goes",
    slow: true,
    letsGoEarly: true,
    async play(stage) {
      const { team, user } = stage;
      const all = [await stage.serve('external'), await stage.serve('noted'), await stage.serve('pinned')];
      const [external, noted, pinned] = all.map(({ address }) => address.floating_ip_address);
      await stage.killController();
      await team.create('by-spec', { spec: { type: 'ClusterIP', externalIPs: [external] } });
      await team.create('by-note', {
        spec: { type: 'ClusterIP' },
        annotations: { 'example.com/target': noted },
      });
      await team.create('by-pin', {
        spec: { loadBalancerIP: pinned, loadBalancerClass: 'example.com/other' },
      });
      const spared = [all[0].balancer, all[1].balancer, ...all.map(({ address }) => address)];
      const stopWanting = await stage.judge.want(...spared);

      for (const { service } of all) await stage.deleteUnattended(service.metadata.name);
      for (const { service } of all) await team.gone(service.metadata.name);
      await resyncs(stage, 2);
      if (!stage.mooring) return stopWanting();
      expect(await user.loadBalancers.find(all[2].balancer.id)).toBeUndefined();
      await expectSweepToSpare(stage, [[spared, 'shared']]);
      await stopWanting();
      for (const name of ['by-spec', 'by-note', 'by-pin']) await team.delete(name);
      for (const { service } of all) await stage.recordEnded(service);
      await sweepRecklessly(operatorOf(stage));
    },
  },
  {
    name: "shared: a load balancer that keeps a departed sharer's tag, which the sweep reports",
    slow: true,
    async play(stage) {
      const first = await stage.serve('first');
      const second = await stage.serve('second', {
        annotations: { [ANNOTATIONS.id]: first.balancer.id },
        port: 81,
      });
      const stopWanting = await stage.judge.want(...first.all);
      await stage.abandon(second);
      expect((await stage.user.settled(first.balancer.id))?.tags).toContain(balancerName(stage, 'second'));
      if (stage.mooring) {
        const { about } = await operatorOf(stage).report();
        expect(about(first.balancer)).toMatchObject({
          verdict: 'shared',
          staleMarks: [expect.stringContaining(`${stage.team.namespace}/second`)],
        });
      }
      await expectSweepToSpare(stage, [[[first.balancer, first.address], 'shared']]);
      await stopWanting();
      await stage.abandon(first);
    },
  },
  {
    name: "borrowed: a leftover VIP port that has become a server's, beside one that has not",
    slow: true,
    async play(stage) {
      const { user } = stage;
      const clusterId = await clusterIdOf(stage.plane);
      const leftover = async () => {
        const id = randomUUID();
        const port = await user.createPort({
          name: `octavia-lb-${id}`,
          device_id: `lb-${id}`,
          device_owner: 'Octavia',
        });
        await user.ports.addTag(port.id, `mooring-cluster-${clusterId}`);
        return [port, await markedAddress(user, { service: `shop/${id}`, clusterId }, port.id)];
      };
      const [taken] = [await leftover(), await leftover()];
      await user.ports.update(taken[0].id, { device_id: randomUUID(), device_owner: 'compute:nova' });
      await stage.judge.want(...taken);
      await expectSweepToSpare(stage, [[taken, 'borrowed']]);
    },
  },
];
