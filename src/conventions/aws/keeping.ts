/** What keeps a load balancer when its Service goes. Mooring can do none of it: it writes nothing on AWS but deletes. */
import type { Service } from '../../kube/service.js';
import { KEEP_TAG } from '../../ownership/tags.js';
import { annotation, annotationKey } from './annotations.js';
import { loadBalancerController } from './load-balancer-controller/index.js';
import { isAnnotated, obeysWishOf } from './load-balancer-controller/service.js';

const isControllers = (service: Service): boolean =>
  service.finalizers.includes(loadBalancerController.finalizer) || isAnnotated(service);

export function howToKeep(service: Service | undefined): string {
  if (!service)
    return `give it the tag ${KEEP_TAG} in AWS. That binds only Mooring: a controller that still has it can delete it`;
  if (isControllers(service)) {
    return (
      `add deletion_protection.enabled=true to the Service's annotation ${annotationKey('attributes')}. ` +
      'A deleted Service then stays terminating'
    );
  }
  return annotation(service, 'type') === 'nlb'
    ? 'turn its deletion protection on in AWS. A deleted Service then stays terminating'
    : `there is no way, since nothing stops a running controller from deleting a classic load balancer. The tag ${KEEP_TAG} binds only Mooring`;
}

export const costOfKeeping = (service: Service): string | undefined =>
  isControllers(service) && obeysWishOf(service)
    ? `The Load Balancer Controller leaves this Service terminating while ${annotationKey('attributes')} asks for deletion protection.`
    : undefined;
