/** Plays a history, takes the real drain's plan, and lets the living controllers do as the deletes lead them to. */
import { isGoing } from '../../../../src/drain/report.js';
import { brokenPromises, carryOut, planFor } from '../drain.js';
import { NAMES } from '../history.js';
import { accessTo } from './api.js';
import type { History } from './history.js';
import { Player } from './player.js';
import { RULE } from './vpc.js';

export async function playDrain({ setting, events }: History) {
  const player = new Player(setting);
  const { vpc, oracle } = player;
  // Whatever the controllers would do anyway is not the drain's doing.
  const letControllersWork = () =>
    [...NAMES, ...NAMES, ...NAMES].forEach((name) => player.work(vpc.home, name));
  await player.play(...events);
  letControllersWork();
  vpc.endPendingOperations();
  letControllersWork();

  const plan = await planFor(vpc, accessTo(vpc), 'aws');
  const going = plan.items.filter(isGoing).map(({ resource }) => resource.id);
  // With no Node left, nothing shows that a rule is on this cluster's group.
  const claims = vpc
    .items(({ id, kind }) => !going.includes(id) && (kind !== RULE || vpc.home.nodes.length > 0))
    .flatMap((item) => oracle.claimsOn(item).map(({ why }) => ({ item, why })));
  const deleted = carryOut(plan, vpc);
  letControllersWork();

  const unannounced = claims
    .filter(({ item }) => !vpc.item(item.id))
    .map(({ item, why }) => `a controller deleted ${item.kind} ${item.id} unannounced, although ${why}`);
  return { faults: [...brokenPromises(plan, vpc), ...unannounced], deleted };
}
