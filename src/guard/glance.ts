/** One read of the resource that the cloud is deleting. */
import type { Cloud, CloudReader, CloudSession, Resource, Scope } from '../clouds/cloud.js';
import { identity } from '../clouds/follow.js';
import { forwardingTo } from '../clouds/forwarding.js';
import { sameJson } from '../support/values.js';

/** The cloud's own word, under one login, that a resource does not exist. */
export interface Absence {
  identity: string;
  scope: Scope;
}

/** Gives neither if the read fails. The whole look that follows will say why. */
export async function glance(
  cloud: Cloud,
  { kind, id }: Resource,
): Promise<{ busy?: string; absent?: Absence }> {
  try {
    const session = await cloud.connect();
    const resource = await session.get(kind, id);
    return resource
      ? { busy: resource.busy }
      : { absent: { identity: identity({ kind, id }), scope: session.scope } };
  } catch {
    return {};
  }
}

/** Spares the look that follows a glance from asking the same again. Under another login, everything looks absent. */
export function knowing(absent: Absence | undefined, session: CloudSession): CloudReader {
  if (!absent || !sameJson(absent.scope, session.scope)) return session;
  return {
    ...forwardingTo(session),
    get: (kind, id) =>
      identity({ kind, id }) === absent.identity ? Promise.resolve(undefined) : session.get(kind, id),
  };
}
