/** What people do by hand to what a controller has made. */
import type { Thing, World } from './world.js';

type Edit = [kind: string, make: (world: World, thing: Thing) => void];

const tagToKeep = (kind: string): Edit => [
  kind,
  (world, thing) => world.edit(thing, { tags: [...thing.tags, 'mooring-keep'], claim: 'tagged to keep' }),
];
const rename = (kind: string): Edit => [
  kind,
  (world, thing) => world.edit(thing, { name: 'keep-this', claim: thing.claim ?? 'renamed' }),
];
const describe = (kind: string): Edit => [
  kind,
  (world, thing) =>
    world.edit(thing, { description: 'for the mail relay', claim: thing.claim ?? 'described' }),
];
const addMember = (member: (world: World, pool: Thing) => object): Edit => [
  'pool',
  (world, pool) =>
    world.edit(pool, { members: [...(pool.members ?? []), { madeAt: world.now, ...member(world, pool) }] }),
];

export const EDITS = {
  'keep the address': tagToKeep('floating IP'),
  'keep the load balancer': tagToKeep('load balancer'),
  'keep the port': tagToKeep('port'),
  'keep a listener': tagToKeep('listener'),
  'keep a pool': tagToKeep('pool'),
  'keep the group': tagToKeep('security group'),
  'tag the address for another cluster': [
    'floating IP',
    (world, address) =>
      world.edit(address, {
        tags: [...address.tags, `mooring-cluster-${world.neighbour.id}`],
        claim: address.claim ?? 'tagged for another cluster',
      }),
  ],
  'rename the load balancer': rename('load balancer'),
  'rename a listener': rename('listener'),
  'rename the group': rename('security group'),
  'describe the address': describe('floating IP'),
  'describe the load balancer': describe('load balancer'),
  'describe the group': describe('security group'),
  'add a listener': [
    'load balancer',
    (world, { id }) => void world.make({ kind: 'listener', name: 'mine', parent: id, uses: [] }),
  ],
  'add a pool': [
    'load balancer',
    (world, { id }) => void world.make({ kind: 'pool', name: 'mine', parent: id, members: [] }),
  ],
  'add a policy': [
    'listener',
    (world, listener) =>
      world.edit(listener, { otherUse: 'an L7 policy', claim: listener.claim ?? 'put to another use' }),
  ],
  'add a machine as a member': addMember(({ machine, home }, { members }) => ({
    ...{ name: 'relay', address: machine.address },
    ...{ subnet: home.subnet, port: members?.[0]?.port },
  })),
  'add an outside member': addMember(() => ({ address: '192.0.2.7', port: 8080 })),
  'add a rule': [
    'security group',
    (world, group) => world.edit(group, { rules: [...(group.rules ?? []), { port: 22, isByHand: true }] }),
  ],
  'put the group on a machine': [
    'security group',
    (world, { id }) => world.edit(world.machine, { uses: [...new Set([...(world.machine.uses ?? []), id])] }),
  ],
  'move the address to a machine': [
    'floating IP',
    (world, address) => world.edit(address, { parent: world.machine.id }),
  ],
  'give a leftover port to a machine': [
    'port',
    (world, port) => {
      if (world.balancerOf(port)) return;
      world.edit(port, { parent: world.machine.parent, claim: port.claim ?? 'put to another use' });
    },
  ],
  // These show no use.
  'detach the address': ['floating IP', (world, address) => world.edit(address, { parent: undefined })],
  'label the address': [
    'floating IP',
    (world, address) => world.edit(address, { tags: [...address.tags, 'billing'] }),
  ],
  'delete the load balancer': ['load balancer', (world, balancer) => world.delete(balancer)],
} satisfies Record<string, Edit>;

export type EditName = keyof typeof EDITS;
export const EDIT_NAMES = Object.keys(EDITS) as EditName[];

/** Octavia refuses every change to a load balancer that is busy. */
export function editByHand(world: World, name: EditName, which: number) {
  const [kind, make] = EDITS[name];
  const candidates = world.all(kind, ({ madeFor }) => madeFor !== undefined);
  const thing = candidates[which % candidates.length];
  if (thing && (kind === 'floating IP' || !world.balancerOf(thing)?.busy)) make(world, thing);
}
