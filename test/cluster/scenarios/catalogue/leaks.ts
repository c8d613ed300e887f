/** More ways to lose track of a resource than the measured ones. */
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { usesRealCloud } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { addressOf, GRACE_MS, PATIENCE } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

const UNHURRIED = { ...PATIENCE, interval: 250 };

/**
 * Waits until the team has no Service, and fails on a stall. Mooring works on many side by side, so on a slow
 * cloud none may go for minutes: a resource's first deletion is progress too.
 */
async function drained({ plane, team, gateway, controllerGateway }: Stage) {
  const look = async () => {
    const deleted = [...gateway.calls, ...controllerGateway.calls]
      .filter(({ method, status = Infinity }) => method === 'DELETE' && status < 300)
      .map(({ path }) => path);
    return { services: (await plane.api.list(team.path())).length, deleted: new Set(deleted).size };
  };
  let last = await look();
  while (last.services > 0) {
    last = await eventually(
      async () => {
        const now = await look();
        return (now.services < last.services || now.deleted > last.deleted) && now;
      },
      { ...UNHURRIED, what: `the teardown to go on, with ${last.services} Services left` },
    );
  }
}

async function serveSharers(stage: Stage) {
  const first = await stage.serve('first');
  const second = await stage.serve('second', {
    annotations: { [ANNOTATIONS.id]: first.balancer.id },
    port: 81,
  });
  return { first, second };
}

/** The controller is down throughout, so the tag of the one who has left stays on the load balancer. */
const leaveInTurn = (leaver: 'first' | 'second', stayer: 'first' | 'second') => async (stage: Stage) => {
  const sharers = await serveSharers(stage);
  const stopWanting = await stage.judge.want(...sharers[stayer].all);
  await stage.duringOutage([stayer], async () => {
    await stage.team.delete(leaver);
    await stage.released(sharers[leaver].service);
    await stopWanting();
    await stage.team.delete(stayer);
  });
};

export const leaks: Scenario[] = [
  {
    name: 'a second floating IP is made after the first was detached',
    leaksAlone: ['floating IP'],
    async play(stage) {
      const { team } = stage;
      const { address } = await stage.serve('web');
      await stage.user.detach(address.id);
      await team.annotate('web', { touched: 'to set off a sync' });
      await eventually(
        async () => addressOf(await team.get('web')) !== address.floating_ip_address,
        PATIENCE,
      );
      await stage.served('web');
      await team.delete('web');
    },
  },
  {
    name: 'two load balancers have one name',
    leaksAlone: ['load balancer', 'port'],
    async play(stage) {
      const { balancer } = await stage.serve('web');
      await stage.user.createLoadBalancer({ name: balancer.name, tags: balancer.tags });
      await stage.team.delete('web');
    },
  },
  {
    name: 'the type changes while the controller is down',
    async play(stage) {
      await stage.serve('web');
      await stage.duringOutage(['web'], () => stage.team.changeType('web', 'ClusterIP'));
      await eventually(async () => !(await stage.team.get('web'))?.metadata.finalizers, PATIENCE);
    },
  },
  {
    name: 'the type changes while Mooring is down, with the floating IP detached',
    slow: true,
    async play(stage) {
      const { team } = stage;
      const { address, service } = await stage.serve('web');
      await stage.killMooring();
      await stage.user.detach(address.id);
      await team.changeType('web', 'ClusterIP');
      await team.event('web', 'DeletedLoadBalancer');
      await stage.startMooring();
      await stage.released(service);
    },
  },
  {
    name: 'a namespace is deleted with 50 Services',
    slow: true,
    async play(stage) {
      const { team, plane } = stage;
      const names = Array.from({ length: 50 }, (_, index) => `web-${index}`);
      await stage.startController();
      for (const name of names) await team.create(name);
      for (const name of names)
        await eventually(async () => Boolean(addressOf(await team.get(name))), UNHURRIED);
      // An address that goes before Mooring has ever seen it leaves the record Unverified, which is another story.
      for (const name of stage.mooring ? names : []) await stage.served(name);
      await plane.api.delete(`/api/v1/namespaces/${team.namespace}`);
      await drained(stage);
    },
  },
  {
    name: 'a namespace is forced away',
    slow: true,
    async play(stage) {
      const { team, plane, judge } = stage;
      const path = `/api/v1/namespaces/${team.namespace}`;
      await stage.serve('web');
      await stage.duringOutage(['web'], async () => {
        const resume = stage.stallMooring();
        await plane.api.delete(path);
        await eventually(async () => Boolean((await team.get('web'))?.metadata.deletionTimestamp), PATIENCE);
        await eventually(async () => {
          const namespace = await plane.api.find(path);
          if (namespace)
            await plane.api.replace(`${path}/finalize`, { ...namespace, spec: { finalizers: [] } });
          return namespace === undefined;
        });
        resume();
        if (stage.mooring) await eventually(async () => (await judge.inventory()).length === 0, PATIENCE);
        // The API server lets nobody change the stranded Service until its namespace is back.
        await plane.api.create('/api/v1/namespaces', { metadata: { name: team.namespace } });
      });
    },
  },
  {
    name: 'a create is still in flight when the Service goes',
    slow: true,
    letsGoEarly: true,
    leaksAlone: ['load balancer', 'port'],
    values: { settle: `${GRACE_MS * (usesRealCloud ? 3 : 5)}ms` },
    async play(stage) {
      const { team, controllerGateway } = stage;
      const creation = { method: 'POST', path: /loadbalancers$/ };
      let land!: () => void;
      const landing = new Promise<void>((resolve) => (land = resolve));
      stage.afterwards(land);
      const sent = controllerGateway.before(creation, () => landing);
      const landed = controllerGateway.after(creation, () => undefined);
      await stage.startController();
      await team.create('web');
      await eventually(() => sent.hits > 0, PATIENCE);
      await stage.killController();
      await team.delete('web');
      await stage.startController();
      await team.gone('web');
      land();
      await eventually(() => landed.hits > 0, PATIENCE);
    },
  },
  { name: "a shared load balancer's maker leaves first", slow: true, play: leaveInTurn('first', 'second') },
  { name: "a shared load balancer's maker leaves last", play: leaveInTurn('second', 'first') },
  {
    name: "a shared load balancer's users leave at once",
    // Whichever goes first leaves the load balancer, with the maker's name on it, to the other.
    letsGoEarly: true,
    async play(stage) {
      await serveSharers(stage);
      await stage.deleteDuringOutage('first', 'second');
    },
  },
];
