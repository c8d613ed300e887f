import { isHeld, skipWaitReason, type Service } from '../kube/service.js';
import { FINALIZER, SKIP_WAIT } from '../support/names.js';
import { skipWaitCommand } from '../kube/policy.js';
import { oneLine } from '../support/text.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { addressWarnings } from './deletion.js';
import { isFromMooring, type AdmissionContext, type Answer, type Request } from './review.js';

/** The API server may cut a longer warning, and kubectl drops one that holds a newline. */
export const LONGEST_WARNING = 256;

/** Says what a deletion will wait for and cost, and refuses to let the wait be cut short unrecorded. */
export function validate(request: Request, context: AdmissionContext, record?: LoadBalancerRecord): Answer {
  const answer = aboutHold(request, context);
  const losses = request.operation === 'DELETE' ? addressWarnings(request.oldObject, record, context) : [];
  return losses.length > 0 ? { warnings: [...(answer.warnings ?? []), ...losses] } : answer;
}

function aboutHold(request: Request, context: AdmissionContext): Answer {
  if (request.operation === 'CREATE' || context.mode === 'audit') return {};
  const before = request.oldObject;
  if (!isHeld(before) || (before.terminating && skipWaitReason(before))) return {};
  if (request.operation === 'DELETE') return { warnings: [deletionWarning(before)] };

  const after = request.object;
  if (!before.terminating || skipWaitReason(after) || isFromMooring(request, context)) return {};
  if (!isHeld(after)) {
    return {
      refusal:
        `Mooring holds this Service (${FINALIZER}). ${blockers(before)} ` +
        `To let it go now, while Mooring goes on cleaning up: ${skipWaitCommand(before)}`,
    };
  }
  return SKIP_WAIT in after.annotations ? { warnings: [`${SKIP_WAIT} needs a reason as its value`] } : {};
}

/** A condition's first sentence names what is awaited; the rest is advice. */
function blockers({ condition }: Service): string {
  const [awaited = ''] = oneLine(condition?.message ?? '').split(/(?<=\.) /);
  return awaited || 'Deletion waits until its cloud resources are confirmed gone.';
}

function deletionWarning(service: Service): string {
  const hint = ` See: kubectl describe -n ${service.namespace} svc/${service.name}`;
  const warning = oneLine(`Mooring: ${blockers(service)}`, LONGEST_WARNING);
  return warning.length + hint.length <= LONGEST_WARNING ? warning + hint : warning;
}
