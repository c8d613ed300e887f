import fc from 'fast-check';
import { event, NAMES, rarely, sometimes, upTo, weighted, type Loosely, type ValueOf } from '../history.js';
import { EDIT_NAMES } from './edits.js';
import { FORGERIES, OWNERS } from './lookalikes.js';
import { EXTRAS, type ExtraName } from './manifests.js';
import type { Setting } from './vpc.js';

/** One name comes up most, so that its Services meet what their namesakes left. */
const name = fc.constantFrom('a', 'a', ...NAMES);
const style = fc.constantFrom('classic', 'nlb', 'nlb', 'class', 'class', 'external');
export const extra = fc.constantFrom(...(Object.keys(EXTRAS) as ExtraName[]));

const manifest = {
  name,
  style,
  extra: fc.option(extra, { nil: undefined, freq: 2 }),
  other: name,
  /** It gets the node port of an earlier Service, if one is free. */
  reusesPort: fc.boolean(),
};
const creation = { ...manifest, isWebhookDown: rarely };
const serviceAct = fc.constantFrom(
  ...(['delete', 'change type', 'drop the type and the annotations', 'change scheme'] as const),
  ...([
    'wish to keep',
    'withdraw the wish',
    'strip finalizer',
    'force away',
    'skip wait',
    'restore',
  ] as const),
);
export const edit = event('by hand', { edit: fc.constantFrom(...EDIT_NAMES), which: upTo(5) });
export const lookalike = event('lookalike', {
  name,
  owner: fc.constantFrom(...OWNERS),
  forges: fc.option(fc.constantFrom(...FORGERIES), { nil: undefined, freq: 3 }),
});

/** These may also land in the middle of a pass, since the guard reads the cluster again before it decides. */
const racing = fc.oneof(
  event('create', creation),
  event('service', { name, act: fc.constantFrom('delete', 'change type', 'wish to keep') }),
);

export const byNeighbour = fc.oneof(
  weighted(3, event('neighbour creates', { ...manifest, calls: sometimes(upTo(7)) })),
  weighted(3, event('neighbour copies', { name, takesName: fc.boolean(), calls: sometimes(upTo(7)) })),
  weighted(1, event('neighbour syncs', { name, calls: sometimes(upTo(5)) })),
  weighted(1, event('neighbour deletes', { name, isUnattended: fc.boolean() })),
);

const anyEvent = fc.oneof(
  weighted(2, event('create', creation)),
  weighted(10, event('create and serve', creation)),
  weighted(1, event('create', { name, style: fc.constant('auto mode') })),
  weighted(2, event('service', { name, act: fc.constant('delete') })),
  weighted(5, event('delete unattended', { name })),
  weighted(6, event('service', { name, act: serviceAct })),
  weighted(2, event('restyle', { name, style })),
  weighted(4, edit),
  weighted(1, event('by hand', { edit: fc.constant('delete the load balancer'), which: upTo(3) })),
  weighted(1, lookalike),
  weighted(4, byNeighbour),
  weighted(
    8,
    event('guard pass', {
      key: upTo(5),
      crashAfter: sometimes(upTo(3)),
      fault: sometimes(fc.constantFrom('a read fails', 'writes fail', "another project's login")),
      read: upTo(12),
      meanwhile: sometimes(racing),
    }),
  ),
  weighted(5, event('guard round', {})),
  weighted(4, event('controller sync', { name })),
  weighted(3, event('controller calls', { name, calls: upTo(7) })),
  weighted(1, event('controller killed', {})),
  weighted(2, event('cloud finishes', {})),
  weighted(1, event('guard down', {})),
  weighted(2, event('guard up', {})),
  weighted(2, event('time passes', { isLong: fc.boolean() })),
  weighted(2, event('node replaced', { cluster: fc.constantFrom('home', 'home', 'neighbour') })),
  weighted(1, fc.oneof(event('guard round', {}), event('drain begins', {}), event('cluster restored', {}))),
  weighted(1, fc.oneof(event('records erased', {}), event('scaled to zero', {}))),
  weighted(
    3,
    event('sweep', {
      isOfFormerCluster: rarely,
      failingRead: sometimes(upTo(30)),
      plan: fc.option(
        fc.record({
          strike: fc.array(upTo(5), { maxLength: 2 }),
          meanwhile: sometimes(fc.oneof(edit, byNeighbour, event('create and serve', creation))),
        }),
        { nil: undefined, freq: 3 },
      ),
    }),
  ),
);

export const setting: fc.Arbitrary<Setting> = fc.record({
  clusterName: fc.constantFrom('prod', 'prod', 'kubernetes'),
  neighbour: fc.record({ hasSameName: fc.boolean(), hasSameNodeGroup: fc.constantFrom(false, false, true) }),
  isNodeGroupTagged: fc.constantFrom(true, true, false),
  managesGroups: fc.boolean(),
  admits: fc.constantFrom('backend group', 'backend group', 'front group', 'ranges'),
  skew: fc.constantFrom(0, 0, -90_000, 90_000),
});

export const history = fc.record({
  setting,
  events: fc.array(anyEvent, { minLength: 1, maxLength: 40, size: 'max' }),
  endsInDrain: fc.boolean(),
});

export type Event = Loosely<ValueOf<typeof anyEvent>>;
export interface History {
  setting: Setting;
  events: Event[];
  endsInDrain?: boolean;
}
