/** What a drain does to the Services, and when it may. Pure. */
import { identity } from '../clouds/follow.js';
import type { ServiceConvention } from '../conventions/convention.js';
import type { Observation } from '../guard/observation.js';
import { UNCHECKED } from '../guard/registration.js';
import { owned } from '../guard/steps.js';
import { tagWrites } from '../guard/tagging.js';
import type { Mode } from '../kube/policy.js';
import type { MetadataChange } from '../kube/service-api.js';
import { fullName, isHeld, wantsLoadBalancer, type Service } from '../kube/service.js';
import { isWishTag, KEEP_TAG, PINNED_TAG } from '../ownership/tags.js';
import type { LoadBalancerRecord } from '../record/record.js';
import type { ClusterView } from '../record/references.js';
import { FINALIZER, SKIP_WAIT } from '../support/names.js';
import { sameJson, unique } from '../support/values.js';
import { isGoing } from './report.js';
import type { Survey } from './survey.js';

export interface ServiceChange {
  service: Service;
  change: MetadataChange;
}

export const toDelete = ({ services, spared }: Survey): Service[] =>
  services.filter((service) => wantsLoadBalancer(service) && !spared.has(service.uid));

/** Whether it would delete a Service or a resource that the approved one did not. */
export function exceeds(survey: Survey, approved: Survey): boolean {
  const losses = (each: Survey): string[] => [
    ...toDelete(each).map(({ uid }) => uid),
    ...each.items.filter(isGoing).map(({ resource }) => identity(resource)),
  ];
  const known = new Set(losses(approved));
  return losses(survey).some((loss) => !known.has(loss));
}

/** The live Services whose proofs are not all in the store yet, or whose wishes are not yet on their addresses. */
export function unrecorded({ observations, stored }: Survey): Observation[] {
  return observations.filter((observation) => {
    const { record, learned, settings } = observation;
    if (record.spec.teardown) return false;
    const saved = stored.find(({ uid }) => uid === record.uid);
    if (!saved || !sameJson(saved.spec, record.spec) || saved.status.reason === UNCHECKED) return true;
    const isSaved = learned.resources.every(
      ({ id, proof }) => !proof || saved.status.resources.some((entry) => entry.id === id && entry.proof),
    );
    const isWishPending = tagWrites(observation).some(
      ({ type, tag }) => type === 'addTag' && (isWishTag(tag) || tag === KEEP_TAG || tag === PINNED_TAG),
    );
    return !isSaved || (isWishPending && settings.mode !== 'audit');
  });
}

/**
 * The annotation stops the controller from releasing an address. The finalizer keeps the Service's last wishes in
 * sight even if the drain is killed.
 */
export function preparations(survey: Survey): ServiceChange[] {
  const doomed = new Set(toDelete(survey).map(({ uid }) => uid));
  return survey.observations.flatMap(({ service, convention, settings }) => {
    if (!service) return [];
    const holds =
      doomed.has(service.uid) && !isHeld(service) && !convention.cleansUpLate && settings.mode !== 'audit';
    const keeps = survey.toAnnotate.has(service.uid);
    if (!holds && !keeps) return [];
    const finalizers = unique([...service.finalizers, ...(holds ? [FINALIZER] : [])]);
    return {
      service,
      change: { finalizers, annotations: keeps ? { [convention.keepAnnotation ?? '']: 'true' } : {} },
    };
  });
}

/** The guard's reads have shown that nothing of the Service's own is left. */
const isClear = ({ status: { phase, reason } }: LoadBalancerRecord, mode: Mode): boolean =>
  phase === 'Settling' || phase === 'Unverified' || (mode === 'audit' && reason === 'WouldKeep');

/** Waiting would change nothing. */
export const isAtRest = (record: LoadBalancerRecord, mode: Mode): boolean =>
  isClear(record, mode) ||
  (mode !== 'enforce' && ['WouldDelete', 'WaitingForOperator'].includes(record.status.reason));

/** Every teardown is at rest, and this look has found nothing that the guard has yet to delete. */
export const isFinished = ({ observations }: Survey): boolean =>
  observations.every((observation) => {
    const { record, service, settings } = observation;
    if (!record.spec.teardown) return service !== undefined;
    return (
      isAtRest(record, settings.mode) && (settings.mode !== 'enforce' || owned(observation).length === 0)
    );
  });

/** Such a controller cleans up only once the Service is gone, so an install's hold would deadlock. */
export function earlyReleases(
  records: readonly LoadBalancerRecord[],
  cluster: Pick<ClusterView, 'service'>,
  conventions: readonly ServiceConvention[],
  hasWebhook: boolean,
): ServiceChange[] {
  return records.flatMap(({ uid, spec }) => {
    const service = cluster.service(uid);
    const isLate = conventions.some(({ name, cleansUpLate }) => name === spec.convention && cleansUpLate);
    return isLate && spec.teardown && service?.terminating ? without(service, [FINALIZER], hasWebhook) : [];
  });
}

/**
 * Mooring's finalizer comes off when nothing is left to delete, and the controller's when nothing is left that it
 * might still clean up. Nobody else's is touched.
 */
export function releases({ observations, items }: Survey, hasWebhook: boolean): ServiceChange[] {
  return observations.flatMap(({ service, record, convention, settings }) => {
    if (!service?.terminating) return [];
    const its = items.filter(
      ({ services, outcome }) => services.includes(fullName(service)) && outcome !== 'stays',
    );
    const isDone = isClear(record, settings.mode) && its.every(({ outcome }) => outcome !== 'toRelease');
    if (!isDone) return [];
    return without(
      service,
      [FINALIZER, ...(its.length === 0 ? convention.controllerFinalizers : [])],
      hasWebhook,
    );
  });
}

/** An install's webhook lets its finalizer go only with a reason. */
function without(service: Service, unwanted: readonly string[], hasWebhook: boolean): ServiceChange | [] {
  const finalizers = service.finalizers.filter((finalizer) => !unwanted.includes(finalizer));
  if (finalizers.length === service.finalizers.length) return [];
  const annotations = hasWebhook && isHeld(service) ? { [SKIP_WAIT]: 'mooring drain' } : undefined;
  return { service, change: { finalizers, annotations: annotations ?? {} } };
}
