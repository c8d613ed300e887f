/** Plays a history, takes the real drain's plan, and lets the living controllers do as the deletes lead them to. */
import { aws } from '../../../../src/conventions/aws/index.js';
import { isGoing } from '../../../../src/drain/report.js';
import { toDelete } from '../../../../src/drain/steps.js';
import { survey } from '../../../../src/drain/survey.js';
import { CUSTOM_RESOURCES } from '../../../../src/record/api.js';
import { settings } from '../../../support/builders.js';
import { NAMES } from '../history.js';
import { apiOf } from '../sweep.js';
import { connect } from '../visible.js';
import { accessTo } from './api.js';
import type { History } from './history.js';
import { Player } from './player.js';
import { RULE, type Vpc } from './vpc.js';

function planFor(vpc: Vpc) {
  const access = accessTo(vpc);
  return survey({
    ...{ api: apiOf(vpc), store: CUSTOM_RESOURCES, settings: settings({ clusterId: vpc.home.id }) },
    cloud: { connect: async () => connect(vpc, access), close: async () => {} },
    conventions: [aws],
    clusterNames: () => ({ current: vpc.home.name, former: [], isEnding: true }),
    clock: { now: () => vpc.now, monotonic: () => vpc.now, sleep: async () => {} },
    ...{ provider: {}, installedName: vpc.home.name, trustsSettings: true, onProgress() {} },
  });
}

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

  const plan = await planFor(vpc);
  const doomed = plan.problems.length > 0 ? [] : toDelete(plan);
  const before = vpc.items(() => true).map((item) => ({ item, claims: oracle.claimsOn(item) }));
  for (const { uid } of doomed) vpc.home.change(uid, () => ({ terminating: true }));
  letControllersWork();

  const faults = before
    .filter(({ item }) => !vpc.item(item.id))
    .flatMap(({ item, claims: [claim] }) => {
      const planned = plan.items.find(({ resource }) => resource.id === item.id);
      const deleted = `a controller deleted ${item.kind} ${item.id} ${item.description}`;
      const isPromised = planned?.outcome === 'stays' && !planned.message.endsWith('may still delete it');
      if (isPromised) return `${deleted}, of which the plan said: ${planned.reason}`;
      // With no Node left, nothing shows that a rule is on this cluster's group.
      if (item.kind === RULE && vpc.home.nodes.length === 0) return [];
      return claim && !(planned && isGoing(planned)) ? `${deleted} unannounced, although ${claim.why}` : [];
    });
  return { faults, deleted: doomed.length };
}
