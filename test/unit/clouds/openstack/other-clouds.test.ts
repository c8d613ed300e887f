/** Clouds that only the simulator can be. */
import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../../../src/clouds/openstack/config/load.js';
import { openStackChecks } from '../../../../src/clouds/openstack/doctor.js';
import {
  FLOATING_IP,
  LISTENER,
  LOAD_BALANCER,
  PORT,
  SECURITY_GROUP,
} from '../../../../src/clouds/openstack/kinds.js';
import { systemClock } from '../../../../src/support/clock.js';
import { EMPTY_INVENTORY, isWrite } from '../../../lab/openstack/index.js';
import { openClient, TIMEOUT } from '../../../support/openstack/client.js';
import { connectToSimulator as setUp, deleteFully, read } from '../../../support/openstack/lab.js';

const diagnose = (configPath: string, region?: string) =>
  openStackChecks(loadConfig({ configPath, region, env: {} }), {
    env: {},
    clock: systemClock,
    writeGate: () => undefined,
    requestsPerSecond: 1000,
    timeout: TIMEOUT,
  });

test('on neutron-lbaas each call deletes one child, and remembers nothing of the last', async () => {
  const { lab, gateway, user, session } = await setUp({ lbaas: 'neutron-lbaas' });
  const bystander = await user.createLoadBalancer();
  await user.addListener(bystander.id, 80);
  const before = await lab.inventory();
  const { id } = await user.createLoadBalancer();
  await user.addListener(id, 80);
  // Half torn down already: a pool whose listener is gone.
  await user.listeners.delete((await user.addListener(id, 81)).id);

  const steps = [];
  while (steps.length < 10 && (await user.settled(id))) {
    gateway.calls.length = 0;
    const { outcome } = await session.delete(await read(session, LOAD_BALANCER, id));
    steps.push([...gateway.calls.filter(isWrite).map(({ path }) => path.split('/')[3]), outcome].join(' '));
  }
  expect(steps).toEqual([
    'healthmonitors later',
    'pools later',
    'listeners later',
    'healthmonitors later',
    'pools later',
    'loadbalancers requested',
  ]);
  expect(await lab.inventory()).toEqual(before);
});

test('a delete whose reply was lost is finished by the next call', async () => {
  const { lab, gateway, user, session } = await setUp({ lbaas: 'neutron-lbaas' });
  const { id } = await user.createLoadBalancer();
  await user.addListener(id, 80);
  const lost = gateway.inject(isWrite, { kind: 'cut-short' });
  await deleteFully(session, LOAD_BALANCER, id);
  expect(lost.hits).toBe(4);
  expect(await lab.inventory()).toEqual(EMPTY_INVENTORY);
});

test('small pages, other regions and versioned endpoints hide nothing', async () => {
  const { user, session } = await setUp({
    maxPageSize: 2,
    otherRegions: ['Empty'],
    versionedEndpoints: true,
    trailingSlash: true,
  });
  for (const name of ['a', 'b', 'a', 'a', 'b', 'a']) {
    await user.requestLoadBalancer({ name });
    await user.createFloatingIp({ description: name });
  }
  expect(await session.search({ kind: LOAD_BALANCER, field: 'name', value: 'a' })).toHaveLength(4);
  expect(await session.search({ kind: FLOATING_IP, field: 'description', value: 'a' })).toHaveLength(4);
  expect(await session.list(LOAD_BALANCER)).toHaveLength(6);
});

test('a listing is whole although the row of its marker is deleted under it', async () => {
  const { gateway, user, session } = await setUp({ maxPageSize: 2 });
  for (let made = 0; made < 7; made++) await user.createFloatingIp();
  const all = (await user.floatingIps.list()).map(({ id }) => id);
  const race = gateway.before(
    ({ query }) => query.get('marker') === all[3],
    () => user.floatingIps.delete(all[3]!),
  );
  expect((await session.list(FLOATING_IP)).map(({ id }) => id)).toEqual(all);
  expect(race.hits).toBe(1);
});

describe('a provider with no cascade', () => {
  test.each([
    ['is never asked for one under cascade-delete=false', { 'cascade-delete': 'false' }, false],
    ['may also refuse one', {}, true],
  ])('%s, and its children go first', async (_, loadBalancer, isAsked) => {
    const { lab, gateway, user, session } = await setUp({ cascade: false }, { loadBalancer });
    await user.addListener((await user.createLoadBalancer()).id, 80);
    const before = await lab.inventory();
    const { id } = await user.createLoadBalancer();
    await user.addListener(id, 80);
    await user.listeners.delete((await user.addListener(id, 81)).id);

    await deleteFully(session, LOAD_BALANCER, id);
    expect(await lab.inventory()).toEqual(before);
    expect(gateway.calls.some(({ query }) => query.has('cascade'))).toBe(isAsked);
  });

  test('is not assumed from an outage', async () => {
    const { lab, gateway, user, session } = await setUp();
    const { id } = await user.createLoadBalancer();
    await user.addListener(id, 80);
    const before = await lab.inventory();
    gateway.inject(isWrite, { kind: 'status', status: 500 }, { times: 1 });
    await expect(session.delete(await read(session, LOAD_BALANCER, id))).rejects.toThrow('HTTP 500');
    expect(await lab.inventory()).toEqual(before);
  });
});

test('a listener that has outlived its load balancer can be read, and not deleted', async () => {
  const { lab, user, session } = await setUp();
  const { id } = await user.createLoadBalancer();
  const listener = await user.addListener(id, 80);
  lab.simulator.strandChildren(id);

  expect(await session.get(LOAD_BALANCER, id)).toBeUndefined();
  expect(await session.delete(await read(session, LISTENER, listener.id))).toMatchObject({
    outcome: 'later',
    removed: undefined,
  });
  await lab.clear();
  expect(await lab.inventory()).toEqual(EMPTY_INVENTORY);
});

