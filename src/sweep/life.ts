/**
 * Whether the cluster behind a name is dead. Without an ID, the only evidence is in the cloud: its backends are gone.
 * Clusters can share a name, so each unit answers for itself, and one that has no backends goes by its namesakes.
 */
import { identity } from '../clouds/follow.js';
import type { Assessment } from '../ownership/evidence.js';
import { taggedClusters } from '../ownership/tags.js';
import { resourcesOf, type Part, type Unit } from '../ownership/unit.js';
import { unique } from '../support/values.js';

/** `none` is for what has no backends to check. */
export type Life = { state: 'alive' | 'unknown'; why: string } | { state: 'gone' | 'none' };

/** What only the whole project shows of a name. */
export interface Namesakes {
  /** Why a cluster of this name may still be running. */
  signOfLife: string | undefined;
  /** The identities of what goes with backends that are gone, and with no others. */
  dead: ReadonlySet<string>;
}

export const nameOn = ({ mark }: Part, { asOrphan }: Unit): string | undefined =>
  mark && (mark.cluster ?? asOrphan?.reliesOnCluster);

/** A renamed cluster's load balancers still show its old name, and so speak for the addresses that have only that. */
export const namesOn = (unit: Unit): string[] =>
  unique(
    [
      ...unit.parts.map((part) => nameOn(part, unit)),
      ...(unit.sharers ?? []).map(({ cluster }) => cluster),
      unit.asOrphan?.madeIn,
    ].flatMap((name) => name ?? []),
  );

export const isBalancer = ({ pools, parts }: Unit): boolean =>
  pools !== undefined || parts.some(({ resource }) => resource.members);

export function lifeOf(unit: Unit): Life {
  const {
    parts: [head],
    backends = [],
  } = unit;
  if (backends === 'unread') return { state: 'unknown', why: 'its members have not been read' };
  const { neighbours } = head.resource;
  const isChecked = backends.every(({ presence }) => presence);
  if (isBalancer(unit) && !isChecked) return { state: 'unknown', why: 'its backends have not been checked' };
  // A security group's backends are the ports that have it, which exist and need no check.
  const live = backends.find(({ presence }) => !presence || presence.state === 'present');
  if (live) return { state: 'alive', why: `its backend ${live.address ?? live.server ?? ''} still exists` };

  const unseen = (backends.length > 0 ? backends.map(({ presence }) => presence) : [neighbours]).find(
    (presence) => presence?.state === 'unknown',
  );
  if (unseen) return { state: 'unknown', why: `its backends may still exist: ${unseen.why}` };
  if (backends.length > 0) return { state: 'gone' };
  const sign = unit.asOrphan?.signOfLife;
  if (sign !== undefined) return { state: 'unknown', why: `it has no backends, but ${sign}` };
  if (neighbours?.state !== 'present') return { state: 'none' };
  const why = 'it has no members, but its network has servers, as in a cluster that is scaled to zero';
  return { state: 'unknown', why };
}

export function namesakesIn(assessments: readonly Assessment[], names: readonly string[]): Namesakes {
  const named = assessments.filter(({ unit }) => namesOn(unit).some((name) => names.includes(name)));
  const units = unique(named.map(({ unit }) => unit));
  const isGone = (unit: Unit): boolean => lifeOf(unit).state === 'gone';
  const heads = new Set(units.filter(isGone).map(({ parts }) => parts[0].resource));
  const goesWithTheDead = ({ pools, companions = [] }: Unit): boolean =>
    !pools && companions.length > 0 && companions.every((each) => heads.has(each));
  const dead = units.filter((unit) => isGone(unit) || goesWithTheDead(unit));
  return {
    signOfLife: named.map(signIn).find(Boolean),
    dead: new Set(dead.flatMap(resourcesOf).map(identity)),
  };
}

/** It names no resource, since a plan is held if its doubts read differently when it is run. */
function signIn({ unit, evidence, users, placement }: Assessment): string | undefined {
  const { state } = lifeOf(unit);
  if (state === 'alive') return 'some of its backends still exist';
  if (placement.tie === 'nodes' || users.some(({ peer, isDoubtful }) => peer && !isDoubtful))
    return "the kubeconfig's cluster uses some of its resources";
  if (state === 'unknown') return 'not all of its backends are known to be gone';
  const id = taggedClusters(evidence.tags)[0] ?? evidence.markedForCluster;
  return state === 'gone' || id === undefined ? undefined : 'some of its resources have a cluster ID';
}

/** Why not even a plan may delete it. `wasOrphan` is set on the second look, just before a delete. */
export function whyNotDead(
  { part, unit, placement }: Assessment,
  namesakes: Namesakes,
  wasOrphan: boolean,
): string | undefined {
  const isDead = namesakes.dead.has(identity(part.resource));
  // A delete in several steps takes the members first, and must then be able to finish.
  if (wasOrphan && isDead && unit.backends?.length === 0) return undefined;
  const life = lifeOf(unit);
  if ('why' in life) return life.why;
  if (placement.tie === 'nodes') return "it serves the Nodes of the kubeconfig's cluster";
  if (namesakes.signOfLife === undefined) return undefined;
  // A live cluster cannot replace the members of a load balancer that has failed or is busy.
  const { failed, busy } = unit.parts[0].resource;
  const isLeftBehind = isDead && (wasOrphan || (failed ?? busy) === undefined);
  return isLeftBehind ? undefined : `it may belong to a live cluster of this name: ${namesakes.signOfLife}`;
}

/** What the reader of the plan must rule out. There is always something, since a name is only a claim. */
export function doubtAboutDeath({ unit }: Assessment, { signOfLife }: Namesakes): string {
  const [head] = unit.parts;
  if (signOfLife !== undefined) return `a cluster of this name may be alive: ${signOfLife}`;
  if (head.role === 'address')
    return 'it may have been kept on purpose, by this cluster or another of its name';
  return 'a cluster that is hibernated or scaled to zero looks the same as a dead one';
}
