import type { Notice } from '../kube/events.js';
import type { MetadataChange } from '../kube/service-api.js';
import { isHeld, otherFinalizers, type Condition, type Named, type Service } from '../kube/service.js';
import { SKIP_WAIT, STAMPS } from '../support/names.js';
import type { LoadBalancerRecord } from '../record/record.js';

/** A write to Kubernetes. Decisions return them in a list that is safe to cut short at any point. */
export type Effect =
  | { type: 'saveRecord'; record: LoadBalancerRecord }
  | { type: 'endRecord'; record: LoadBalancerRecord }
  | { type: 'changeMetadata'; change: MetadataChange }
  | { type: 'setCondition'; condition: Condition | undefined }
  | { type: 'announce'; about: Named & { uid: string }; notice: Notice };

export const aboutRecord = ({ uid, spec }: LoadBalancerRecord, notice: Notice): Effect => ({
  type: 'announce',
  about: { uid, ...spec.service },
  notice,
});

/** Takes off Mooring's finalizer, its condition if the Service lives on, and the annotations named. */
export function release(service: Service, annotations: readonly string[] = []): Effect[] {
  const present = annotations.filter((key) => key in service.annotations);
  const effects: Effect[] = [];
  if (service.condition && !service.terminating) effects.push({ type: 'setCondition', condition: undefined });
  if (isHeld(service) || present.length > 0) {
    const removals = Object.fromEntries(present.map((key) => [key, null]));
    effects.push({
      type: 'changeMetadata',
      change: { finalizers: otherFinalizers(service), annotations: removals },
    });
  }
  return effects;
}

/**
 * Leaves no trace of Mooring on a Service that lives on. A terminating one keeps its stamps:
 * an annotation write would send the controller down its create path.
 */
export const letGo = (service: Service): Effect[] =>
  release(service, service.terminating ? [] : [...STAMPS, SKIP_WAIT]);
