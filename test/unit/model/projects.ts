/** Projects in which a served Service is about to leave, with or without signs that someone else uses what it had. */
import fc from 'fast-check';
import { EDIT_NAMES } from './edits.js';
import { Guard, type ConventionName } from './guard.js';
import { event, setting, type Event, type ValueOf } from './history.js';
import { Player } from './player.js';
import type { Access } from './visible.js';
import { CONTROLLER_FINALIZER, FINALIZER, World, type Thing } from './world.js';

export interface Project {
  world: World;
  guard: Guard;
  /** The UID of the Service that leaves. */
  leaver: string;
  access?: Access;
}

/** `build` gives the same project each time, so that each command can have its own. */
export interface Family<Recipe> {
  convention: ConventionName;
  recipes: fc.Arbitrary<Recipe>;
  build(recipe: Recipe): Promise<Project>;
}

export const UNWATCHED = { onDelete() {}, onTag() {} };

// --- occm

const is = fc.constant;
const occmSign: fc.Arbitrary<Event[]> = fc.oneof(
  {
    weight: 4,
    arbitrary: event('by hand', { edit: fc.constantFrom(...EDIT_NAMES), which: is(0) }).map((each) => [each]),
  },
  fc.constantFrom<Event[]>(
    [{ type: 'mention', name: 'b', field: 'externalIPs' }],
    [{ type: 'mention', name: 'b', field: 'annotation' }],
    [{ type: 'create', name: 'b', brings: "other's address" }],
    [{ type: 'create', name: 'b', brings: "other's balancer" }],
    [{ type: 'create and serve', name: 'b', brings: "other's balancer" }],
    [{ type: 'create and serve', name: 'b' }],
    [{ type: 'node replaced' }],
  ),
  fc.constantFrom<Event[]>(
    [{ type: 'neighbour copies' }],
    [{ type: 'neighbour copies', as: 'c' }],
    [{ type: 'neighbour creates' }],
    [{ type: 'neighbour creates', name: 'c' }],
  ),
  // These are on the Service or pass away, so the sweep can know of them only through the guard.
  fc.constantFrom<Event[]>(
    [{ type: 'service', act: 'wish to keep' }, { type: 'guard round' }],
    [{ type: 'service', act: 'pin the address' }, { type: 'guard round' }],
    [
      { type: 'by hand', edit: 'move the address to a machine' },
      { type: 'guard round' },
      { type: 'by hand', edit: 'detach the address' },
    ],
  ),
);

const occmRecipes = fc.record({
  setting,
  signs: fc.array(occmSign, { maxLength: 2 }),
  hasGuardSeenSigns: fc.boolean(),
});

export const occmProjects: Family<ValueOf<typeof occmRecipes>> = {
  convention: 'occm',
  recipes: occmRecipes,
  async build({ setting, signs, hasGuardSeenSigns }) {
    const player = new Player(setting);
    const { world, guard } = player;
    await player.play({ type: 'create and serve' }, ...signs.flat());
    if (hasGuardSeenSigns) await player.play({ type: 'guard round' });
    world.endPendingOperations();
    return { world, guard, leaver: world.home.named('a')!.uid };
  },
};

// --- The other conventions, in smaller form

type Signs<Parts> = Record<string, (world: World, parts: Parts) => unknown>;

