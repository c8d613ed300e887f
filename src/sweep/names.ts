/** The cluster names in the controllers' marks, and whether anything still runs behind each. */
import type { Resource } from '../clouds/cloud.js';
import type { Convention } from '../conventions/convention.js';
import { Nodes } from '../kube/node.js';
import { taggedClusters } from '../ownership/tags.js';
import { awaitingBackends, resourcesOf, type Unit } from '../ownership/unit.js';
import { messageOf } from '../support/errors.js';
import { Multimap } from '../support/multimap.js';
import { oneLine } from '../support/text.js';
import { timestamp, unique } from '../support/values.js';
import { isBalancer, lifeOf, nameOn, namesOn, type Life } from './life.js';
import type { Project } from './scan.js';

export interface NamedCluster {
  name: string;
  resources: number;
  /** When the oldest of them was made. */
  createdAt: string | null;
  changedAt: string | null;
  backends: Life['state'];
  /** How many of its load balancers have backends in each state. A mix suggests two clusters of one name. */
  loadBalancers: Record<Life['state'], number>;
  /** The clusters that have tagged any of its resources. */
  clusterIds: string[];
}

/** The first that any unit has is the name's. */
const PRECEDENCE = ['alive', 'unknown', 'gone'] as const;

const NO_CLUSTER = { names: { current: undefined, former: [] }, nodes: new Nodes([]), objects: () => [] };

const namedUnits = (resources: readonly Resource[], conventions: readonly Convention[]): Unit[] =>
  conventions.flatMap((each) => each.read(resources, NO_CLUSTER)).filter((unit) => namesOn(unit).length > 0);

/** Backends that cannot be read are `unknown`, and `problems` says why. The names are still worth listing. */
export async function readNames(
  { session, listing }: Project,
  conventions: readonly Convention[],
): Promise<{ names: NamedCluster[]; problems: string[] }> {
  const units = namedUnits(listing.resources, conventions);
  await listing.loadBackends(session, units.flatMap(awaitingBackends));
  await listing
    .loadPresence(session, units.flatMap(resourcesOf))
    .catch((error: unknown) => listing.problems.push(messageOf(error)));
  const problems = listing.problems.map((problem) => oneLine(problem, 500));
  return { names: namesIn(namedUnits(listing.resources, conventions)), problems };
}

function namesIn(units: readonly Unit[]): NamedCluster[] {
  const byName = new Multimap<Unit>();
  for (const unit of units) byName.add(namesOn(unit), unit);
  return unique(units.flatMap(namesOn))
    .toSorted()
    .map((name) => summary(name, byName.get(name)))
    .filter(({ resources }) => resources > 0);
}

function summary(name: string, units: readonly Unit[]): NamedCluster {
  const resources = units.flatMap((unit) =>
    unit.parts.filter((part) => !part.isCascaded && nameOn(part, unit) === name).map((part) => part.resource),
  );
  const created = resources.flatMap(({ createdAt }) => createdAt ?? []).sort((a, b) => a - b)[0];
  const changed = resources
    .flatMap((each) => each.updatedAt ?? each.createdAt ?? [])
    .sort((a, b) => b - a)[0];
  const count = (state: Life['state']): number =>
    units.filter((unit) => isBalancer(unit) && lifeOf(unit).state === state).length;
  const tags = units.flatMap(resourcesOf).flatMap((resource) => resource.tags ?? []);
  return {
    name: oneLine(name),
    resources: resources.length,
    createdAt: created === undefined ? null : timestamp(created),
    changedAt: changed === undefined ? null : timestamp(changed),
    backends: PRECEDENCE.find((state) => units.some((unit) => lifeOf(unit).state === state)) ?? 'none',
    loadBalancers: {
      alive: count('alive'),
      unknown: count('unknown'),
      gone: count('gone'),
      none: count('none'),
    },
    clusterIds: unique(taggedClusters(tags)).map((id) => oneLine(id)),
  };
}
