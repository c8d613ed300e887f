import type { Cloud, CloudSession, Resource } from './cloud.js';
import { forwardingTo } from './forwarding.js';

interface Listed {
  resources: Resource[];
  skipped: string[];
}

/**
 * The same cloud, where a listing that is under way also serves whoever asks for it meanwhile.
 * Such a listing is older than the question, so this suits only callers that read again before they write.
 */
export function sharingListings(cloud: Cloud): Cloud {
  const underWay = new Map<string, Promise<Listed>>();

  const listOnce = (session: CloudSession, kind: string): Promise<Listed> => {
    const key = JSON.stringify([session.scope, kind]);
    const skipped: string[] = [];
    const listing =
      underWay.get(key) ??
      session
        .list(kind, (why) => skipped.push(why))
        .then((resources) => ({ resources, skipped }))
        .finally(() => underWay.delete(key));
    underWay.set(key, listing);
    return listing;
  };

  const sharing = (session: CloudSession): CloudSession => ({
    ...forwardingTo(session),
    async list(kind, onSkipped) {
      const { resources, skipped } = await listOnce(session, kind);
      for (const why of skipped) onSkipped?.(why);
      return resources;
    },
  });

  return { ...cloud, connect: () => cloud.connect().then(sharing) };
}
