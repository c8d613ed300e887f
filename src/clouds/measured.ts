import type { Cloud, CloudSession } from './cloud.js';
import { forwardingTo } from './forwarding.js';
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

  // `withBackends` is mostly answered from memory, so counting it would hide a failing cloud among successes.
  const measuredSession = (session: CloudSession): CloudSession => ({
    ...forwardingTo(session),
    get: (kind, id) => count('get', session.get(kind, id)),
    search: (search) => count('search', session.search(search)),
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
