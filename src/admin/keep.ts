import type { CloudSession, Resource } from '../clouds/cloud.js';
import type { CloudAccess, ServiceConvention } from '../conventions/convention.js';
import type { Service } from '../kube/service.js';
import { isAddressKind } from '../record/record.js';
import { hasKeepTag, KEEP_TAG } from '../ownership/tags.js';
import { SetupError } from '../support/errors.js';
import { unique } from '../support/values.js';

export interface Address {
  session: CloudSession;
  resource: Resource;
}

export const isKept = ({ tags = [] }: Resource): boolean => hasKeepTag(tags);

/** Refuses to guess between two, and refuses another project's, which an administrator's login can see. */
export async function findAddress({ cloud, conventions }: CloudAccess, address: string): Promise<Address> {
  const found = new Map<string, Address>();
  const searched = new Set<string>();
  const session = await cloud.connect();
  for (const kind of unique(conventions.flatMap(({ kinds }) => kinds)).filter(isAddressKind)) {
    searched.add(`${kind} ${address} in project ${session.scope.project}`);
    for (const resource of await session.search({ kind, field: 'address', value: address })) {
      if (resource.project === session.scope.project) found.set(resource.id, { session, resource });
    }
  }
  const [only] = found.values();
  if (!only)
    throw new SetupError(`there is no ${[...searched].join(' and no ')}; check the address and the login`);
  if (found.size > 1) {
    throw new SetupError(
      `${[...found.keys()].join(' and ')} share the address ${address}; set ${KEEP_TAG} by hand`,
    );
  }
  if (!only.resource.tags) throw new SetupError(`this cloud cannot tag ${only.resource.kind} ${address}`);
  return only;
}

/** Believes only a read: a tag write also succeeds when the resource has gone meanwhile. */
export async function setKept({ session, resource }: Address, wanted: boolean): Promise<void> {
  if (wanted) await session.addTag(resource, KEEP_TAG);
  else for (const tag of resource.tags ?? []) if (hasKeepTag([tag])) await session.removeTag(resource, tag);

  const after = await session.get(resource.kind, resource.id);
  const name = `${resource.kind} ${resource.address ?? resource.id}`;
  if (!after) throw new SetupError(`${name} was deleted meanwhile`);
  if (isKept(after) !== wanted) throw new SetupError(`the change to ${name} did not last; run this again`);
}

/**
 * The controller ignores Mooring's tag, and deletes an address with its Service unless that has its own annotation.
 * Lists each Service that lacks one. An address that is attached and in no status has a user that is not known.
 */
export function missingAnnotations(
  { address = '', parent }: Resource,
  services: readonly Service[],
  conventions: readonly ServiceConvention[],
): { user: Service | undefined; annotation: string }[] {
  const known = services.filter(({ addresses }) => addresses.includes(address));
  const users = known.length === 0 && parent !== undefined ? [undefined] : known;
  return conventions.flatMap((convention) => {
    const { keepAnnotation: annotation } = convention;
    if (annotation === undefined) return [];
    return users
      .filter((user) => !user || !convention.wishes(user).keepAddress || convention.warnings(user).length > 0)
      .map((user) => ({ user, annotation }));
  });
}
