/** What the real controller was seen to leave behind, against real Neutron and Octavia APIs. */
import { CLEANUP_FINALIZER } from '../../../lab/occm/index.js';
import { eventually } from '../../../lab/wait.js';
import { PATIENCE } from '../harness/cluster.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

const balancerIs = ({ user }: Stage, status: string) =>
  eventually(
    async () => (await user.loadBalancers.list()).find((each) => each.provisioning_status === status),
    {
      ...PATIENCE,
      what: `a load balancer in ${status}`,
    },
  );

const controllerHasLetGo = ({ team }: Stage) =>
  eventually(
    async () => !(await team.get('web'))?.metadata.finalizers?.includes(CLEANUP_FINALIZER),
    PATIENCE,
  );

export const measuredLeaks: Scenario[] = [
  {
    name: "the controller's finalizer has been stripped",
    leaksAlone: ['load balancer', 'port', 'floating IP', 'security group'],
    async play(stage) {
      await stage.serve('web');
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'the floating IP has been detached',
    leaksAlone: ['floating IP'],
    async play(stage) {
      const { address } = await stage.serve('web');
      await stage.user.detach(address.id);
      await stage.team.delete('web');
    },
  },
  {
    name: 'the load balancer has been deleted by hand',
    leaksAlone: ['floating IP', 'security group'],
    async play(stage) {
      const { balancer } = await stage.serve('web');
      await stage.user.deleteLoadBalancer(balancer.id);
      await stage.team.delete('web');
    },
  },
  {
    name: 'the controller is down, and comes back with another cluster name',
    leaksAlone: ['load balancer', 'port', 'floating IP'],
    async play(stage) {
      await stage.serve('web');
      await stage.killController();
      await stage.team.delete('web');
      await stage.startController({ clusterName: 'renamed' });
    },
  },
  {
    name: "the cloud's delete is slow",
    leaksAlone: ['security group'],
    async play(stage) {
      const { balancer } = await stage.serve('web');
      const resume = stage.cloud.hold(balancer.id);
      await stage.team.delete('web');
      await balancerIs(stage, 'PENDING_DELETE');
      await stage.team.event('web', 'SyncLoadBalancerFailed');
      resume();
    },
  },
  {
    name: "the Service is deleted during creation, and the cloud's slow delete ends in ERROR",
    leaksAlone: ['load balancer', 'port'],
    async play(stage) {
      const { cloud, team, user } = stage;
      await stage.startController();
      let resume = cloud.hold('all');
      await team.create('web');
      const { id } = await balancerIs(stage, 'PENDING_CREATE');
      await stage.killController();
      resume();
      await user.settled(id);

      resume = cloud.hold(id);
      const mend = cloud.fail(id);
      await team.delete('web');
      await stage.startController();
      await balancerIs(stage, 'PENDING_DELETE');
      await controllerHasLetGo(stage);
      resume();
      await balancerIs(stage, 'ERROR');
      mend();
    },
  },
];
