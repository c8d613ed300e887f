import type { Resource } from '../clouds/cloud.js';
import { fullName, type Service } from '../kube/service.js';
import { unique } from '../support/values.js';
import type { Entry, LoadBalancerRecord } from '../record/record.js';
import type { GuardFinding } from './judge.js';
import type { Observation } from './observation.js';
import { tagWrites, unkeptAddresses, type TagWrite } from './tagging.js';

export type Step =
  | { type: 'remember'; record: LoadBalancerRecord }
  | { type: 'handOver'; heir: LoadBalancerRecord; resources: Resource[] }
  | TagWrite
  | { type: 'delete'; finding: GuardFinding };

/**
 * What to do next, in order. A delete is always a pass's only step: it follows the read that justified it
 * with nothing in between, and its result is believed only once another pass has read it.
 */
export function nextSteps(observation: Observation): Step[] {
  const { record, learned, settings } = observation;
  if (observation.unreadable !== undefined) return [];
  if (settings.mode === 'audit') return handOvers(observation);

  const isRecorded = learned.resources.every(
    ({ id, proof }) => !proof || record.status.resources.some((entry) => entry.id === id && entry.proof),
  );
  const doomed = nextToDelete(observation);
  if (doomed && isRecorded && unkeptAddresses(observation).length === 0)
    return [{ type: 'delete', finding: doomed }];

  const remember: Step[] = isRecorded ? [] : [{ type: 'remember', record: { ...record, status: learned } }];
  const tags = tagWrites(observation);
  const [adds, removals] = [
    tags.filter(({ type }) => type === 'addTag'),
    tags.filter(({ type }) => type !== 'addTag'),
  ];
  return [...remember, ...adds, ...handOvers(observation), ...removals];
}

export const callsForDelete = (observation: Observation): boolean =>
  nextSteps(observation).some(({ type }) => type === 'delete');

export const owned = ({ findings }: Observation): GuardFinding[] =>
  findings.filter(({ verdict }) => verdict === 'owned');

/** When the controller's time to clean up by itself runs out, if it still has any. */
export function graceEndsAt({
  record,
  service,
  convention,
  settings,
  now,
}: Pick<Observation, 'record' | 'service' | 'convention' | 'settings' | 'now'>): number | undefined {
  const { teardown } = record.spec;
  if (!teardown) return undefined;
  const isAtWork = ({ finalizers }: Service): boolean =>
    finalizers.some((finalizer) => convention.controllerFinalizers.includes(finalizer));
  // A Service that went unseen may be on its way back from a backup, so it gets the same time.
  const hasGrace = service ? isAtWork(service) : teardown.cause === 'Vanished' && !teardown.finalStateSeen;
  const endsAt = Date.parse(teardown.startedAt) + settings.controllerGrace;
  return (hasGrace || convention.cleansUpLate) && now < endsAt ? endsAt : undefined;
}

function nextToDelete(observation: Observation): GuardFinding | undefined {
  const { spec } = observation.record;
  if (!spec.teardown || spec.withdrawn || observation.settings.mode !== 'enforce') return undefined;
  if (graceEndsAt(observation) !== undefined) return undefined;
  if (observation.convention.cleansUpLate && observation.service?.terminating) return undefined;
  if (observation.findings.some(({ verdict }) => verdict === 'unknown')) return undefined;
  const remaining = owned(observation);
  return remaining.find(
    ({ resource, part }) => resource.kind === remaining[0]?.resource.kind && !resource.busy && !part.waitsFor,
  );
}

/** Proof goes only to a user that the controller confirms. Anyone can write an annotation, and so claim an address. */
function handOvers({ record, findings, learned, cluster }: Observation): Step[] {
  if (!record.spec.teardown || record.spec.withdrawn) return [];
  const estates = new Map<LoadBalancerRecord, GuardFinding[]>();
  for (const finding of findings) {
    if ((finding.verdict !== 'shared' && finding.verdict !== 'kept') || !finding.proof) continue;
    const heirs = finding.users.flatMap(({ peer, isConfirmed }) =>
      isConfirmed && peer?.isManaged ? (cluster.record(peer.uid) ?? []) : [],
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
      // That proof alone says that an old cluster name in its description is this cluster's.
      proof: entry.proof === 'InStatus' ? entry.proof : 'HandedOver',
      description: (record.status.resources.find(({ id }) => id === entry.id) ?? entry).description,
      leftTo: undefined,
    }));
    const status = {
      ...heir.status,
      scope: heir.status.scope ?? learned.scope,
      sharers: unique([...heir.status.sharers, ...learned.sharers, fullName(record.spec.service)]),
      resources: [...heir.status.resources.filter((entry) => !isHanded(entry)), ...handed],
    };
    return { type: 'handOver', heir: { ...heir, status }, resources };
  });
}
