/** The half of keeping an address that binds Mooring: the tag in the cloud. */
import type { CloudSession, Resource } from '../clouds/cloud.js';
import { serviceConventions, type CloudAccess } from '../conventions/convention.js';
import { isAddressKind } from '../record/record.js';
import { hasKeepTag, KEEP_TAG } from '../ownership/tags.js';
import { SetupError } from '../support/errors.js';
import { unique } from '../support/values.js';

export interface Address {
  session: CloudSession;
  resource: Resource;
}

export interface Missing {
  missing: string;
}

export const isKept = ({ tags = [] }: Resource): boolean => hasKeepTag(tags);

/** Refuses to guess between two, and passes over another project's, which an administrator's login can see. */
export async function findAddress(access: CloudAccess, address: string): Promise<Address | Missing> {
  const found = new Map<string, Address>();
  const searched = new Set<string>();
  const session = await access.cloud.connect();
  for (const kind of unique(access.conventions.flatMap(({ kinds }) => kinds)).filter(isAddressKind)) {
    searched.add(`${kind} ${address} in project ${session.scope.project}`);
    for (const resource of await session.search({ kind, field: 'address', value: address })) {
      if (resource.project === session.scope.project) found.set(resource.id, { session, resource });
    }
  }
  const [only] = found.values();
  if (!only) {
    const advice = serviceConventions(access).flatMap(
      (convention) => convention.howToReserve?.(address) ?? [],
    );
    const absent = `there is no ${[...searched].join(' and no ')}`;
    return { missing: [`${absent}; check the address and the login`, ...advice].join('. ') };
  }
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
