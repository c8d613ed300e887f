/** VPCs in which a served Service is about to leave, with or without signs that someone else uses what it had. */
import fc from 'fast-check';
import { event, type ValueOf } from '../history.js';
import type { Family } from '../projects.js';
import { accessTo } from './api.js';
import { byNeighbour, edit, extra, lookalike, setting, type Event } from './history.js';
import { Player } from './player.js';

const style = fc.constantFrom('classic', 'nlb', 'class', 'external');
const sign: fc.Arbitrary<Event> = fc.oneof(
  { weight: 4, arbitrary: edit },
  byNeighbour,
  lookalike,
  event('create and serve', { name: fc.constant('b'), style, extra }),
);

/** Only a record knows that a loose target group, or a load balancer that its author named, once had other tags. */
const isVisible = (signs: Event[]) =>
  signs.length < 2 || !signs.some((each) => 'edit' in each && each.edit === 'give it to Service b');

const recipes = fc.record({
  setting,
  style,
  signs: fc.array(sign, { maxLength: 2 }).filter(isVisible),
  hasGuardSeenSigns: fc.boolean(),
});

export const awsProjects: Family<ValueOf<typeof recipes>> = {
  convention: 'aws',
  recipes,
  async build({ setting, style, signs, hasGuardSeenSigns }) {
    const player = new Player(setting);
    const { vpc, guard } = player;
    await player.play({ type: 'create and serve', style }, ...signs);
    if (hasGuardSeenSigns) await player.play({ type: 'guard round' });
    return { world: vpc, guard, leaver: vpc.home.named('a')!.uid, access: accessTo(vpc) };
  },
};
