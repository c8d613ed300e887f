import { z } from 'zod';
import { searchValues, type Resource, type Search } from '../cloud.js';
import { failed } from '../transport.js';
import type { Collection } from './collections.js';
import { fetchRows, FilterRefused, type Query } from './paging.js';
import { getRow, oddField, type Send } from './rest.js';
import { OwnedRow, projectOf, References } from './rows.js';

/** Nothing longer can be stored, and a URL that carries it may be refused. */
const LONGEST_VALUE = 255;

/** An older API refuses these, and is then asked for every row. */
const NEWER_FILTERS = ['tags', 'security_groups'];

const ValuesSchema = z.union([
  References,
  z.string().transform((text) => [text]),
  z.null().transform(() => ['']),
]);

/** Servers ignore case, trailing spaces and sometimes the whole filter, so every row is matched again here. */
export async function searchRows(
  send: Send,
  collection: Collection,
  { field, value }: Search,
  ownProject: string,
): Promise<Resource[]> {
  const operation = { failure: `${collection.service}: cannot search ${collection.kind}s by ${field}` };
  const filter = collection.filters[field];
  if (filter === undefined) throw failed(operation, 'they have no such field');
  if (value === '') throw failed(operation, 'the value is empty');
  if (Array.from(value).length > LONGEST_VALUE) return [];

  const project = field === 'id' || field === 'address' ? undefined : ownProject;
  const scope: Query = project === undefined ? [] : [[collection.projectFilter, project]];
  const rowKey = filter === 'loadbalancer_id' ? 'loadbalancers' : filter;
  const fetchMatches = (filters: Query): Promise<Resource[]> =>
    fetchRows(send, collection, [...scope, ...filters], (row) => {
      if (project !== undefined && !mayBelongTo(row, project)) return undefined;
      const parsed = collection.schema.safeParse(row);
      if (parsed.success) return searchValues(parsed.data, field).includes(value) ? parsed.data : undefined;
      if (!mayHave(row, rowKey, value)) return undefined;
      throw failed(operation, `a possible match has an unreadable ${oddField(parsed.error)}`);
    });

  // A comma would split the tag in two.
  if (field === 'tag' && value.includes(',')) return fetchMatches([]);
  try {
    return await fetchMatches([[filter, filter === 'fixed_ips' ? `ip_address=${value}` : value]]);
  } catch (error) {
    if (error instanceof FilterRefused && NEWER_FILTERS.includes(filter)) return fetchMatches([]);
    throw error;
  }
}

/** The groups with a rule whose remote group is this one. Only the rules can be filtered by that. */
export async function groupsNaming(
  send: Send,
  groups: Collection,
  id: string,
  project: string,
): Promise<Resource[]> {
  const rules = { ...groups, url: groups.url.replace(/s$/, '-rules'), key: 'security_group_rule' };
  const query = Object.entries({ project_id: project, remote_group_id: id });
  const ids = await fetchRows(send, rules, query, (row) => {
    if (!mayBelongTo(row, project) || !mayHave(row, 'remote_group_id', id)) return undefined;
    // An empty ID fails the read below.
    return z.object({ security_group_id: z.string() }).safeParse(row).data?.security_group_id ?? '';
  });
  const found = await Promise.all([...new Set(ids)].map((group) => getRow(send, groups, group)));
  return found.filter((group) => group !== undefined);
}

/** False only if the row plainly names another project. */
export function mayBelongTo(row: unknown, project: string): boolean {
  return ['', project].includes(projectOf(OwnedRow.safeParse(row).data ?? {}));
}

/** False only if the row plainly has something else under this key. */
function mayHave(row: unknown, key: string, value: string): boolean {
  const fields = z.record(z.string(), z.unknown()).safeParse(row).data;
  const values: string[] | undefined = ValuesSchema.safeParse(fields?.[key]).data;
  return values?.includes(value) ?? true;
}
