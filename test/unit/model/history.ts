import fc from 'fast-check';
import { EDIT_NAMES } from './edits.js';

export const NAMES = ['a', 'b', 'c'] as const;
const name = fc.constantFrom(...NAMES);
export const upTo = (max: number) => fc.integer({ min: 0, max });
export const weighted = <T>(weight: number, arbitrary: fc.Arbitrary<T>) => ({ weight, arbitrary });
export const sometimes = <T>(value: fc.Arbitrary<T>) => fc.oneof(weighted(3, fc.constant(undefined)), value);
export const rarely = sometimes(fc.constant(true));
export const event = <const Type extends string, Fields>(
  type: Type,
  fields: { [K in keyof Fields]: fc.Arbitrary<Fields[K]> },
) => fc.record(fields, { noNullPrototype: true }).map((values) => ({ type, ...values }));

const creation = {
  name,
  keep: rarely,
  isWebhookDown: rarely,
  brings: fc.constantFrom(
    ...[undefined, undefined, undefined, undefined, undefined],
    ...(['own address', 'own balancer', "other's address", "other's balancer", "other's balancer"] as const),
  ),
  other: name,
};
const serviceAct = fc.constantFrom(
  ...(['delete', 'change type', 'wish to keep', 'withdraw the wish', 'pin the address'] as const),
  ...(['strip finalizer', 'force away', 'skip wait', 'restore'] as const),
);
const mention = event('mention', {
  name,
  which: upTo(3),
  field: fc.constantFrom('externalIPs', 'annotation'),
});
const edit = event('by hand', { edit: fc.constantFrom(...EDIT_NAMES), which: upTo(3) });

/** These may also land in the middle of a pass: the guard has a fresh read or If-Match against each. */
const racing = fc.oneof(
  event('create', creation),
  event('service', { name, act: fc.constantFrom('delete', 'change type', 'wish to keep') }),
  event('by hand', { edit: fc.constant('move the address to a machine'), which: upTo(3) }),
  mention,
);

const byNeighbour = fc.oneof(
  weighted(3, event('neighbour creates', { name, keep: rarely, calls: sometimes(upTo(9)) })),
  weighted(3, event('neighbour copies', { name, as: sometimes(name), calls: sometimes(upTo(5)) })),
  weighted(1, event('neighbour syncs', { name, calls: sometimes(upTo(5)) })),
  weighted(1, event('neighbour deletes', { name, isUnattended: fc.boolean() })),
);

const anyEvent = fc.oneof(
  weighted(2, event('create', creation)),
  weighted(8, event('create and serve', creation)),
  weighted(2, event('service', { name, act: fc.constant('delete') })),
  weighted(4, event('delete unattended', { name })),
  weighted(6, event('service', { name, act: serviceAct })),
  weighted(1, mention),
  weighted(5, edit),
  weighted(
    2,
    event('by hand', {
      edit: fc.constantFrom('detach the address', 'delete the load balancer'),
      which: upTo(3),
    }),
  ),
  weighted(5, byNeighbour),
  weighted(
    10,
    event('guard pass', {
      key: upTo(5),
      crashAfter: sometimes(upTo(3)),
      fault: sometimes(fc.constantFrom('a read fails', 'writes fail', "another project's login")),
      read: upTo(8),
      meanwhile: sometimes(racing),
    }),
  ),
  weighted(4, event('guard round', {})),
  weighted(4, event('controller sync', { name })),
  weighted(3, event('controller calls', { name, calls: upTo(8) })),
  weighted(1, event('controller killed', {})),
  weighted(2, event('cloud finishes', { outcome: fc.constantFrom('succeed', 'fail', 'leave the port') })),
  weighted(1, event('guard down', {})),
  weighted(2, event('guard up', {})),
  weighted(2, event('time passes', { isLong: fc.boolean() })),
  weighted(2, event('node replaced', { cluster: fc.constantFrom('home', 'home', 'neighbour') })),
  weighted(1, fc.oneof(weighted(3, event('guard round', {})), event('cluster restored', {}))),
  weighted(
    4,
    event('sweep', {
      includeUntagged: fc.boolean(),
      isOfFormerCluster: rarely,
      plan: fc.option(
        fc.record({
          strike: fc.array(upTo(5), { maxLength: 2 }),
          meanwhile: sometimes(fc.oneof(edit, byNeighbour, racing)),
        }),
        { nil: undefined, freq: 2 },
      ),
    }),
  ),
);

export const setting = fc.record({
  clusterName: fc.constantFrom('prod', 'prod', 'kubernetes'),
  neighbour: fc.record({ hasSameName: fc.boolean(), hasSameSubnet: fc.boolean() }),
  skew: fc.constantFrom(0, 0, -90_000, 90_000, -7_200_000),
  isSerial: fc.boolean(),
});

export const history = fc.record({
  setting,
  events: fc.array(anyEvent, { minLength: 1, maxLength: 60, size: 'max' }),
});

export type ValueOf<Arbitrary> = Arbitrary extends fc.Arbitrary<infer Value> ? Value : never;
/** A story may leave out any detail. */
export type Loosely<Each> = Each extends { type: string } ? Pick<Each, 'type'> & Partial<Each> : never;
export type Event = Loosely<ValueOf<typeof anyEvent>>;
export interface History {
  setting: ValueOf<typeof setting>;
  events: Event[];
}
