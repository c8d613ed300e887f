import { searchValues, type CloudReader, type Resource, type Search } from './cloud.js';

/** A search that leads on from what has been found. What a `last` one finds is not followed further. */
export type Link = Search & { last?: true };

/** A delete can rest on a walk as quick as this. After a slower one, all of its searches are made again at once. */
export const PROMPT_READ = 3000;

export const searchKey = ({ kind, field, value, withTag, isShallow }: Search): string =>
  `${kind}/${field}/${value}${withTag ? `\n${withTag}` : ''}${isShallow ? '\n' : ''}`;

export const identity = ({ kind, id }: Pick<Resource, 'kind' | 'id'>): string => `${kind}/${id}`;

export const matches = (resource: Resource, { kind, field, value, withTag }: Search): boolean =>
  resource.kind === kind &&
  searchValues(resource, field).includes(value) &&
  (withTag === undefined || searchValues(resource, 'tag').includes(withTag));

export interface Trail {
  /** Resources that were there before. An empty listing can be a filter gone wrong, so each is read by its ID. */
  known: readonly Pick<Resource, 'kind' | 'id'>[];
  /** Asked again with all that is to be followed, until it names nothing new. */
  linksFrom: (found: readonly Resource[]) => Link[];
  /** What an earlier walk asked. Asking it all at once makes the reads closer in time. */
  earlier?: readonly Link[];
}

/** Reads from one resource to the next. Throws if any read fails. */
export async function follow(
  reader: CloudReader,
  { known, linksFrom, earlier = [] }: Trail,
): Promise<{ found: Resource[]; asked: Link[] }> {
  const found = new Map<string, Resource>();
  const toFollow = new Map<string, Resource>();
  const asked = new Map<string, Link>();
  const expected = new Map(known.map((each) => [identity(each), each]));

  const read = async (link: Link): Promise<void> => {
    asked.set(searchKey(link), link);
    const { kind, field, value } = link;
    const results =
      field === 'id' && expected.has(identity({ kind, id: value }))
        ? [(await reader.get(kind, value)) ?? []].flat()
        : await reader.search(link);
    for (const result of results) {
      if (link.isShallow) {
        if (!found.has(identity(result))) found.set(identity(result), result);
        continue;
      }
      const resource = await reader.withBackends(result);
      for (const child of resource.children ?? []) expected.set(identity(child), child);
      found.set(identity(resource), resource);
      if (!link.last || toFollow.has(identity(resource))) toFollow.set(identity(resource), resource);
    }
  };

  for (let round = earlier; ;) {
    for (const result of await Promise.allSettled(round.map(read))) {
      if (result.status === 'rejected') throw result.reason;
    }
    const soFar = [...toFollow.values()];
    const byId = [...expected.values()].map(({ kind, id }): Link => ({ kind, field: 'id', value: id }));
    const wanted = new Map([...linksFrom(soFar), ...byId].map((link) => [searchKey(link), link]));
    const open = [...wanted.values()].filter(
      (link) => !asked.has(searchKey(link)) && !(isNarrow(link) && soFar.some((each) => matches(each, link))),
    );
    if (open.length === 0) return { found: [...found.values()], asked: [...asked.values()] };
    // The wide searches go first, since they usually answer the narrow ones.
    const wide = open.filter((link) => !isNarrow(link));
    round = wide.length > 0 ? wide : open;
  }
}

/** It is for one resource, and so is answered once that has been found in any way. */
const isNarrow = ({ field, last }: Link): boolean => !last && ['id', 'address', 'uses'].includes(field);
