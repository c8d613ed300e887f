import type { Cloud, CloudSession } from './cloud.js';
import type { Metrics } from '../telemetry/metrics.js';

/** The same cloud, with each operation counted. */
export function measured(cloud: Cloud, { cloudCalls, deletions }: Metrics): Cloud {
  const count = async <Result>(operation: string, call: Promise<Result>): Promise<Result> => {
    try {
      const result = await call;
      cloudCalls.inc({ operation, result: 'ok' });
      return result;
    } catch (error) {
      cloudCalls.inc({ operation, result: 'error' });
      throw error;
    }
  };

  const measuredSession = (session: CloudSession): CloudSession => ({
    scope: session.scope,
    addressQuota: session.addressQuota?.bind(session),
    credentialExpiry: session.credentialExpiry?.bind(session),
    get: (kind, id) => count('get', session.get(kind, id)),
    search: (search) => count('search', session.search(search)),
    // Mostly answered from memory, so counting it would hide a failing cloud among successes.
    withBackends: (resource, mayBeOld) => session.withBackends(resource, mayBeOld),
    withPresence: (resources) => session.withPresence(resources),
    clockOffset: (kind) => session.clockOffset(kind),
    list: (kind, onSkipped) => count('list', session.list(kind, onSkipped)),
    addTag: (resource, tag) => count('tag', session.addTag(resource, tag)),
    removeTag: (resource, tag) => count('untag', session.removeTag(resource, tag)),
    async delete(resource, isStillJustified) {
      const deletion = await count('delete', session.delete(resource, isStillJustified));
      if (deletion.outcome === 'requested' && !deletion.wasGone) deletions.inc({ kind: resource.kind });
      return deletion;
    },
  });

  return { ...cloud, connect: () => count('connect', cloud.connect()).then(measuredSession) };
}
