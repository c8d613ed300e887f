import { z } from 'zod';
import { CONDITION, FINALIZER, SKIP_WAIT } from '../support/names.js';
import { arrayOf, StringMap } from '../support/schemas.js';
import { oneLine } from '../support/text.js';
import { mentionsIn } from './mentions.js';

const ConditionSchema = z.object({
  type: z.string(),
  status: z.string(),
  reason: z.string().default(''),
  message: z.string().default(''),
  lastTransitionTime: z.string().nullish(),
});
export type Condition = z.infer<typeof ConditionSchema>;

/** Identity is optional because a Service has none yet when it is first admitted. */
const ManifestSchema = z.object({
  metadata: z.object({
    uid: z.string().default(''),
    name: z.string().default(''),
    namespace: z.string().default(''),
    resourceVersion: z.string().default(''),
    creationTimestamp: z.string().nullish(),
    deletionTimestamp: z.string().nullish(),
    annotations: StringMap.nullish(),
    finalizers: arrayOf(z.string()).nullish(),
  }),
  spec: z.object({
    type: z.string().optional(),
    loadBalancerClass: z.string().optional(),
    loadBalancerIP: z.string().optional(),
    externalIPs: arrayOf(z.string()).nullish(),
  }),
  status: z
    .object({
      conditions: arrayOf(ConditionSchema).nullish(),
      loadBalancer: z
        .object({
          ingress: arrayOf(z.object({ ip: z.string().optional() })).nullish(),
        })
        .nullish(),
    })
    .nullish(),
});

/** The part of a Service that Mooring reads. */
export interface Service {
  uid: string;
  namespace: string;
  name: string;
  resourceVersion: string;
  createdAt: number;
  terminating: boolean;
  deletionStartedAt?: number;
  isLoadBalancer: boolean;
  loadBalancerClass: string | undefined;
  loadBalancerIP: string | undefined;
  externalIPs: readonly string[];
  annotations: Readonly<Record<string, string>>;
  finalizers: readonly string[];
  /** The IPs in its status, which its author cannot write. A hostname there may be a copy of an annotation. */
  addresses: readonly string[];
  /** Mooring's own condition. */
  condition: Condition | undefined;
}

export const ServiceSchema: z.ZodType<Service> = ManifestSchema.transform(({ metadata, spec, status }) => ({
  uid: metadata.uid,
  namespace: metadata.namespace,
  name: metadata.name,
  resourceVersion: metadata.resourceVersion,
  createdAt: Date.parse(metadata.creationTimestamp ?? '') || 0,
  terminating: Boolean(metadata.deletionTimestamp),
  deletionStartedAt: metadata.deletionTimestamp ? Date.parse(metadata.deletionTimestamp) : undefined,
  isLoadBalancer: spec.type === 'LoadBalancer',
  loadBalancerClass: spec.loadBalancerClass,
  loadBalancerIP: spec.loadBalancerIP?.trim() || undefined,
  externalIPs: spec.externalIPs ?? [],
  annotations: metadata.annotations ?? {},
  finalizers: metadata.finalizers ?? [],
  addresses: (status?.loadBalancer?.ingress ?? []).flatMap(({ ip }) => ip || []),
  condition: status?.conditions?.find(({ type }) => type === CONDITION),
}));

const DNS_ANNOTATIONS = ['external-dns.alpha.kubernetes.io/hostname', 'external-dns.kubernetes.io/hostname'];

const LONG_ANNOTATION = 256;

/**
 * For keeping every Service of a cluster in memory. One that no controller has a finalizer on, and that wants no load
 * balancer, matters only for what it mentions. So that is all that is kept of its long annotations.
 * Its DNS names stay, since it may have a record from before a change of type.
 */
export const AbridgedServiceSchema: z.ZodType<Service> = ServiceSchema.transform((service) => {
  if (service.isLoadBalancer || service.finalizers.length > 0) return service;
  // A match is a slice, which would keep the whole text alive.
  const abridged = (value: string): string =>
    structuredClone(['...', ...new Set(mentionsIn(value))].join(' '));
  const annotations = Object.entries(service.annotations).map(
    ([key, value]) =>
      [
        key,
        value.length > LONG_ANNOTATION && !DNS_ANNOTATIONS.includes(key) ? abridged(value) : value,
      ] as const,
  );
  return { ...service, annotations: Object.fromEntries(annotations) };
});

export interface Named {
  namespace: string;
  name: string;
}

export const fullName = ({ namespace, name }: Named): string => `${namespace}/${name}`;

/** Kubernetes' default name for a Service's load balancer. No author can choose it, and no other Service has it. */
export const uidName = ({ uid }: { uid: string }): string => `a${uid.replaceAll('-', '')}`.slice(0, 32);

export const wantsLoadBalancer = (service: Service): boolean =>
  service.isLoadBalancer && !service.terminating;

export const isHeld = (service: Service): boolean => service.finalizers.includes(FINALIZER);

export const otherFinalizers = (service: Service): string[] =>
  service.finalizers.filter((finalizer) => finalizer !== FINALIZER);

export const skipWaitReason = (service: Service): string | undefined =>
  service.annotations[SKIP_WAIT]?.trim() || undefined;

/** The names that external-dns points at this Service's address. */
export const dnsHostnames = ({ annotations }: Service): string[] =>
  DNS_ANNOTATIONS.flatMap((key) => annotations[key]?.split(',') ?? [])
    .map((hostname) => oneLine(hostname, 253))
    .filter(Boolean);
