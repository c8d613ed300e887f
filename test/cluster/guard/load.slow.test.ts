/** One Service's trouble, or the cloud's, or a leader's, must not become everyone's. */
import { expect } from 'vitest';
import { ANNOTATIONS } from '../../lab/occm/index.js';
import type { Call } from '../../lab/openstack/faults.js';
import { NODE } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { markedBalancer } from '../../support/operator.js';
import { testsWithMooring } from '../../support/with-mooring.js';
import { allRecords, PATIENCE, teamServices, type LoadBalancerRecord } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';

const test = testsWithMooring();

/** Services that are served and recorded, with no controller to clean up after them. */
async function provide({ team, user, plane }: Stage, count: number) {
  const names = Array.from({ length: count }, (_, index) => `web-${index}`);
  for (const name of names) {
    await team.create(name);
    const { balancer, address } = await markedBalancer(user, {
      service: `${team.namespace}/${name}`,
      members: [NODE],
    });
    await plane.api.patch(`${team.path(name)}/status`, {
      metadata: { annotations: { [ANNOTATIONS.id]: balancer.id } },
      status: { loadBalancer: { ingress: [{ ip: address.floating_ip_address }] } },
    });
  }
  for (const name of names)
    await eventually(
      async () => (await team.condition(name, 'InUse')).message?.includes('floating IP'),
      PATIENCE,
    );
  return names;
}

for (const trouble of [{ kind: 'status', status: 503 }, { kind: 'cut-short' }] as const) {
  test(`deletes finish on a cloud that fails a third of its calls: ${trouble.kind}`, async (stage) => {
    const names = await provide(stage, 20);
    // The same calls fail in every run, and no rhythm of retries can dodge them.
    let seed = 1;
    const isUnlucky = () => (seed = (seed * 48_271) % 2_147_483_647) % 3 === 0;
    const fault = stage.gateway.inject(isUnlucky, trouble);
    for (const name of names) await stage.team.delete(name);
    await eventually(async () => (await teamServices(stage.plane)).length === 0, PATIENCE);
    expect(fault.hits).toBeGreaterThan(200);
    fault.remove();
  });
}

test(
  'a new Service does not wait behind 200 teardowns that cannot finish',
  async ({ team, gateway, plane, mooring }) => {
    const slowly = { timeout: 200_000, interval: 500 };
    const stuck = Array.from({ length: 200 }, (_, index) => `stuck-${index}`);
    const allAre = (test: (record: LoadBalancerRecord) => boolean) =>
      eventually(async () => (await allRecords(plane)).filter(test).length === stuck.length, slowly);
    for (const name of stuck) await team.create(name);
    await allAre(({ status }) => status.reason === 'NothingOwned');

    // The first teardowns hang and take every worker, so the queue is known when the new Service joins it.
    const serviceOf = ({ query }: Call) => /\/(stuck-\d+|new) /.exec(query.get('description') ?? '')?.[1];
    const isStuck = (call: Call) => stuck.includes(serviceOf(call) ?? '');
    const hang = gateway.inject(isStuck, { kind: 'hang' });
    for (const name of stuck) await team.delete(name);
    await allAre(({ status }) => status.phase === 'Deleting');
    // With a pin it is due at once, and gives the controller no head start.
    const service = await team.create('new', { spec: { loadBalancerIP: '192.0.2.9' } });
    await eventually(() => team.record(service), PATIENCE);

    const since = gateway.calls.length;
    const refusal = gateway.inject(isStuck, { kind: 'status', status: 403 });
    hang.remove();
    await team.condition('new', 'NothingOwned');
    const turns = [...new Set(gateway.calls.slice(since).flatMap((call) => serviceOf(call) ?? []))];
    expect(turns).toContain('new');
    expect(turns.indexOf('new')).toBeLessThan(stuck.length / 4);
    expect(await teamServices(plane)).toHaveLength(stuck.length + 1);

    refusal.remove();
    // A new leader has no back-off to sit out.
    await mooring!.restart();
    await eventually(async () => (await allRecords(plane)).length === 1, slowly);
  },
  { values: { resync: '1h', cloudQps: 1000, cloudTimeout: '5m' } },
);

test('no record ends Unverified because the leader keeps changing', async (stage) => {
  const names = await provide(stage, 30);
  const [replica] = stage.mooring!.replicas;
  for (const name of names) await stage.team.delete(name);
  let changes = 0;
  for (; (await teamServices(stage.plane)).length > 0; changes++) {
    const held = (await teamServices(stage.plane)).length;
    await eventually(async () => (await teamServices(stage.plane)).length <= Math.max(held - 3, 0), {
      ...PATIENCE,
      interval: 5,
    });
    if (changes % 2 === 0) await replica.stop();
    else
      await replica
        .kill()
        .then(() =>
          stage.plane.api.delete('/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/mooring'),
        );
    await replica.start();
  }
  expect(changes).toBeGreaterThan(1);
  await eventually(async () => (await allRecords(stage.plane)).length === 0, PATIENCE);
});

test(
  'a delete that the cloud is working on is watched by single reads',
  async (stage) => {
    const { balancer } = await stage.serve('web');
    await stage.killController();
    const resume = stage.cloud.hold(balancer.id);
    await stage.deleteUnattended('web');
    await eventually(
      async () => (await stage.team.condition('web', 'Deleting')).message?.includes('PENDING_DELETE'),
      PATIENCE,
    );
    const since = stage.gateway.calls.length;
    const count = (end: string) =>
      stage.gateway.calls.slice(since).filter(({ path }) => path.endsWith(end)).length;
    await eventually(() => count(`loadbalancers/${balancer.id}`) >= 5, PATIENCE);
    expect(count(`ports/${balancer.vip_port_id}`)).toBeLessThanOrEqual(1);
    resume();
  },
  { values: { resync: '1h' } },
);

test("control characters in a resource's name reach the record escaped", async (stage) => {
  const { service, address, balancer } = await stage.serve('web');
  await stage.killController();
  await stage.user.loadBalancers.update(balancer.id, { name: 'red\u001b[31m\u009b' });
  await stage.team.verdict(service, balancer, 'borrowed');
  await stage.plane.api.delete(`/apis/mooring.internal/v1alpha1/loadbalancerrecords/${service.metadata.uid}`);
  await stage.recorded(service, [balancer, address]);
  const { resources } = (await stage.team.record(service))!.status;
  expect(resources.find(({ id }) => id === balancer.id)).toMatchObject({ name: 'red\\u{1b}[31m\\u{9b}' });
  await stage.judge.wantAllThatExists();
});
