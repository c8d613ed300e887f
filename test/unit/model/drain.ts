/** Takes the real drain's plan of the model's cloud, and holds it to what the living controller then does. */
import fc from 'fast-check';
import { expect } from 'vitest';
import { toDelete } from '../../../src/drain/steps.js';
import { survey, type Survey } from '../../../src/drain/survey.js';
import { CUSTOM_RESOURCES } from '../../../src/record/api.js';
import { settings } from '../../support/builders.js';
import { CONVENTIONS, type ConventionName } from './guard.js';
import { NAMES, type History } from './history.js';
import { Player } from './player.js';
import { apiOf } from './sweep.js';
import { connect, type Access } from './visible.js';
import { KEEP, type World } from './world.js';

export const planFor = (world: World, access: Access, convention: ConventionName) =>
  survey({
    ...{ api: apiOf(world), store: CUSTOM_RESOURCES, settings: settings({ clusterId: world.home.id }) },
    cloud: { connect: async () => connect(world, access), close: async () => {} },
    conventions: [CONVENTIONS[convention](world)],
    clusterNames: () => ({ current: world.home.name, former: [], isEnding: true }),
    clock: { now: () => world.now, monotonic: () => world.now, sleep: async () => {} },
    ...{ provider: {}, installedName: world.home.name, trustsSettings: true, onProgress() {} },
  });

/** Gives the number of Services that it deleted. */
export function carryOut(plan: Survey, { home }: World) {
  if (plan.problems.length > 0) return 0;
  for (const uid of plan.toAnnotate)
    home.change(uid, ({ annotations }) => ({ annotations: { ...annotations, [KEEP]: 'true' } }));
  for (const { uid } of toDelete(plan)) home.change(uid, () => ({ terminating: true }));
  return toDelete(plan).length;
}

export const brokenPromises = ({ items }: Survey, { things }: World) =>
  items
    .filter(({ outcome, message }) => outcome === 'stays' && !message.endsWith('may still delete it'))
    .filter(({ resource }) => !things.has(resource.id))
    .map(
      ({ resource, reason }) =>
        `the controller deleted ${resource.kind} ${resource.id}, which was to stay: ${reason}`,
    );

export async function playDrain({ setting, events }: History) {
  const player = new Player(setting);
  const { world, controller } = player;
  // Whatever the controller would do anyway is not the drain's doing.
  const letControllerWork = () => {
    for (const name of [...NAMES, ...NAMES, ...NAMES]) {
      controller.sync(name);
      world.endPendingOperations();
    }
  };
  await player.play(...events);
  letControllerWork();
  const plan = await planFor(world, { onDelete() {}, onTag() {} }, 'occm');
  const deleted = carryOut(plan, world);
  letControllerWork();
  return { faults: brokenPromises(plan, world), deleted };
}

export async function expectPromisesKept<Played>(
  histories: fc.Arbitrary<Played>,
  play: (played: Played) => ReturnType<typeof playDrain>,
  runs: { numRuns: number; seed: number },
) {
  let deleted = 0;
  await fc.assert(
    fc.asyncProperty(histories, async (played) => {
      const result = await play(played);
      deleted += result.deleted;
      expect(result.faults).toEqual([]);
    }),
    runs,
  );
  // A drain that left every Service would keep its promises for nothing.
  expect(deleted).toBeGreaterThan(runs.numRuns / 2);
}
