import type { Resource } from '../clouds/cloud.js';
import type { Finding } from '../conventions/convention.js';
import { fullName, type Service } from '../kube/service.js';
import { clusterTag, hasKeepTag, isServiceTag, KEEP_TAG } from '../ownership/tags.js';
import { unique } from '../support/values.js';
import type { Entry, LoadBalancerRecord } from '../record/record.js';
import type { Survey } from './survey.js';

export type Step =
  | { type: 'remember'; record: LoadBalancerRecord }
  | { type: 'handOver'; heir: LoadBalancerRecord; resources: Resource[] }
  | { type: 'addTag' | 'removeTag'; resource: Resource; tag: string }
  | { type: 'delete'; finding: Finding };

/**
 * What to do next, in order. A delete is always a pass's only step: it follows the read that justified it
 * with nothing in between, and its result is believed only once another pass has read it.
 */
export function nextSteps(survey: Survey): Step[] {
  const { record, learned, settings } = survey;
  if (survey.unreadable !== undefined) return [];
  if (settings.mode === 'audit') return handOvers(survey);

  const keeps = unkeptAddresses(survey).map((resource): Step => ({
    type: 'addTag',
    resource,
    tag: KEEP_TAG,
  }));
  const isRecorded = learned.resources.every(
    ({ id, proof }) => !proof || record.status.resources.some((entry) => entry.id === id && entry.proof),
  );
  const doomed = nextToDelete(survey);
  if (doomed && isRecorded && keeps.length === 0) return [{ type: 'delete', finding: doomed }];

  const remember: Step[] = isRecorded ? [] : [{ type: 'remember', record: { ...record, status: learned } }];
  return [
    ...remember,
    ...keeps,
    ...handOvers(survey),
    ...survey.findings.flatMap((each) => retag(each, survey)),
  ];
}

export const owned = ({ findings }: Survey): Finding[] =>
  findings.filter(({ verdict }) => verdict === 'owned');

/** When the controller's time to clean up by itself runs out, if it still has any. */
export function graceEndsAt({ record, service, convention, settings, now }: Survey): number | undefined {
  const { teardown } = record.spec;
  if (!teardown) return undefined;
  const isAtWork = ({ finalizers }: Service): boolean =>
    finalizers.some((finalizer) => convention.controllerFinalizers.includes(finalizer));
  // A Service that went unseen may be on its way back from a backup, so it gets the same time.
  const hasGrace = service ? isAtWork(service) : teardown.cause === 'Vanished' && !teardown.finalStateSeen;
  const endsAt = Date.parse(teardown.startedAt) + settings.controllerGrace;
  return (hasGrace || convention.cleansUpLate) && now < endsAt ? endsAt : undefined;
}

function nextToDelete(survey: Survey): Finding | undefined {
  const { spec } = survey.record;
  if (!spec.teardown || spec.withdrawn || survey.settings.mode !== 'enforce') return undefined;
  if (graceEndsAt(survey) !== undefined) return undefined;
  if (survey.convention.cleansUpLate && survey.service?.terminating) return undefined;
  const remaining = owned(survey);
  return remaining.find(({ resource }) => resource.kind === remaining[0]?.resource.kind && !resource.busy);
}

/**
 * Addresses that a Service asked to keep, and is leaving or has already let loose. Without the tag they would
 * look like a leak once the Service or its annotation is gone.
 */
export function unkeptAddresses({ record: { spec }, findings }: Survey): Resource[] {
  if (spec.withdrawn) return [];
  return findings
    .filter(
      ({ evidence, proof, resource: { tags } }) => proof && evidence.keptBy && tags && !hasKeepTag(tags),
    )
    .map(({ resource }) => resource)
    .filter(({ parent }) => spec.teardown !== undefined || parent === undefined);
}

/** Only a use that the controller confirms earns a handover: an annotation alone must win nothing. */
function handOvers({ record, findings, learned, cluster }: Survey): Step[] {
  if (!record.spec.teardown || record.spec.withdrawn) return [];
  const estates = new Map<LoadBalancerRecord, Finding[]>();
  for (const finding of findings) {
    if (finding.verdict !== 'shared' || !finding.proof) continue;
    const heirs = finding.users.flatMap(({ peer, attested }) =>
      attested && peer?.managed ? (cluster.record(peer.uid) ?? []) : [],
    );
    const hasIt = ({ status }: LoadBalancerRecord): boolean =>
      status.resources.some(({ id, proof }) => id === finding.resource.id && proof);
    const [heir] = heirs;
    if (heir && !heirs.some(hasIt)) estates.set(heir, [...(estates.get(heir) ?? []), finding]);
  }

  return [...estates].map(([heir, estate]) => {
    const resources = estate.map(({ resource }) => resource);
    const isHanded = ({ id }: Entry): boolean => resources.some((resource) => resource.id === id);
    const handed = learned.resources.filter(isHanded).map((entry): Entry => ({
      ...entry,
      proof: 'HandedOver',
      description: (record.status.resources.find(({ id }) => id === entry.id) ?? entry).description,
      leftTo: undefined,
    }));
    const status = {
      ...heir.status,
      scope: heir.status.scope ?? learned.scope,
      clusterNames: unique([...heir.status.clusterNames, ...learned.clusterNames]),
      sharers: unique([...heir.status.sharers, ...learned.sharers, fullName(record.spec.service)]),
      resources: [...heir.status.resources.filter((entry) => !isHanded(entry)), ...handed],
    };
    return { type: 'handOver', heir: { ...heir, status }, resources };
  });
}

/** The Service's own tag goes on first and comes off last, so a crash never leaves the cluster's tag alone. */
function retag(finding: Finding, survey: Survey): Step[] {
  const { resource } = finding;
  const { tags } = resource;
  if (!tags || !survey.convention.taggedKinds.includes(resource.kind)) return [];
  const { fipTag, clusterID } = survey.record.spec;
  const ours = [fipTag, clusterTag(clusterID)];

  switch (tagsWanted(finding, survey)) {
    case 'on':
      return ours.filter((tag) => !tags.includes(tag)).map((tag) => ({ type: 'addTag', resource, tag }));
    case 'off': {
      if (!tags.includes(fipTag)) return [];
      const isAnothers =
        finding.verdict !== 'foreign' && tags.some((tag) => tag !== fipTag && isServiceTag(tag));
      const obsolete = isAnothers ? [fipTag] : ours.toReversed().filter((tag) => tags.includes(tag));
      return obsolete.map((tag) => ({ type: 'removeTag', resource, tag }));
    }
    case 'as they are':
      return [];
  }
}

function tagsWanted({ verdict, proof }: Finding, { record, settings }: Survey): 'on' | 'off' | 'as they are' {
  const { teardown, withdrawn } = record.spec;
  if (withdrawn) return 'off';
  if (verdict === 'owned') return teardown && settings.mode === 'enforce' ? 'as they are' : 'on';
  if (verdict === 'shared' && proof) return teardown ? 'as they are' : 'on';
  // Two clusters that both untagged a contested resource would both tag it again, for ever.
  if (verdict === 'foreign' && !teardown) return 'as they are';
  return 'off';
}
