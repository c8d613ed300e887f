import { z } from 'zod';
import { oneLine } from '../../support/text.js';
import type { Resource } from '../cloud.js';
import { parseUrl } from './collections.js';
import {
  ADDRESS,
  BACKEND_SERVICE,
  EXTERNAL_IP,
  FORWARDING_RULE,
  idOf,
  LABELLED,
  linkTo,
  locate,
  STATIC_IP,
  TARGET_POOL,
} from './kinds.js';

const Link = z
  .string()
  .transform(parseUrl)
  .pipe(z.object({ kind: z.string(), place: z.string(), name: z.string() }));

/** Only what the rules need, of every kind at once. Compute leaves out what is empty. */
const RowSchema = z.object({
  id: z.string().regex(/^\d+$/),
  selfLink: Link,
  description: z.string().default(''),
  creationTimestamp: z.iso.datetime({ offset: true }).transform(Date.parse).optional(),
  labels: z.record(z.string(), z.string()).optional(),
  IPAddress: z.string().optional(),
  address: z.string().optional(),
  addressType: z.string().default('EXTERNAL'),
  loadBalancingScheme: z.string().default('EXTERNAL'),
  /** Not always a link: a Private Service Connect rule names a bundle of APIs. */
  target: z.string().transform(parseUrl).optional(),
  backendService: Link.optional(),
  backupPool: Link.optional(),
  healthChecks: z.array(Link).default([]),
  instances: z.array(z.string().refine(parseUrl)).default([]),
  backends: z.array(z.object({ group: z.string().default('') })).default([]),
  users: z.array(z.string()).default([]),
});

/** Undefined if the row is not readable as this kind. */
export function toResource(raw: unknown, kind: string, project: string): Resource | undefined {
  const row = RowSchema.safeParse(raw).data;
  if (row?.selfLink.kind !== kind) return undefined;
  const { name } = row.selfLink;
  const id = idOf(row.selfLink, row.id);
  if (!locate({ kind, id })) return undefined;

  const links = [row.target, row.backendService, row.backupPool, ...row.healthChecks];
  // The controller gives a forwarding rule and its address the same name.
  const stranger = row.users.find((user) => !user.endsWith(`/forwardingRules/${name}`));
  return {
    kind,
    id,
    project,
    name,
    description: row.description,
    address: row.IPAddress ?? row.address,
    countsAs: quotasOf(row, kind),
    tags: LABELLED.has(kind) ? Object.keys(row.labels ?? {}) : undefined,
    createdAt: row.creationTimestamp,
    uses: links.flatMap((link) => (link ? linkTo(link) : [])),
    members: [TARGET_POOL, BACKEND_SERVICE].includes(kind)
      ? [...row.instances, ...row.backends.map(({ group }) => group)]
      : undefined,
    backends:
      kind === TARGET_POOL
        ? row.instances.map((instance) => ({
            server: parseUrl(instance)?.name,
            createdAt: row.creationTimestamp,
          }))
        : undefined,
    otherUse: stranger && `${oneLine(stranger.split('/').slice(-2).join('/'), 100)} uses it`,
  };
}

function quotasOf(row: z.infer<typeof RowSchema>, kind: string): string[] | undefined {
  if (kind === FORWARDING_RULE) return row.loadBalancingScheme.startsWith('EXTERNAL') ? [EXTERNAL_IP] : [];
  if (kind !== ADDRESS || row.addressType !== 'EXTERNAL') return undefined;
  return row.users.length > 0 ? [STATIC_IP, EXTERNAL_IP] : [STATIC_IP];
}
