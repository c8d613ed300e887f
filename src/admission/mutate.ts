import type { ServiceConvention } from '../conventions/convention.js';
import { annotateCommand } from '../record/fates.js';
import { isHeld, otherFinalizers, wantsLoadBalancer, type Service } from '../kube/service.js';
import { CREATED_BY, FINALIZER, FIP_TAG, OWNER_CLUSTER, SKIP_WAIT, STAMPS } from '../support/names.js';
import { covers } from '../kube/policy.js';
import {
  isFromMooring,
  type AdmissionContext,
  type Answer,
  type PatchOperation,
  type Request,
} from './review.js';

/** Mooring's part of a Service's metadata. An annotation that is undefined is to be absent. */
interface Stamps {
  annotations: Record<string, string | undefined>;
  held: boolean;
}

/** Stamps a Service and keeps it stamped. It never refuses. */
export function mutate(request: Request, context: AdmissionContext): Answer {
  if (request.operation === 'DELETE' || isFromMooring(request, context)) return {};
  const service = { ...request.object, namespace: request.namespace };
  const before = request.operation === 'UPDATE' ? request.oldObject : undefined;
  const convention = context.conventions.find((each) => each.handles(service));
  const isManaged = convention !== undefined && service.isLoadBalancer && covers(context, service);

  const warnings =
    isManaged && request.subResource !== 'status'
      ? [...convention.warnings(service), ...pinWarnings(service, before, convention)]
      : [];
  if (context.mode === 'audit') return { warnings };

  const stamps = stampsFor(service, before, isManaged, request.userInfo.username, context);
  if (!before?.terminating && (isManaged || stamps.held) && SKIP_WAIT in service.annotations) {
    // Left in a manifest, it would switch the hold off for good.
    stamps.annotations[SKIP_WAIT] = undefined;
    warnings.push(`${SKIP_WAIT} was dropped: it applies only to a Service that is already being deleted`);
  }
  return { patch: [...annotationPatch(service, stamps), ...finalizerPatch(service, stamps)], warnings };
}

/** People pin the address that they were given in order to keep it. The guard says the same once it has looked. */
function pinWarnings(service: Service, before: Service | undefined, convention: ServiceConvention): string[] {
  const { keepAnnotation } = convention;
  const { pinnedAddresses, keepAddress } = convention.wishes(service);
  if (!before || !keepAnnotation || keepAddress || convention.wishes(before).pinnedAddresses.length > 0)
    return [];
  if (!pinnedAddresses.some((address) => before.addresses.includes(address))) return [];
  return [
    'Mooring: a pin does not keep an address: the cloud controller still releases one that it made, with the Service.',
    `Mooring: to keep it: ${annotateCommand(service, keepAnnotation)}`,
  ];
}

function stampsFor(
  service: Service,
  before: Service | undefined,
  isManaged: boolean,
  requester: string,
  context: AdmissionContext,
): Stamps {
  const asBefore = Object.fromEntries(STAMPS.map((key) => [key, before?.annotations[key]]));

  // No finalizer can be added now, and whether ours may come off is for validation to say.
  if (before?.terminating) return { annotations: asBefore, held: isHeld(service) };
  if (before && isHeld(before)) return { annotations: asBefore, held: true };
  if (!isManaged) return { annotations: asBefore, held: false };

  // Stamps in the request came with a copied manifest, and are never trusted.
  const annotations = {
    [OWNER_CLUSTER]: context.clusterId,
    [CREATED_BY]: before && wantsLoadBalancer(before) ? undefined : requester,
    [FIP_TAG]: context.newServiceTag(),
  };
  return { annotations, held: true };
}

function annotationPatch(service: Service, stamps: Stamps): PatchOperation[] {
  const changes = Object.entries(stamps.annotations)
    .filter(([key, value]) => service.annotations[key] !== value)
    .map(([key, value]): PatchOperation => {
      const path = `/metadata/annotations/${key.replaceAll('/', '~1')}`;
      return value === undefined ? { op: 'remove', path } : { op: 'add', path, value };
    });
  const needsParent = changes.length > 0 && Object.keys(service.annotations).length === 0;
  return needsParent ? [{ op: 'add', path: '/metadata/annotations', value: {} }, ...changes] : changes;
}

function finalizerPatch(service: Service, { held }: Stamps): PatchOperation[] {
  if (held === isHeld(service)) return [];
  const value = [...otherFinalizers(service), ...(held ? [FINALIZER] : [])];
  return [{ op: 'add', path: '/metadata/finalizers', value }];
}
