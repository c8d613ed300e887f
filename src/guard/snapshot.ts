import { searchValues, type CloudReader, type CloudSession, type Resource } from '../clouds/cloud.js';
import { matches, searchKey } from '../clouds/follow.js';
import { Multimap } from '../support/multimap.js';

const FIELDS = ['id', 'name', 'description', 'address', 'parent', 'tag', 'uses'] as const;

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
  const index = new Multimap<Resource>();
  for (const resource of resources) {
    const keys = FIELDS.flatMap((field) =>
      searchValues(resource, field).map((value) => searchKey({ kind: resource.kind, field, value })),
    );
    index.add(keys, resource);
  }
  return {
    scope: session.scope,
    get: (kind, id) => Promise.resolve(index.get(searchKey({ kind, field: 'id', value: id }))[0]),
    search: ({ kind, field, value, withTag }) =>
      Promise.resolve(
        index
          .get(searchKey({ kind, field, value }))
          .filter((each) => matches(each, { kind, field, value, withTag })),
      ),
    withBackends: (resource) => session.withBackends(resource),
    clockOffset: (kind) => session.clockOffset(kind),
  };
}
