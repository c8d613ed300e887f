import { expect } from 'vitest';
import { ANNOTATIONS } from '../../lab/occm/index.js';
import { isWrite } from '../../lab/openstack/index.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import { resyncs } from '../scenarios/harness/checks.js';
import { FINALIZER, PATIENCE, RECORDS, SKIP_WAIT } from '../scenarios/harness/cluster.js';
import { lookAlikes } from '../scenarios/harness/marks.js';
import type { Stage } from '../scenarios/harness/stage.js';
import { testsWithMooring } from '../../support/with-mooring.js';

const test = testsWithMooring();

const finalizersOf = async ({ team }: Stage, name = 'web') =>
  (await team.get(name))?.metadata.finalizers ?? [];

test('tags what a Service owns, then watches it by listing alone and writes nothing', async (stage) => {
  const { team, user, gateway } = stage;
  const { service, address, balancer, groups } = await stage.serve('web');
  const stamps = service.metadata.annotations!;
  const tags = [
    `mooring-cluster-${stamps['mooring.internal/owner-cluster']}`,
    stamps['mooring.internal/fip-tag'],
  ];
  await expectEventually(async () => {
    const tagged = [
      user.floatingIps.get(address.id),
      user.ports.get(balancer.vip_port_id),
      user.securityGroups.get(groups[0].id),
    ];
    for (const resource of await Promise.all(tagged)) expect(resource.tags.toSorted()).toEqual(tags);
  });
  expect(await user.loadBalancers.get(balancer.id)).toEqual(balancer);

  await resyncs(stage, 1);
  const versions = async () =>
    [await team.get('web'), await team.record(service)].map((each) => each?.metadata.resourceVersion);
  const [before, callsBefore] = [await versions(), gateway.calls.length];
  await resyncs(stage, 2);
  expect(await versions()).toEqual(before);
  const keys = gateway.calls.slice(callsBefore).flatMap(({ query }) => [...query.keys()]);
  expect(new Set(keys)).toEqual(new Set(['project_id', 'limit']));

  await user.floatingIps.removeTag(address.id, tags[1]);
  await eventually(async () => (await user.floatingIps.get(address.id)).tags.includes(tags[1]));
  await team.delete('web');
});

test('a wish to keep that arrives during a look at the cloud spares the address', async (stage) => {
  const { team, gateway } = stage;
  const { service, address } = await stage.serve('web');
  await stage.killController();
  await stage.judge.want(address);
  const refusal = gateway.inject({ method: 'DELETE' }, { kind: 'status', status: 409 });
  await stage.deleteUnattended('web');
  // By then the watch of Services is current, so no other check holds the delete back.
  await eventually(() => refusal.hits > 5, PATIENCE);

  const look = gateway.before(
    ({ query }) => query.has('description'),
    async () => {
      await team.annotate('web', { [ANNOTATIONS.keepFloatingIp]: 'true' });
      await eventually(async () => (await team.record(service))?.spec.wishes.keepAddress, PATIENCE);
      refusal.remove();
    },
    { times: 1 },
  );
  await team.gone('web');
  expect(look.hits).toBe(1);
});

test('stamps what the webhook missed, and trusts no copied stamp', async (stage) => {
  const { team, mooring } = stage;
  const original = await team.create('original');
  await eventually(() => team.record(original));
  await mooring!.replicas[0].stop();
  const annotations = { ...original.metadata.annotations, [SKIP_WAIT]: 'always' };
  expect((await team.create('copy', { annotations })).metadata.finalizers).toBeUndefined();
  await mooring!.replicas[0].start();

  await eventually(async () => (await finalizersOf(stage, 'copy')).includes(FINALIZER));
  const copy = (await team.get('copy'))!;
  expect(copy.metadata.annotations).toEqual({
    'mooring.internal/owner-cluster': annotations['mooring.internal/owner-cluster'],
    'mooring.internal/fip-tag': (await team.record(copy))?.spec.fipTag,
  });
  expect(copy.metadata.annotations?.['mooring.internal/fip-tag']).not.toBe(
    annotations['mooring.internal/fip-tag'],
  );
});

test('leaves other finalizers, and names them', async (stage) => {
  const { team } = stage;
  await stage.serve('web', { finalizers: ['example.com/backup'] });
  await stage.deleteUnattended('web');
  const condition = await team.condition('web', 'ResourcesGone');
  expect(condition).toMatchObject({ status: 'True', message: expect.stringContaining('example.com/backup') });
  await expectEventually(async () => expect(await finalizersOf(stage)).toEqual(['example.com/backup']));
  await team.removeFinalizer('web', 'example.com/backup');
});

test('reports on the Namespace once that takes no Events', async (stage) => {
  const { team, plane } = stage;
  await stage.serve('web');
  await team.removeFinalizer('web');
  await plane.api.delete(`/api/v1/namespaces/${team.namespace}`);
  await team.gone('web');
  const { stdout } = await plane.kubectl('events', `--for=namespace/${team.namespace}`);
  expect(stdout).toMatch(/DeletingResource .* Service web: Deleting floating IP/);
});

test('names the DNS records that pointed at a freed address', async (stage) => {
  const annotations = { 'external-dns.alpha.kubernetes.io/hostname': 'shop.example.com, www.example.com' };
  const { address } = await stage.serve('web', { annotations });
  await stage.team.delete('web');
  const message = await stage.team.event('web', 'CheckDNS');
  expect(message).toContain(`shop.example.com, www.example.com pointed at ${address.floating_ip_address}`);
});

