import type { NeutronResource } from '../../resources.js';
import { hasOverlongText, route, type AuthenticatedRequest, type Route } from '../http.js';
import type { SimulatorOptions } from '../options.js';
import { fold, type Table } from '../table.js';
import { internalError, neutronError, noSuchPath } from './errors.js';
import { lookUp, revise } from './network.js';

export function tagRoutes<Row extends NeutronResource>(
  path: string,
  table: Table<Row>,
  options: SimulatorOptions,
): Route[] {
  const notFound = (id: unknown) =>
    neutronError(
      404,
      'TagResourceNotFound',
      `Resource ${path.replaceAll('-', '_')} ${id} could not be found.`,
    );

  function find(request: AuthenticatedRequest, id: string): Row {
    if (!options.neutronTags) throw noSuchPath();
    const tripsOnMissing = request.method !== 'GET' && options.vanishedTagStatus === 500;
    const row = lookUp(table, request.caller, id, tripsOnMissing ? internalError : notFound);
    const condition = request.method === 'GET' ? undefined : request.headers['if-match'];
    if (condition?.includes('revision_number=')) throw internalError();
    return row;
  }

  function store(row: Row, tags: unknown): void {
    if (!Array.isArray(tags) || hasOverlongText({ tags }) || new Set(tags).size < tags.length) {
      throw neutronError(
        400,
        'InvalidInput',
        'Invalid input for operation: tags are too long or not unique.',
      );
    }
    if (new Set(tags.map(fold)).size < tags.length) {
      throw neutronError(409, 'NeutronDbObjectDuplicateEntry', 'Failed to create a duplicate Tag.');
    }
    revise(options, table, row, { tags });
  }

  return [
    route('GET', `/${path}/*/tags`, (request, id) => ({
      status: 200,
      json: { tags: find(request, id).tags },
    })),
    route('PUT', `/${path}/*/tags/?`, (request, id) => {
      const row = find(request, id);
      store(row, request.body.tags);
      return { status: 200, json: { tags: row.tags } };
    }),
    route('PUT', `/${path}/*/tags/*`, (request, id, segment) => {
      const row = find(request, id);
      const tag = tagFromPath(segment);
      if (!row.tags.map(fold).includes(fold(tag))) store(row, [...row.tags, tag]);
      return { status: 201, json: null };
    }),
    // The trailing slash matters: deleting a tag with an empty name deletes them all.
    route('DELETE', `/${path}/*/tags/?`, (request, id) => {
      store(find(request, id), []);
      return { status: 204 };
    }),
    route('DELETE', `/${path}/*/tags/*`, (request, id, segment) => {
      const row = find(request, id);
      const tag = tagFromPath(segment);
      const remaining = row.tags.filter((each) => fold(each) !== fold(tag));
      if (remaining.length === row.tags.length) {
        throw neutronError(404, 'TagNotFound', `Tag ${tag} could not be found.`);
      }
      store(row, remaining);
      return { status: 204 };
    }),
  ];
}

/** Neutron decodes the path as Latin-1 before it routes, and takes `.json` for a format suffix. */
function tagFromPath(segment: string): string {
  const tag = segment.replace(/%([0-9a-f]{2})/gi, (_, hex: string) => String.fromCharCode(parseInt(hex, 16)));
  if (tag.includes('/')) throw noSuchPath();
  return tag.replace(/\.json$/, '');
}
