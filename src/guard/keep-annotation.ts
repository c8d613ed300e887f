/** The cloud controller ignores the keep tag, so the guard gives a Service that uses such an address its annotation. */
import { keepWishOf } from '../conventions/convention.js';
import { isHeld, wantsLoadBalancer } from '../kube/service.js';
import { hasKeepTag, KEEP_TAG } from '../ownership/tags.js';
import { label, type Status } from '../record/record.js';
import { listed } from '../support/text.js';
import { timestamp } from '../support/values.js';
import { aboutRecord, type Effect } from './effects.js';
import type { Observation } from './observation.js';

/** A deploy can drop the annotation now and then. Dropped this often, a GitOps tool is putting its manifest back. */
export const MOST_TRIES = 3;
const FIGHT_WINDOW = 3_600_000;

export interface KeepAnnotationPlan {
  /** To be saved before the effects, so that no crash or conflict leaves a try uncounted. */
  tries: Status['keepAnnotatedAt'];
  effects: Effect[];
  hasGivenUp?: boolean;
}

export function planKeepAnnotation(observation: Observation): KeepAnnotationPlan {
  const { record, learned, findings, service, convention, settings, unreadable, now } = observation;
  const tries = learned.keepAnnotatedAt;
  const key = convention.keepAnnotation;
  if (!key || !service || !wantsLoadBalancer(service) || unreadable !== undefined)
    return { tries, effects: [] };

  const exposed = findings
    .filter(({ part, evidence }) => part.role === 'address' && hasKeepTag(evidence.tags))
    .map(({ resource }) => resource)
    .filter(({ id }) => learned.resources.some((entry) => entry.id === id && entry.releasedByController));
  if (exposed.length === 0) return { tries: undefined, effects: [] };
  // An annotation makes the controller sync, and so take back a load balancer that may now serve another cluster.
  if (findings.some(({ evidence }) => evidence.elsewhere ?? evidence.unchecked))
    return { tries, effects: [] };
  if (settings.mode !== 'enforce' || !isHeld(service) || keepWishOf(service, convention) === 'Honoured')
    return { tries, effects: [] };
  if (isFight(tries)) return { tries, effects: [], hasGivenUp: true };

  const message =
    `Added the annotation ${key}: "true", because ${listed(exposed.map(label))} is tagged ${KEEP_TAG} ` +
    'and the cloud controller would release it with this Service. Add the annotation to your manifest too.';
  return {
    tries: [...(tries ?? []), timestamp(now)].slice(-MOST_TRIES),
    effects: [
      { type: 'changeMetadata', change: { finalizers: service.finalizers, annotations: { [key]: 'true' } } },
      aboutRecord(record, { type: 'Normal', reason: 'KeepAnnotationAdded', message }),
    ],
  };
}

function isFight(tries: readonly string[] = []): boolean {
  const times = tries.map((each) => Date.parse(each));
  return times.length >= MOST_TRIES && Math.max(...times) - Math.min(...times) < FIGHT_WINDOW;
}
