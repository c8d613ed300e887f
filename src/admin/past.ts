/** A Service that is gone, as the history remembers it. */
import type { KubeApi } from '../kube/api.js';
import { fullName, type Named } from '../kube/service.js';
import { readHistory } from '../record/history-api.js';
import type { HistoryEntry } from '../record/history.js';

export interface Past {
  /** Undefined if only a sweep has written of it, which knows a Service by its name alone. */
  uid: string | undefined;
  place: Named;
  entries: HistoryEntry[];
}

export function namedAs(owner = ''): Named {
  const [namespace = '', name = ''] = owner.split('/');
  return { namespace, name };
}

/** Without `wanted`, it is the latest Service of this name, or the one whose UID is given as the name. */
export async function readPast(
  api: KubeApi,
  named: Named,
  wanted: string | undefined,
): Promise<Past | undefined> {
  const history = await readHistory(api);
  if (typeof history === 'string') return undefined;
  const byUid = history.entries.find(({ serviceUID }) => serviceUID === (wanted ?? named.name));
  const place = byUid ? namedAs(byUid.owner) : named;
  const namesakes = history.entries.filter(({ owner }) => owner === fullName(place));
  const uid = wanted ?? byUid?.serviceUID ?? namesakes.findLast(({ serviceUID }) => serviceUID)?.serviceUID;
  const ids = new Set(namesakes.filter(({ serviceUID }) => serviceUID === uid).map(({ id }) => id));
  // A sweep's entry names no UID. It is this Service's if it is of one of its resources, or no namesake is known.
  const isOnlyOne = namesakes.every(({ serviceUID = uid }) => serviceUID === uid);
  const entries = namesakes.filter(({ serviceUID, id }) =>
    serviceUID ? serviceUID === uid : isOnlyOne || ids.has(id),
  );
  return { uid, place, entries };
}