test('accounts for an address that it saw in the cloud before the Service showed it', async (stage) => {
  const { team, user, plane } = stage;
  const service = await team.create('web');
  const [balancer, address] = await lookAlikes(stage, 'web');
  await stage.recorded(service, [balancer, address]);

  const resume = stage.stallMooring();
  const ingress = [{ ip: address.floating_ip_address }];
  await plane.api.patch(`${team.path('web')}/status`, { status: { loadBalancer: { ingress } } });
  await team.delete('web');
  await eventually(async () => (await team.record(service))?.status.phase === 'Deleting');
  await user.floatingIps.delete(address.id);
  await user.deleteLoadBalancer(balancer.id);
  resume();
  await stage.recordEnded(service);
});

test('does not blame the cloud for the calls that a clean stop cuts off', async (stage) => {
  const { team, gateway, plane, mooring } = stage;
  const { service } = await stage.serve('web');
  await stage.killController();
  const resume = stage.stallMooring({ method: 'DELETE' });
  await stage.deleteUnattended('web');
  await eventually(() => gateway.calls.some(({ method }) => method === 'DELETE'), PATIENCE);

  const before = (await team.record(service))!.status;
  await mooring!.replicas[0].stop();
  expect((await team.record(service))!.status).toEqual(before);
  expect(
    await plane.api.list(`/api/v1/namespaces/${team.namespace}/events?fieldSelector=type=Warning`),
  ).toEqual([]);

  resume();
  await mooring!.replicas[0].start();
});

test('does nothing on the word of a record that it cannot understand', async (stage) => {
  const { team, plane } = stage;
  const { service, all } = await stage.serve('web');
  await stage.judge.want(...all);
  // The annotation below would wake the controller, which then cleans up by itself.
  await stage.killController();
  const path = `${RECORDS}/${service.metadata.uid}`;
  const { metadata } = await plane.api.patch(path, { spec: { formatVersion: 2 } });
  await team.condition('web', 'RecordInert');
  await stage.deleteUnattended('web');
  await resyncs(stage, 2);
  expect(await finalizersOf(stage)).toEqual([FINALIZER]);

  await team.annotate('web', { [SKIP_WAIT]: 'rolled back' });
  await team.gone('web');
  expect((await plane.api.get(path)).metadata.resourceVersion).toBe(metadata.resourceVersion);
  await plane.api.delete(path);
});

const PATIENT = { values: { controllerGrace: '1h', maxHold: '4s' } };

test(
  'gives the controller its grace, and stops when the type is changed back',
  async (stage) => {
    const { team } = stage;
    const { all } = await stage.serve('web');
    await stage.judge.want(...all);
    await stage.killController();
    await team.changeType('web', 'ClusterIP');
    await team.condition('web', 'WaitingForController');
    await team.changeType('web', 'LoadBalancer');
    await team.condition('web', 'InUse');
    await team.removeFinalizer('web');
    await resyncs(stage, 2);
  },
  PATIENT,
);

test(
  'lets go after --max-hold, and cleans up afterwards',
  async (stage) => {
    await stage.serve('web');
    const outage = stage.gateway.inject({}, { kind: 'hang' });
    await stage.deleteUnattended('web');
    await stage.team.gone('web');
    expect(await stage.team.event('web', 'MaxHoldReached')).toContain('4s');
    outage.remove();
  },
  { ...PATIENT, letsGoEarly: true },
);

test(
  'in hold mode, holds until a person has deleted everything',
  async (stage) => {
    const { team, gateway } = stage;
    await stage.serve('web');
    await stage.deleteUnattended('web');
    await team.condition('web', 'WaitingForOperator');
    await resyncs(stage, 1);
    expect(await finalizersOf(stage)).toEqual([FINALIZER]);
    await stage.cloud.clear();
    await team.gone('web');
    expect(
      gateway.calls.filter(({ method, path }) => method === 'DELETE' && !path.includes('/tags/')),
    ).toEqual([]);
  },
  { values: { mode: 'hold' } },
);

test(
  'in audit mode, takes its finalizers off, writes nothing to the cloud, and says what it would do',
  async (stage) => {
    const { team, gateway } = stage;
    expect((await team.create('new')).metadata.annotations).toBeUndefined();
    await team.delete('new');
    const annotations = { [ANNOTATIONS.keepFloatingIp]: 'true' };
    const { service, all } = await stage.serve('web', { finalizers: [FINALIZER], annotations });
    await eventually(async () => !(await finalizersOf(stage)).includes(FINALIZER));
    const stopWanting = await stage.judge.want(...all);
    await stage.deleteUnattended('web');
    expect(await team.get('web')).toBeUndefined();

    expect(await team.event('web', 'WouldDelete')).toContain('load balancer');
    await resyncs(stage, 1);
    expect((await team.record(service))?.status.reason).toBe('WouldDelete');
    expect(gateway.calls.filter(isWrite)).toEqual([]);
    await stopWanting();
    await stage.cloud.clear();
  },
  { values: { mode: 'audit' }, letsGoEarly: true },
);

test('lets go of a Service that leaves its scope, untags it and deletes nothing', async (stage) => {
  const { team, user } = stage;
  const { service, address, all } = await stage.serve('web');
  await stage.judge.want(...all);
  await eventually(async () => (await user.floatingIps.get(address.id)).tags.length === 2);
  await stage.killController();
  await stage.mooring!.upgrade({ namespaces: ['elsewhere'] });

  await eventually(async () => (await team.record(service)) === undefined);
  expect(await finalizersOf(stage)).not.toContain(FINALIZER);
  expect((await user.floatingIps.get(address.id)).tags).toEqual([]);
  expect((await team.create('new')).metadata.annotations).toBeUndefined();
});
