/** Which of Mooring's tags each resource should have. A reason to spare is written to the cloud as soon as it is known. */
import type { Resource } from '../clouds/cloud.js';
import { TAGGED } from '../ownership/changes.js';
import {
  clusterTag,
  hasKeepTag,
  isPortTag,
  isServiceTag,
  KEEP_TAG,
  PINNED_TAG,
  portTag,
  TAKEN_TAG,
  wishTag,
} from '../ownership/tags.js';
import type { GuardFinding } from './judge.js';
import type { Observation } from './observation.js';

export interface TagWrite {
  type: 'addTag' | 'removeTag';
  resource: Resource;
  tag: string;
}

/** In an order that is safe to cut short: what spares a resource goes on before what claims it comes off. */
export function tagWrites(observation: Observation): TagWrite[] {
  return observation.findings.flatMap((finding) => {
    const { resource } = finding;
    const { tags } = resource;
    if (!tags || !observation.convention.taggedKinds.includes(resource.kind)) return [];
    const changes = [reasonTags(finding, observation), ownerTags(finding, observation)];
    const added = changes.flatMap(({ add = [] }) => add).filter((tag) => !tags.includes(tag));
    const removed = changes.flatMap(({ remove = [] }) => remove).filter((tag) => tags.includes(tag));
    return [
      ...added.map((tag): TagWrite => ({ type: 'addTag', resource, tag })),
      ...removed.map((tag): TagWrite => ({ type: 'removeTag', resource, tag })),
    ];
  });
}

/** The addresses that would look like leaks if their Service went now. */
export const unkeptAddresses = (observation: Observation): Resource[] =>
  tagWrites(observation).flatMap(({ type, tag, resource }) =>
    type === 'addTag' && tag === KEEP_TAG ? resource : [],
  );

/** Where Mooring can write no tag, only the record can hold the reason to spare these. */
export const untaggable = (observation: Observation): Resource[] =>
  observation.findings
    .filter((finding) =>
      observation.convention.taggedKinds.includes(finding.resource.kind)
        ? !finding.resource.tags && (reasonTags(finding, observation).add ?? []).length > 0
        : finding.unit.wishToKeep && finding.reason === 'KeepAnnotation',
    )
    .map(({ resource }) => resource);

interface Change {
  add?: string[];
  remove?: string[];
}

function reasonTags(finding: GuardFinding, observation: Observation): Change {
  const { resource, evidence, claim, proof, keepers, pinnedBy } = finding;
  const { uid, spec } = observation.record;
  if (spec.withdrawn || resource.project !== observation.learned.scope?.project) return {};
  const wasProven = proof !== undefined || claim.leftTo !== undefined;
  const { tags = [] } = resource;
  const wish = wishTag(spec.fipTag);
  const mayTag = wasProven || tags.includes(wish) || hasUsed(finding, observation);
  const isKeptForGood = hasKeepTag(tags);

  // A wish can be withdrawn only while its Service lives and has the address.
  const isWishFinal = spec.teardown !== undefined || resource.parent === undefined;
  const isWished =
    keepers.some((keeper) => keeper.uid === uid) || (tags.includes(wish) && evidence.tags.includes(wish));
  const isLastWish = isWished || keepers.some(({ isServed }) => !isServed);
  const keeps = isWishFinal ? isLastWish && !isKeptForGood && KEEP_TAG : isWished && wish;
  // A record that has given up its claim must not spread the tag, or it and the heir would undo each other's writes.
  const isTakenAway = evidence.wasOurs && evidence.elsewhere;
  const isTaken = proof
    ? Boolean(evidence.taken ?? isTakenAway)
    : wasProven && (evidence.taken ?? TAGGED) !== TAGGED;
  // Audit mode writes nothing, so its record would wait for these for ever. They matter only beside the cluster's tag.
  const isNoted = observation.settings.mode !== 'audit' || tags.includes(clusterTag(spec.clusterID));
  const notes = [mayTag && pinnedBy && !isKeptForGood && PINNED_TAG, isTaken && TAKEN_TAG];
  return {
    add: [mayTag && keeps, ...(isNoted ? notes : [])].flatMap((tag) => tag || []),
    remove: [(isWishFinal || !isWished) && wish, proof && !isTaken && TAKEN_TAG].flatMap((tag) => tag || []),
  };
}

/** The controller made this address, and has given it to the Service. Pointing at it is not enough to have it tagged. */
function hasUsed({ resource, part, unit }: GuardFinding, { record, findings }: Observation): boolean {
  if (part.role !== 'address' || !part.mark) return false;
  const hasListener = findings.some(
    (other) => other.unit === unit && (other.proof ?? other.part.role === 'listener'),
  );
  return hasListener || record.spec.addresses.includes(resource.address ?? '');
}

/** The Service's own tag goes on first and comes off last, so a crash never leaves the cluster's tag alone. */
function ownerTags(finding: GuardFinding, observation: Observation): Change {
  const { resource, unit, verdict } = finding;
  const { tags = [] } = resource;
  const { fipTag, clusterID } = observation.record.spec;
  switch (ownerTagsWanted(finding, observation)) {
    case 'on': {
      if (observation.settings.isTemporary) return {};
      const usersPort = unit.parts.find((part) => part.brought && part.resource.id === resource.parent);
      return { add: [fipTag, clusterTag(clusterID), ...(usersPort ? [portTag(usersPort.resource.id)] : [])] };
    }
    case 'off': {
      if (!tags.includes(fipTag)) return {};
      const isAnothers = verdict !== 'foreign' && tags.some((tag) => tag !== fipTag && isServiceTag(tag));
      return { remove: isAnothers ? [fipTag] : [...tags.filter(isPortTag), clusterTag(clusterID), fipTag] };
    }
    case 'as they are':
      return {};
  }
}

function ownerTagsWanted(
  { verdict, proof, evidence }: GuardFinding,
  { record, settings }: Observation,
): 'on' | 'off' | 'as they are' {
  const { teardown, withdrawn } = record.spec;
  if (withdrawn) return 'off';
  if (verdict === 'unknown') return 'as they are';
  if (verdict === 'owned') return teardown && settings.mode === 'enforce' ? 'as they are' : 'on';
  if (verdict === 'shared' && proof) return teardown ? 'as they are' : 'on';
  // A restored cluster finds what to adopt by these tags, and a wish to keep can still be withdrawn.
  if (verdict === 'kept' && proof && !teardown && !hasKeepTag(evidence.tags)) return 'on';
  // Two clusters that both untagged a contested resource would both tag it again, for ever.
  if (verdict === 'foreign' && !teardown) return 'as they are';
  return 'off';
}
