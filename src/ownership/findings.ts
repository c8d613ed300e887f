/** The one judgement: units and references in, and for each resource a verdict out. */
import type { Resource } from '../clouds/cloud.js';
import type { Nodes } from '../kube/node.js';
import { assess, labelsOf, type Assessment, type Context } from './evidence.js';
import { Network } from './placement.js';
import { recordedIn, shows } from './references.js';
import { judge, type Claim, type Cluster, type Judgement } from './rules.js';
import { clusterTag } from './tags.js';
import type { Unit } from './unit.js';
import type { Proof } from './verdict.js';

export interface Finding<Kind extends Proof = Proof> extends Assessment, Judgement<Kind> {
  resource: Resource;
  claim: Claim<Kind>;
}

export interface Surroundings extends Omit<Context, 'network'> {
  /** All that was read, including the ports behind the backends. */
  resources: readonly Resource[];
  nodes: Nodes;
  isClusterGone?: boolean;
}

/** The reasons to spare each part of these units. */
export function assessAll(
  units: readonly Unit[],
  surroundings: Surroundings,
  subnets = knownSubnets(units, surroundings),
): Assessment[] {
  return units.flatMap(assessorFor(surroundings, subnets));
}

export function assessorFor(
  surroundings: Surroundings,
  subnets: readonly string[],
): (unit: Unit) => Assessment[] {
  const { nodes, resources, isClusterGone = false } = surroundings;
  const context = { ...surroundings, network: new Network({ nodes, resources, subnets, isClusterGone }) };
  return (unit) => assess(unit, context);
}

/** It is proven, tagged, or a Service here shows its address. A private address counts only if it has no other. */
export function isKnownAsOurs(
  { parts }: Unit,
  { references, subject, clusterId }: Omit<Context, 'network'>,
): boolean {
  const addresses = parts.filter(({ role }) => role === 'address');
  const isShown = (addresses.length > 0 ? addresses : parts).some(({ resource }) =>
    [subject, ...references.referringTo(resource)].some((service) => shows(service, resource)),
  );
  const isProven = recordedIn(subject, parts[0].resource)?.proof !== undefined;
  return isShown || isProven || parts.some(({ resource }) => resource.tags?.includes(clusterTag(clusterId)));
}

/** The subnets of the load balancers that are known to be this cluster's. Their members' subnets may be a sharer's. */
export const knownSubnets = (units: readonly Unit[], surroundings: Surroundings): readonly string[] =>
  units
    .filter((unit) => unit.backends && isKnownAsOurs(unit, surroundings))
    .flatMap(({ parts }) => parts[0].resource.subnets ?? []);

export const isCommon = ({ unit }: Pick<Assessment, 'unit'>): boolean => unit.madeFor === 'cluster';

/** Goes in the order of deletion, so that whatever stays protects all that it needs. */
export function judgeAll<Kind extends Proof>(
  assessments: readonly Assessment[],
  claimOn: (assessment: Assessment) => Claim<Kind>,
  { kinds, ...own }: Cluster & { kinds: readonly string[] },
): Finding<Kind>[] {
  const going = new Set<Resource>();
  const unjudged = new Set<Resource>();
  const order = inOrderOf(kinds);
  // Within a kind, what the whole cluster shares can be needed by one Service's own.
  const commonLast = (a: Assessment, b: Assessment): number =>
    a.part.resource.kind === b.part.resource.kind ? Number(isCommon(a)) - Number(isCommon(b)) : 0;
  const judgeNeededBy = (assessed: Assessment, staying: readonly Resource[]): Finding<Kind> => {
    const label = ({ kind, name }: Resource): string => `${kind} ${name}`;
    // One that could not be judged may be going too. Taken for a use, it would end a record's claim for good.
    const undecided = staying.find((other) => unjudged.has(other));
    const unchecked =
      assessed.evidence.unchecked ?? (undecided && `${label(undecided)} needs it, and cannot be judged`);
    const users = [
      ...assessed.users,
      ...staying
        .filter((other) => !unjudged.has(other))
        .map((other) => ({ label: label(other), isConfirmed: true })),
    ];
    const whole = { ...assessed, users, evidence: { ...assessed.evidence, ...labelsOf(users), unchecked } };
    const claim = claimOn(whole);
    return { ...whole, ...judge(whole.evidence, claim, own), resource: assessed.part.resource, claim };
  };
  return assessments
    .toSorted((a, b) => commonLast(a, b) || order(a.part.resource, b.part.resource))
    .map((assessed) => {
      const { part, unit } = assessed;
      const staying = (part.neededBy ?? []).filter((other) => !going.has(other));
      const outsiders = staying.filter((other) => !unit.parts.some(({ resource }) => resource === other));
      // The reason for which its own unit stays may pass. Taken for a use, it would end a record's claim for good.
      const first = judgeNeededBy(assessed, outsiders);
      const standsAlone =
        first.verdict === 'unknown' || (part.role === 'support' && first.verdict !== 'owned');
      const finding =
        standsAlone || outsiders.length === staying.length ? first : judgeNeededBy(assessed, staying);
      if (finding.verdict === 'owned') going.add(part.resource);
      if (finding.verdict === 'unknown') unjudged.add(part.resource);
      return finding;
    });
}

/** The order of deletion, and the same on every pass. */
export const inOrderOf =
  (kinds: readonly string[]) =>
  (a: Pick<Resource, 'kind' | 'id'>, b: Pick<Resource, 'kind' | 'id'>): number =>
    kinds.indexOf(a.kind) - kinds.indexOf(b.kind) || a.id.localeCompare(b.id);
