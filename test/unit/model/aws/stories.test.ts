/** Histories that the generator once found. Each is played to its end, and the oracle judges it. */
import { expect, test } from 'vitest';
import type { Event } from './history.js';
import { play } from './player.js';
import type { Setting } from './vpc.js';

const PLAIN: Setting = {
  clusterName: 'prod',
  neighbour: { hasSameName: false, hasSameNodeGroup: false },
  isNodeGroupTagged: true,
  managesGroups: false,
  admits: 'backend group',
  skew: 0,
};
const TWIN = { neighbour: { hasSameName: true, hasSameNodeGroup: false } };

const STORIES: Record<string, [Partial<Setting>, ...Event[]]> = {
  "a twin cluster's rule on its own nodes stays, though ours adopted the group that it admits": [
    { ...TWIN, admits: 'front group' },
    { type: 'create', style: 'class' },
    { type: 'neighbour creates', style: 'class' },
    { type: 'controller sync' },
  ],
  "a twin cluster's load balancer stays, though our controller put our Nodes in its target group": [
    TWIN,
    { type: 'create', style: 'nlb' },
    { type: 'neighbour copies' },
    { type: 'controller sync' },
  ],
  "a twin cluster's load balancer stays when this cluster has no Node left to compare with": [
    TWIN,
    { type: 'create', style: 'nlb' },
    { type: 'neighbour copies' },
    { type: 'controller sync' },
    { type: 'scaled to zero' },
  ],
  'a load balancer that was tagged for a Service that is yet to come outlasts a sweep': [
    {},
    { type: 'create and serve', style: 'class' },
    { type: 'by hand', edit: 'give it to Service b' },
    { type: 'delete unattended' },
  ],
  "a live Service's target group outlasts a sweep, though its load balancer and its record are gone": [
    {},
    { type: 'create and serve', style: 'nlb' },
    { type: 'by hand', edit: 'delete the load balancer' },
    { type: 'records erased' },
    { type: 'sweep', plan: { strike: [] } },
  ],
  "a person's copy of a target group stays, tags and all": [
    {},
    { type: 'create and serve', style: 'external', extra: 'its own group' },
    { type: 'delete unattended' },
    { type: 'by hand', edit: 'copy it with its tags' },
  ],
  "a person's copy of a managed group stays, tags and all": [
    { managesGroups: true },
    { type: 'create and serve', style: 'nlb' },
    { type: 'by hand', edit: 'copy it with its tags' },
  ],
  "a group is reported when its Service's author gave it the other controller's tags": [
    { managesGroups: true },
    { type: 'create and serve', style: 'nlb', extra: "another's stack tags for a group", other: 'c' },
  ],
};

test.each(Object.keys(STORIES))('%s', async (title) => {
  const [setting, ...events] = STORIES[title]!;
  const { faults } = await play({ setting: { ...PLAIN, ...setting }, events });
  expect(faults).toEqual([]);
});