function family<Parts extends { address: Thing }>(
  convention: ConventionName,
  serve: (world: World, uid: string) => Parts,
  ownSigns: Signs<Parts>,
) {
  const mention = (world: World, fields: object) => world.home.create(`other-${world.next()}`, fields);
  const signs: Signs<Parts> = {
    ...ownSigns,
    'a keep tag on the address': (world, { address }) =>
      world.edit(address, { tags: [...address.tags, 'mooring-keep'] }),
    'the address in externalIPs': (world, { address }) =>
      mention(world, { isLoadBalancer: false, externalIPs: [address.address] }),
    'the address in an annotation': (world, { address }) =>
      mention(world, { annotations: { 'example.com/target': address.address } }),
    'the address in loadBalancerIP': (world, { address }) =>
      mention(world, { loadBalancerIP: address.address }),
    'another use of the address': (world, { address }) =>
      world.edit(address, { otherUse: 'a gateway uses it' }),
    'a new description on the address': (world, { address }) => world.edit(address, { description: 'mine' }),
  };
  const recipes = fc.record({
    signs: fc.uniqueArray(fc.constantFrom(...Object.keys(signs)), { maxLength: 2 }),
    hasGuardSeenSigns: fc.boolean(),
  });
  const build = async (recipe: ValueOf<typeof recipes>) => {
    const neighbour = { hasSameName: false, hasSameSubnet: true };
    const world = new World({ clusterName: '0123456789abcdef', neighbour, skew: 0 });
    const guard = new Guard(world, UNWATCHED, convention);
    const leaver = world.home.create('a', { finalizers: [FINALIZER] });
    const parts = serve(world, leaver);
    world.home.change(leaver, () => ({ addresses: [parts.address.address!] }));
    for (let round = 0; round < 2; round++) await guard.round();
    world.now += 1000;
    for (const sign of recipe.signs) signs[sign]!(world, parts);
    if (recipe.hasGuardSeenSigns) for (let round = 0; round < 2; round++) await guard.round();
    return { world, guard, leaver };
  };
  return { convention, recipes, build } satisfies Family<ValueOf<typeof recipes>>;
}

const linkTo = ({ kind, id }: Thing) => `${kind}/${id.replace(/@.*/, '')}`;
const naming = (name: string) => JSON.stringify({ 'kubernetes.io/service-name': name });
const compute = (world: World, kind: string, place: string, name: string, fields: Partial<Thing>) =>
  world.make({ kind, name, id: `${place}/${name}@${world.next()}`, ...fields });
const instancesOf = ({ nodes }: World['home'], madeAt: number) =>
  nodes.map(({ server }) => ({ server, madeAt }));

export const gceProjects = family(
  'gce',
  (world, uid) => {
    const { home, now } = world;
    const name = `a${uid.replaceAll('-', '')}`.slice(0, 32);
    const [description, ip, node] = [naming('shop/a'), '198.18.0.1', `k8s-${home.name}-node`];
    for (const each of home.nodes) each.providerID = `gce://demo/one-a/${each.server}`;
    home.change(uid, ({ finalizers }) => ({ finalizers: [...finalizers, CONTROLLER_FINALIZER] }));
    const check = compute(world, 'HTTP health check', 'global', node, { description: naming(node) });
    const members = instancesOf(home, now);
    const pool = compute(world, 'target pool', 'one', name, { description, members, uses: [linkTo(check)] });
    return {
      pool,
      rule: compute(world, 'forwarding rule', 'one', name, {
        description,
        address: ip,
        uses: [linkTo(pool)],
      }),
      address: compute(world, 'address', 'one', name, { description, address: ip }),
      firewall: compute(world, 'firewall rule', 'global', `k8s-fw-${name}`, { description }),
    };
  },
  {
    'a keep label on the rule': (world, { rule }) => world.edit(rule, { tags: ['mooring-keep'] }),
    "a person's rule on the pool": (world, { pool }) =>
      compute(world, 'forwarding rule', 'one', 'mine', { address: '198.18.0.2', uses: [linkTo(pool)] }),
    "another cluster's instances": (world, { pool }) =>
      world.edit(pool, { members: instancesOf(world.neighbour, world.now) }),
    'a new description on the firewall rule': (world, { firewall }) =>
      world.edit(firewall, { description: 'mine' }),
    'the address released': (world, { address }) => world.delete(address),
  },
);

export const lbaasProjects = family(
  'ch-k8s-lbaas',
  (world, uid) => {
    const marks = { description: 'Managed by cah-loadbalancer' };
    const port = world.make({
      ...marks,
      kind: 'port',
      address: '10.1.0.1',
      subnets: [world.home.subnet],
      uses: [],
    });
    world.home.change(uid, () => ({
      annotations: { 'cah-loadbalancer.k8s.cloudandheat.com/inbound-port': port.id },
    }));
    return { port, address: world.makeAddress({ ...marks, parent: port.id }) };
  },
  {
    'a keep tag on the port': (world, { port }) => world.edit(port, { tags: [...port.tags, 'mooring-keep'] }),
    'a device on the port': (world, { port }) => world.edit(port, { parent: world.machine.parent }),
    'the address on a machine': (world, { address }) => world.edit(address, { parent: world.machine.id }),
  },
);
