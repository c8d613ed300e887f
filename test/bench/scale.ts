import { setTimeout as delay } from 'node:timers/promises';
import { ANNOTATIONS, listenersFor } from '../lab/occm/index.js';
import { NODE } from '../lab/openstack/index.js';
import { eventually } from '../lab/wait.js';
import {
  manifest,
  RECORDS,
  Team,
  teamServices,
  type LoadBalancerRecord,
} from '../cluster/scenarios/harness/cluster.js';
import { CLUSTER_NAME, inParallel, memoryMiB, onRig, percentile, progress, timed, type Rig } from './rig.js';

const LONG = { timeout: 3 * 3_600_000, interval: 100 };
const SERVICES_PER_NAMESPACE = 100;
/** Lets the new login, and the work left over from recording, pass. */
const WARM_UP_RESYNCS = 1;
const IDLE_RESYNCS = 3;
/** Long enough for a new leader to have listed the cloud. */
const SETTLING_IN = 10_000;

/** What the controller would have made, made directly: the controller's own speed is not what is measured. */
function provision({ plane, cloud }: Rig, team: Team) {
  const user = cloud.as();
  return async (index: number) => {
    const service = `web-${index}`;
    const path = team.path(service);
    await team.create(service, { spec: { allocateLoadBalancerNodePorts: false } });
    const mark = `kube_service_${CLUSTER_NAME}_${team.namespace}_${service}`;
    const listeners = listenersFor(mark, [NODE], user.placement.subnetId);
    const { id, vip_port_id } = await user.requestLoadBalancer({ name: mark, tags: [mark], listeners });
    const description = `Floating IP for Kubernetes external service ${team.namespace}/${service} from cluster ${CLUSTER_NAME}`;
    const { floating_ip_address: ip } = await user.createFloatingIp({ description, port_id: vip_port_id });
    await plane.api.patch(`${path}/status`, {
      metadata: { annotations: { [ANNOTATIONS.id]: id } },
      status: { loadBalancer: { ingress: [{ ip }] } },
    });
    return path;
  };
}

/** Follows the records by a watch, which costs the same for each of them however many there are. */
async function followRecords({ plane }: Rig) {
  const reasons = new Map<string, string>();
  const counts = new Map<string, number>();
  const add = (reason = '', change: number) => counts.set(reason, (counts.get(reason) ?? 0) + change);
  let version = '0';
  let isStopped = false;
  const following = (async () => {
    while (!isStopped) {
      const watch = await plane.api.watch<LoadBalancerRecord>(
        `${RECORDS}?resourceVersion=${version}&timeoutSeconds=2`,
        ({ type, object }) => {
          if (type === 'ERROR') return void (version = '0');
          add(reasons.get(object.metadata.name), -1);
          add(object.status.reason, 1);
          reasons.set(object.metadata.name, object.status.reason);
          version = object.metadata.resourceVersion;
        },
      );
      await watch.ended;
    }
  })();
  return { count: (reason: string) => counts.get(reason) ?? 0, stop: () => ((isStopped = true), following) };
}

/** Counts through a gateway, which is put in the way for this part alone. */
async function measureIdle({ cloud, mooring, kubeWrites }: Rig) {
  const gateway = await cloud.gateway();
  await mooring.setCloudConfig(gateway.cloudConf());
  // As by default, the sweep runs as often as the resync. It alone reads the quota, once in each period.
  const periods = () =>
    gateway.calls.flatMap(({ path }, index) => (path.includes('/quotas/') ? [index] : []));
  const [first, last] = [WARM_UP_RESYNCS, WARM_UP_RESYNCS + IDLE_RESYNCS];
  await eventually(() => periods().length > first, LONG);
  const writesBefore = kubeWrites();
  await eventually(() => periods().length > last, LONG);
  const requests = (periods()[last] - periods()[first]) / IDLE_RESYNCS;
  return { requests, writes: kubeWrites() - writesBefore };
}

/** Dry runs go through the webhooks and leave nothing. With one replica, it is the leader that answers. */
async function sampleAdmission({ plane }: Rig, until: Promise<unknown>) {
  let isOver = false;
  void until.finally(() => (isOver = true));
  const samples = [];
  while (!isOver) {
    samples.push(
      await timed(() =>
        plane.api.create('/api/v1/namespaces/default/services?dryRun=All', manifest('probe')),
      ),
    );
    await delay(100);
  }
  return percentile(samples, 99);
}