describe('a write that ends in a 500', () => {
  const FAILURE = { kind: 'status', status: 500 } as const;

  test('is done if it was a tag write and the resource has gone', async () => {
    const { gateway, user, session } = await setUp({ vanishedTagStatus: 500 });
    const address = await read(session, FLOATING_IP, (await user.createFloatingIp()).id);
    await user.floatingIps.delete(address.id);
    await session.addTag(address, 'a');
    await session.removeTag(address, 'a');
    expect(gateway.calls.filter(isWrite).map(({ status }) => status)).toEqual([500, 500]);
  });

  test('is done if it was a delete or a detachment and the resource has gone', async () => {
    const { gateway, user, session } = await setUp();
    const address = await read(session, FLOATING_IP, (await user.createFloatingIp()).id);
    const group = await read(session, SECURITY_GROUP, (await user.securityGroups.create({ name: 'a' })).id);
    const port = await user.createPort({ security_groups: [group.id] });
    await user.floatingIps.delete(address.id);
    gateway.inject(isWrite, FAILURE);
    expect(await session.delete(address)).toEqual({ outcome: 'requested', wasGone: true });
    gateway.before(isWrite, () => user.ports.delete(port.id));
    expect(await session.delete(group)).toMatchObject({ why: 'it has just been detached from its ports' });
  });

  test('has failed if the resource is there, or cannot be read', async () => {
    const { gateway, user, session } = await setUp();
    const address = await read(session, FLOATING_IP, (await user.createFloatingIp()).id);
    gateway.inject(isWrite, FAILURE);
    await expect(session.addTag(address, 'a')).rejects.toThrow(/cannot tag .* HTTP 500/);
    await user.floatingIps.delete(address.id);
    gateway.inject(() => true, FAILURE);
    await expect(session.addTag(address, 'a')).rejects.toThrow(/cannot tag .* HTTP 500/);
  });
});

describe('a delete that is no longer justified', () => {
  test.each([
    [FLOATING_IP, {}],
    [SECURITY_GROUP, {}],
    [LISTENER, {}],
    [LOAD_BALANCER, {}],
    [LOAD_BALANCER, { lbaas: 'neutron-lbaas' as const }],
  ])('of a %s on %j sends no write', async (kind, options) => {
    const { gateway, user, session } = await setUp(options);
    await user.addListener((await user.createLoadBalancer()).id, 80);
    await user.createFloatingIp();
    const [resource] = await session.list(kind);
    expect(await session.delete(resource!, () => false)).toMatchObject({ outcome: 'later' });
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  });

  test('stops between two ports of a security group', async () => {
    const { gateway, user, session } = await setUp();
    const { id } = await user.securityGroups.create({ name: 'a' });
    for (let made = 0; made < 3; made++) await user.createPort({ security_groups: [id] });
    const isBeforeAnyWrite = () => !gateway.calls.some(isWrite);
    expect(await session.delete(await read(session, SECURITY_GROUP, id), isBeforeAnyWrite)).toMatchObject({
      outcome: 'later',
    });
    expect(await session.search({ kind: PORT, field: 'uses', value: id })).toHaveLength(2);
  });

  test('stops after a refused cascade', async () => {
    const { lab, gateway, user, session } = await setUp({ cascade: false });
    const { id } = await user.createLoadBalancer();
    await user.addListener(id, 80);
    const before = await lab.inventory();
    await session.delete(await read(session, LOAD_BALANCER, id), () => !gateway.calls.some(isWrite));
    expect(await lab.inventory()).toEqual(before);
  });
});

test.each(['', 'Empty'])('a region that is given outranks "%s" in the file', async (inFile) => {
  const region = 'RegionOne';
  const { session, configPath } = await setUp(
    { otherRegions: ['Empty'] },
    { global: { region: inFile } },
    { region },
  );
  expect(session.scope.region).toBe(region);
  expect(await diagnose(configPath, region)).toMatchObject([{ result: 'ok' }, { result: 'ok' }]);
});

describe('[LoadBalancer] enabled=false', () => {
  const DISABLED = { loadBalancer: { enabled: 'false' } };

  test('is read once, when the cloud is opened', async () => {
    const { gateway, cloud, configPath } = await setUp({}, DISABLED);
    expect(cloud.whyDisabled).toContain('enabled=false');
    for (const [more, isDisabled] of [
      ['', false],
      ['[loadbalancer]\nEnabled = No', true],
      ['[LoadBalancer]\nenabled=false\nenabled', false],
      ['[LoadBalancer "class"]\nenabled=false\n[Route]\nenabled=false', false],
    ] as const) {
      writeFileSync(configPath, gateway.cloudConf() + more);
      const reopened = await openClient(gateway.cloudConf() + more);
      expect(reopened.cloud.whyDisabled !== undefined, more).toBe(isDisabled);
    }
    await cloud.connect();
    expect(cloud.whyDisabled).toContain('enabled=false');
  });

  test('is named where the cloud has no load balancers, which is then no fault', async () => {
    const { session, configPath } = await setUp({ hideOctavia: true }, DISABLED);
    await expect(session.list(LOAD_BALANCER)).rejects.toThrow(
      /no public load-balancer endpoint.*enabled=false/,
    );
    expect((await diagnose(configPath))[0]).toMatchObject({
      result: 'skipped',
      message: expect.stringContaining('enabled=false'),
    });
  });
});
