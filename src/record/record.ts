import { z } from 'zod';
import { CONTROLLER_RELEASES } from '../ownership/fate.js';
import { RECORD_PROOFS, VERDICTS } from '../ownership/verdict.js';
import { SharedText } from '../support/schemas.js';
import { listed } from '../support/text.js';

const Timestamp = z.iso.datetime();
const Strings = z.array(SharedText);

/**
 * Strict throughout: a field that this binary does not know may be a newer one's reason to spare something.
 * Keep in step with the chart's CRD.
 */
const SpecSchema = z.strictObject({
  formatVersion: z.literal(1),
  clusterID: SharedText,
  convention: SharedText,
  fipTag: SharedText,
  service: z.strictObject({ namespace: SharedText, name: SharedText, createdAt: Timestamp }),
  addresses: Strings,
  /** What external-dns was asked to point at those addresses. */
  hostnames: Strings.optional(),
  wishes: z.strictObject({ keepAddress: z.boolean(), pinnedAddresses: Strings, references: Strings }),
  teardown: z
    .strictObject({
      startedAt: Timestamp,
      cause: z.enum(['Deleted', 'TypeChanged', 'Vanished']),
      finalStateSeen: z.boolean(),
      /** When the Service went, or was found missing. */
      goneAt: Timestamp.optional(),
    })
    .optional(),
  /** The Service has left Mooring's scope: its tags come off, and nothing is deleted. */
  withdrawn: z.literal(true).optional(),
});

const EntrySchema = z.strictObject({
  kind: SharedText,
  id: SharedText,
  name: SharedText.optional(),
  address: SharedText.optional(),
  verdict: z.enum(VERDICTS),
  reason: SharedText,
  message: SharedText,
  /** Confirmed absent. The entry stays, so that the ID is checked again. */
  gone: z.literal(true).optional(),
  /** When Mooring first tried to delete it. */
  deletingSince: Timestamp.optional(),
  proof: z.enum(RECORD_PROOFS).optional(),
  description: SharedText.optional(),
  parent: SharedText.optional(),
  taken: SharedText.optional(),
  leftTo: SharedText.optional(),
  discredited: SharedText.optional(),
  /** Set on what has an address, unless the controller does as the verdict says. */
  releasedByController: z.enum(CONTROLLER_RELEASES).optional(),
});

export const PHASES = ['Active', 'Deleting', 'Settling', 'Unverified'] as const;

/** The Service is served by resources with this other cluster's tag. `contested` is a sign that it still runs. */
const InheritanceSchema = z.strictObject({ clusterID: SharedText, contested: SharedText.optional() });
export type Inheritance = z.infer<typeof InheritanceSchema>;

const StatusSchema = z.strictObject({
  phase: z.enum(PHASES),
  since: Timestamp,
  reason: SharedText,
  message: SharedText,
  waitingFor: SharedText.optional(),
  /** When an Event last said what a teardown waits for. */
  announcedAt: Timestamp.optional(),
  /** Set by the first read that finds anything. */
  scope: z.strictObject({ project: SharedText, region: SharedText, api: SharedText.optional() }).optional(),
  clusterNames: Strings,
  matchedAddresses: Strings,
  sharers: Strings,
  /** The last times that Mooring added the controller's keep annotation. */
  keepAnnotatedAt: z.array(Timestamp).optional(),
  inheritedFrom: InheritanceSchema.optional(),
  resources: z.array(EntrySchema),
});

export const RecordBodySchema = z.object({ spec: SpecSchema, status: StatusSchema });

/** What Kubernetes has shown of the Service. Written by registration. */
export type Spec = z.infer<typeof SpecSchema>;
/** What the cloud has shown. Written by reconciliation. */
export type Status = z.infer<typeof StatusSchema>;
export type Entry = z.infer<typeof EntrySchema>;

/** A LoadBalancerRecord. Its name is the Service's UID. */
export interface LoadBalancerRecord {
  uid: string;
  /** Empty until it is stored. */
  resourceVersion: string;
  spec: Spec;
  status: Status;
}

/** A record that belongs to another cluster or a newer binary. Nothing is done to it or on its word. */
export interface InertRecord {
  uid: string;
  resourceVersion: string;
  inert: string;
}

export const isInert = (record: LoadBalancerRecord | InertRecord): record is InertRecord => 'inert' in record;

export const unmatchedAddresses = ({ spec, status }: LoadBalancerRecord): string[] =>
  spec.addresses.filter((address) => !status.matchedAddresses.includes(address));

/** A DNS record left pointing at a freed address sends its traffic to the address's next tenant. */
export function danglingDns({
  hostnames = [],
  addresses,
}: Pick<Spec, 'hostnames' | 'addresses'>): string | undefined {
  if (hostnames.length === 0 || addresses.length === 0) return undefined;
  return `${listed(hostnames, 10)} pointed at ${listed(addresses)}. Mooring neither deletes DNS records nor waits for them: check that they go.`;
}

export const isAddressKind = (kind: string): boolean => /\b(IP|address)$/.test(kind);

/** How a resource is named in messages. The first block of a UUID, or the path of an ARN, is enough to find it. */
export function label({ kind, id, address }: Pick<Entry, 'kind' | 'id' | 'address'>): string {
  const shortId = id.replace(/^([0-9a-f]{8})-[0-9a-f-]{27}$/, '$1').replace(/^arn:[^/]*\/|@\d+$/, '');
  return `${kind} ${isAddressKind(kind) && address ? address : shortId}`;
}
