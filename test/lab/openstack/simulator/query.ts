import { pick, type Fields } from './http.js';
import { fold, foldedValues, type Table } from './table.js';

/** Filtering and paging, as far as Neutron and Octavia agree on them. */

export const TAG_FILTERS = ['tags', 'tags-any', 'not-tags', 'not-tags-any'];
const CONTROL_KEYS = ['limit', 'marker', 'page_reverse', 'fields', 'sort_key', 'sort_dir'];

/** For each key, the values that it was given. */
export type Filters = Map<string, string[]>;

export function parseFilters(query: URLSearchParams): Filters {
  const keys = [...query.keys()].filter((key) => !CONTROL_KEYS.includes(key));
  const valuesOf = (key: string) =>
    query.getAll(key).flatMap((value) => (TAG_FILTERS.includes(key) ? value.split(',') : value));
  return new Map(keys.map((key) => [key, valuesOf(key).map(fold)]));
}

export function select<Row extends { id: string }>(table: Table<Row>, filters: Filters): Row[] {
  const conditions = [...filters];
  const size = ([key, values]: [string, string[]]) => values.reduce((sum, v) => sum + table.count(key, v), 0);
  const [narrowest] = conditions.filter(([key]) => table.isIndexed(key)).sort((a, b) => size(a) - size(b));
  const candidates = narrowest
    ? [...new Set(narrowest[1].flatMap((value) => table.where(narrowest[0], value)))]
    : table.all();
  return candidates.filter((row) => conditions.every(([key, values]) => satisfies(row, key, values)));
}

function satisfies(row: object, key: string, wanted: string[]): boolean {
  const actual = foldedValues(row, TAG_FILTERS.includes(key) ? 'tags' : key);
  const has = (value: string) => actual.includes(value);
  if (key === 'tags' || key === 'fixed_ips') return wanted.every(has);
  if (key === 'not-tags') return !wanted.every(has);
  if (key === 'not-tags-any') return !wanted.some(has);
  return wanted.some(has);
}

/**
 * Both services apply the limit to rows joined with their matching tags. Under `tags-any` a row with two
 * such tags takes two places, so the page comes out short and gets no next link although more rows follow.
 */
export function firstPage<Row extends object>(rows: Row[], limit: number, filters: Filters): Row[] {
  const anyOf = filters.get('tags-any');
  if (!anyOf) return rows.slice(0, limit);
  let placesTaken = 0;
  return rows.filter((row) => {
    const fits = placesTaken < limit;
    placesTaken += foldedValues(row, 'tags').filter((tag) => anyOf.includes(tag)).length;
    return fits;
  });
}

/** `fields=a,b` names one field that does not exist, and so gives empty objects. */
export function project(row: object, query: URLSearchParams): Fields | object {
  return query.has('fields') ? pick(row, query.getAll('fields')) : row;
}