/** Starts Mooring on a cluster that already has `count` Services, then deletes them all with no controller to help. */
export function measureScale(count: number, { idle = false, awaitsSweep = false } = {}) {
  // The cloud's rate limit is lifted, or it alone would set the time.
  const values = {
    replicaCount: 1,
    cloudQps: 100_000,
    settle: '24h',
    ...(idle && { resync: '10s', sweep: { interval: '10s' } }),
  };
  return onRig(values, { pendingMs: 20 }, async (rig) => {
    const [leader] = rig.mooring.replicas;
    await leader.stop();
    progress(`making ${count} Services`);
    const paths: string[] = [];
    for (let made = 0; made < count; made += SERVICES_PER_NAMESPACE) {
      const make = provision(rig, await Team.join(rig.plane));
      await inParallel(Math.min(SERVICES_PER_NAMESPACE, count - made), async (index) =>
        paths.push(await make(index)),
      );
    }

    const records = await followRecords(rig);
    await leader.start();
    const recording = await timed(() =>
      eventually(() => records.count('InUse') === count, { ...LONG, signal: leader.process?.ended }),
    );
    progress(`recorded in ${Math.round(recording / 1000)} s`);
    if (idle) {
      const whileIdle = await measureIdle(rig);
      await records.stop();
      return { recording, idle: whileIdle, peakMiB: memoryMiB(leader, 'VmHWM') };
    }

    if (awaitsSweep) {
      // Untimed. A sweep of every live Service is the peak of memory, and a guard that is behind skips it.
      const sweeps = () => leader.entries.filter(({ msg }) => msg === 'swept').length;
      const before = sweeps();
      await eventually(() => sweeps() > before, { ...LONG, interval: 2000, signal: leader.process?.ended });
    }

    const tearingDown = timed(async () => {
      await inParallel(count, (index) => rig.plane.api.delete(paths[index]), 2);
      await eventually(() => records.count('ResourcesGone') === count, {
        ...LONG,
        signal: leader.process?.ended,
      });
      await eventually(async () => (await teamServices(rig.plane)).length === 0, LONG);
    });
    const [teardown, admissionP99] = await Promise.all([tearingDown, sampleAdmission(rig, tearingDown)]);
    progress(`torn down in ${Math.round(teardown / 1000)} s`);
    await records.stop();
    const left = Object.values(await rig.cloud.inventory()).flat();
    if (left.length > 0) throw new Error(`${left.length} resources were left behind`);
    return { recording, teardown, admissionP99, peakMiB: memoryMiB(leader, 'VmHWM') };
  });
}

/** The time until the first Service is gone when `count` are deleted at once, and when one is. The rate limit is the chart's. */
export function measureFirstOfMany(count: number) {
  return onRig({ replicaCount: 1, cloudQps: 100_000, settle: '24h' }, { pendingMs: 20 }, async (rig) => {
    const team = await Team.join(rig.plane);
    const [make, paths] = [provision(rig, team), [] as string[]];
    const records = await followRecords(rig);
    await inParallel(count + 1, async (index) => paths.push(await make(index)));
    await eventually(() => records.count('InUse') === count + 1, LONG);
    await rig.mooring.upgrade({ cloudQps: 50 });
    await delay(SETTLING_IN);
    rig.cloud.simulator.configure({ pendingMs: 3000 });

    const untilFirstIsGone = (doomed: string[]) => {
      const before = records.count('ResourcesGone');
      return timed(() =>
        Promise.all([
          eventually(() => records.count('ResourcesGone') > before, { ...LONG, interval: 10 }),
          // Not awaited: the first may be gone before the last is deleted.
          void inParallel(doomed.length, (index) => rig.plane.api.delete(doomed[index])).catch(
            () => undefined,
          ),
        ]),
      );
    };
    const single = await untilFirstIsGone(paths.slice(0, 1));
    await delay(SETTLING_IN * 2);
    const many = await untilFirstIsGone(paths.slice(1));
    await records.stop();
    return { single, many };
  });
}

const notes = (index: number, count: number) =>
  Object.fromEntries(
    Array.from({ length: count }, (_, note) => [
      `note-${note}`,
      `${index} ${note} `.padEnd(10_000 / count, 'x '),
    ]),
  );

/** The leader's peak memory among ClusterIP Services with 10 KB of annotations each, in one or in 100. Half have a finalizer. */
export function measureBystanders(count: number) {
  return onRig({ replicaCount: 1 }, {}, async ({ plane, mooring }) => {
    const [leader] = mooring.replicas;
    await leader.stop();
    const team = await Team.join(plane);
    await inParallel(count, (index) =>
      team.create(`inner-${index}`, {
        annotations: notes(index, index % 2 === 0 ? 1 : 100),
        finalizers: index % 4 < 2 ? [] : ['example.com/other'],
        spec: { type: 'ClusterIP', clusterIP: 'None' },
      }),
    );
    await leader.start();
    await team.create('web');
    await team.condition('web', 'NothingOwned');
    return memoryMiB(leader, 'VmHWM');
  });
}
