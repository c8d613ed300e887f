/** Histories that are too particular for the generator to find, or that it once found. The oracle watches each. */
import { afterEach, expect, test } from 'vitest';
import { parseService, SETTLE } from './guard.js';
import type { History } from './history.js';
import { play, Player } from './player.js';
import { BALANCER_ID, FINALIZER, KEEP, SKIP_WAIT, type Service } from './world.js';

const DAY = 86_400_000;
const PLAIN: History['setting'] = {
  clusterName: 'prod',
  neighbour: { hasSameName: false, hasSameSubnet: true },
  skew: 0,
  isSerial: false,
};

let player: Player | undefined;
afterEach(() => expect(player?.oracle.wrongs ?? []).toEqual([]));

function setUp() {
  const { world, guard, controller } = (player = new Player(PLAIN));
  const before = new Set(world.things.values());
  /** What has been made since the story began, and is still there. */
  const left = () => [...world.things.values()].filter((thing) => !before.has(thing));
  const sync = (name: string) => {
    for (let round = 0; round < 3; round++) controller.sync(name);
  };
  const settle = async (after = 0) => {
    world.now += after;
    for (let round = 0; round < 10; round++) {
      await guard.round();
      world.endPendingOperations();
      world.now += 1000;
    }
  };
  const change = (uid: string, changes: Partial<Service>) => world.home.change(uid, () => changes);
  const create = (name: string, { addresses = [], ...fields }: Partial<Service> = {}) => {
    const uid = world.home.create(name, { finalizers: [FINALIZER], ...fields });
    change(uid, { addresses });
    world.now += 1000;
    return uid;
  };
  const serve = async (name: string, changes = {}) => {
    const uid = create(name, changes);
    sync(name);
    await settle();
    return { uid, address: world.all('floating IP').at(-1)!, balancer: world.all('load balancer').at(-1)! };
  };
  const remove = (uid: string, changes = {}) => change(uid, { terminating: true, ...changes });
  return { world, guard, left, sync, settle, change, create, serve, remove };
}

test("a sharer's wish to keep counts even if its status shows only a hostname", async () => {
  const { left, sync, settle, change, create, serve, remove } = setUp();
  const maker = await serve('a');
  const sharer = create('b', { annotations: { [KEEP]: 'true', [BALANCER_ID]: maker.balancer.id } });
  sync('b');
  change(sharer, { addresses: [] });
  await settle();
  for (const uid of [maker.uid, sharer]) remove(uid);
  ['a', 'b'].forEach(sync);
  await settle();
  expect(left()).toMatchObject([{ id: maker.address.id, tags: ['mooring-keep'] }]);
});

test('a hostname in the status, which an annotation can set, is not an address', () => {
  const status = { loadBalancer: { ingress: [{ hostname: '192.0.2.1.nip.io' }, { ip: '192.0.2.2' }] } };
  expect(parseService({ metadata: {}, spec: {}, status }).addresses).toEqual(['192.0.2.2']);
});

test("the same private address in another Service's status wins no handover", async () => {
  const { guard, settle, create, serve, remove } = setUp();
  const { uid, balancer } = await serve('web');
  const other = create('other', { addresses: [balancer.address!] });
  await settle();
  remove(uid, { finalizers: [FINALIZER] });
  await settle();
  expect(guard.record(other)?.status.resources.filter(({ proof }) => proof)).toEqual([]);
});

test('a record that was stuck does not claim what a much later namesake kept', async () => {
  const { world, guard, left, sync, settle, create, serve, remove } = setUp();
  const { uid } = await serve('web');
  remove(uid, { annotations: { [SKIP_WAIT]: 'an outage' } });
  sync('web');
  for (let pass = 0; pass < 2; pass++) await guard.pass(uid, { fault: 'a read fails' });

  world.stopGuard();
  world.now += 30 * DAY;
  const later = create('web', { finalizers: [], annotations: { [KEEP]: 'true' } });
  sync('web');
  remove(later);
  sync('web');
  world.isGuardUp = true;
  await settle();
  expect(left()).toMatchObject([{ kind: 'floating IP' }]);
});

