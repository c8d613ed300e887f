import {
  searchValues,
  type CloudReader,
  type CloudSession,
  type Resource,
  type Search,
} from '../clouds/cloud.js';
import { matches } from '../clouds/follow.js';
import { Multimap } from '../support/multimap.js';

/** Answers reads from one listing of each kind. It is out of date from the start, so it never justifies a write. */
export async function takeSnapshot(session: CloudSession, kinds: readonly string[]): Promise<CloudReader> {
  const listings: Resource[][] = [];
  for (const kind of kinds) listings.push(await session.list(kind));
  return {
    ...snapshotOf(session, listings.flat()),
    withBackends: (resource) => session.withBackends(resource, true),
  };
}

export function snapshotOf(session: CloudSession, resources: readonly Resource[]): CloudReader {
  // A convention searches each kind by a few of its fields, so an index is made only when it is needed.
  const indexes = new Map<string, Multimap<Resource>>();
  const indexFor = ({ kind, field }: Search): Multimap<Resource> => {
    let index = indexes.get(`${kind}/${field}`);
    if (index) return index;
    indexes.set(`${kind}/${field}`, (index = new Multimap()));
    for (const each of resources) if (each.kind === kind) index.add(searchValues(each, field), each);
    return index;
  };
  const find = (search: Search): Resource[] =>
    indexFor(search)
      .get(search.value)
      .filter((each) => matches(each, search));
  return {
    scope: session.scope,
    get: (kind, id) => Promise.resolve(find({ kind, field: 'id', value: id })[0]),
    search: (search) => Promise.resolve(find(search)),
    withBackends: (resource) => session.withBackends(resource),
    clockOffset: (kind) => session.clockOffset(kind),
  };
}
