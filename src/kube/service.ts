import { z } from 'zod';
import { CONDITION, FINALIZER, GROUP, SKIP_WAIT } from '../support/names.js';
import { arrayOf, SharedText, StringMap } from '../support/schemas.js';
import { oneLine } from '../support/text.js';
import { mentionsIn } from './mentions.js';

const ConditionSchema = z.object({
  type: SharedText,
  status: z.string(),
  reason: SharedText.default(''),
  message: SharedText.default(''),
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
    finalizers: arrayOf(SharedText).nullish(),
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
          ingress: arrayOf(
            z.object({ ip: z.string().optional(), hostname: z.string().optional() }),
          ).nullish(),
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
  /** By its type, unless a convention knows better. */
  isLoadBalancer: boolean;
  loadBalancerClass: string | undefined;
  loadBalancerIP: string | undefined;
  externalIPs: readonly string[];
  annotations: Readonly<Record<string, string>>;
  finalizers: readonly string[];
  /** The IPs in its status, which its author cannot write. */
  addresses: readonly string[];
  /** Also from its status. Some controllers copy an annotation there, so only a convention can take one for an address. */
  hostnames?: readonly string[];
  /** The names of cloud resources in its annotations, which only a convention can tell from other text. */
  asksFor?: readonly string[];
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
  hostnames: status?.loadBalancer?.ingress?.flatMap(({ hostname }) => hostname || []),
  condition: status?.conditions?.find(({ type }) => type === CONDITION),
}));

const DNS_ANNOTATIONS = ['external-dns.alpha.kubernetes.io/hostname', 'external-dns.kubernetes.io/hostname'];

/** Mooring and the conventions read annotations under these prefixes by their keys. Any other is only searched for mentions. */
const READ_BY_KEY = [
  `${GROUP}/`,
  'service.beta.kubernetes.io/',
  'loadbalancer.openstack.org/',
  'cah-loadbalancer.k8s.cloudandheat.com/',
  'cloud.google.com/',
  'networking.gke.io/',
  ...DNS_ANNOTATIONS,
];

/** No annotation can have this key. */
const ALL_MENTIONS = '(mentions)';

/**
 * For keeping every Service of a cluster in memory. One that wants no load balancer, and that Mooring does not hold,
 * keeps the annotations that are read by key, since it may have a record from before a change of type.
 * Of the others, only what they mention is kept.
 */
export const AbridgedServiceSchema: z.ZodType<Service> = ServiceSchema.transform((service) => {
  if (service.isLoadBalancer || isHeld(service)) return service;
  const annotations: Record<string, string> = {};
  const others: string[] = [];
  for (const [key, value] of Object.entries(service.annotations)) {
    if (READ_BY_KEY.some((prefix) => key.startsWith(prefix))) annotations[key] = value;
    else others.push(value);
  }
  const mentions = [...new Set(mentionsIn(others))].join(' ');
  // A match is a slice, which would keep the whole text alive.
  if (mentions) annotations[ALL_MENTIONS] = structuredClone(mentions);
  return { ...service, annotations };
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