test.each([
  ['loose', true],
  ['attached', false],
])('a pinned address that is %s does not lose its pin by passing to a namesake', async (_name, isLoose) => {
  const { world, left, settle, change, serve, remove } = setUp();
  const { uid, address } = await serve('web');
  change(uid, { loadBalancerIP: address.address });
  await settle(60_000);
  if (isLoose) world.edit(address, { parent: undefined });
  remove(uid, { finalizers: [] });

  const namesake = await serve('web');
  await settle(SETTLE);
  remove(namesake.uid, { finalizers: [FINALIZER] });
  await settle();
  expect(left().map(({ id }) => id)).toEqual([address.id]);
});

test('a Service that Mooring does not manage cannot make a record give up by pointing', async () => {
  const { guard, left, settle, create, serve, remove } = setUp();
  const { uid, balancer } = await serve('web');
  const annotations = { [BALANCER_ID]: balancer.id };
  const pointer = create('pointer', { finalizers: [], loadBalancerClass: 'other', annotations });
  remove(uid, { finalizers: [FINALIZER] });
  await settle();
  expect(guard.record(uid)?.status.reason).toBe('AwaitingHandover');
  remove(pointer);
  await settle();
  expect(left()).toEqual([]);
});

test('a settling record does not claim what a namesake kept while the guard was down', async () => {
  const { world, left, sync, settle, create, serve, remove } = setUp();
  remove((await serve('web')).uid);
  sync('web');
  await settle();

  world.stopGuard();
  const namesake = create('web', { finalizers: [], annotations: { [KEEP]: 'true' } });
  sync('web');
  remove(namesake);
  sync('web');
  world.isGuardUp = true;
  await settle();
  expect(left()).toMatchObject([{ kind: 'floating IP' }]);
});

test("the last sharer leaves the load balancer to a new Service of its maker's name", async () => {
  const { world, sync, settle, create, serve, remove } = setUp();
  const maker = await serve('a');
  const sharer = await serve('b', { annotations: { [BALANCER_ID]: maker.balancer.id } });
  remove(maker.uid);
  sync('a');
  await settle();
  create('a');
  remove(sharer.uid, { finalizers: [FINALIZER] });
  await settle();
  expect(world.things.has(maker.balancer.id)).toBe(true);
});

const NAMESAKE_ELSEWHERE = { neighbour: { hasSameName: true, hasSameSubnet: false } };

test.each<[string, Partial<History['setting']>, History['events']]>([
  [
    "a former Node's address on another cluster's subnet spares nothing",
    NAMESAKE_ELSEWHERE,
    [{ type: 'create and serve' }, { type: 'delete unattended' }, { type: 'node replaced' }],
  ],
  [
    'a group that was described anew before the guard first saw it stays',
    {},
    [
      { type: 'create' },
      { type: 'controller sync' },
      { type: 'by hand', edit: 'describe the group' },
      { type: 'delete unattended' },
    ],
  ],
  [
    "one live member of a namesake cluster, with a Node's address on its own subnet, spares the load balancer",
    NAMESAKE_ELSEWHERE,
    [
      { type: 'create and serve', name: 'c' },
      { type: 'neighbour copies', name: 'c', as: 'a' },
      { type: 'create', name: 'a', isWebhookDown: true, brings: "other's address", other: 'c' },
      { type: 'node replaced', cluster: 'neighbour' },
    ],
  ],
  [
    'a leftover port that a person tagged to keep is in the report',
    {},
    [
      { type: 'create and serve' },
      { type: 'by hand', edit: 'keep the port' },
      { type: 'by hand', edit: 'delete the load balancer' },
      { type: 'cloud finishes', outcome: 'leave the port' },
    ],
  ],
  [
    'two records that see a takeover differently both end',
    NAMESAKE_ELSEWHERE,
    [
      { type: 'create and serve', name: 'b' },
      { type: 'delete unattended', name: 'b' },
      { type: 'create', name: 'a', keep: true, brings: "other's balancer", other: 'b' },
      { type: 'neighbour creates', name: 'b', calls: 3 },
      { type: 'guard round' },
      { type: 'create and serve', name: 'a', isWebhookDown: true },
      { type: 'guard down' },
    ],
  ],
])('%s', async (_name, setting, events) => {
  expect((await play({ setting: { ...PLAIN, ...setting }, events })).faults).toEqual([]);
});
