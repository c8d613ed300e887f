/** The ways in which a Service can ask for a load balancer. Annotations are given without their prefix. */
import type { ServiceOptions } from '../../../cluster/scenarios/harness/cluster.js';
import { awsAnnotations, CCM, LBC, LBC_CLASS, type ControllerKind } from '../../../lab/aws/index.js';

export interface Form extends ServiceOptions {
  /** The controllers that put a finalizer on it. */
  controllers: ControllerKind[];
}

type Short = Record<string, string>;
type Spec = ServiceOptions['spec'];

export const classic = (short: Short = {}, spec?: Spec): Form => ({
  controllers: [CCM],
  annotations: awsAnnotations(short),
  spec,
});

/** A network load balancer of cloud-provider-aws. */
export const nlb = (short: Short = {}, spec?: Spec): Form => classic({ type: 'nlb', ...short }, spec);

/** As the Load Balancer Controller's webhook leaves every new Service. */
export const byClass = (short: Short = {}, spec?: Spec): Form => ({
  ...classic(short, { loadBalancerClass: LBC_CLASS, ...spec }),
  controllers: [LBC],
});

/** The Load Balancer Controller serves it whatever its type. */
export const annotated = (short: Short = {}, spec?: Spec): Form => ({
  ...classic({ type: 'external', 'nlb-target-type': 'instance', ...short }, spec),
  controllers: spec?.type ? [LBC] : [CCM, LBC],
});

export const IP_TARGETS = { 'nlb-target-type': 'ip' };
export const LOCAL = { externalTrafficPolicy: 'Local' };
export const NO_ANNOTATIONS = awsAnnotations({ type: null, 'nlb-target-type': null });
