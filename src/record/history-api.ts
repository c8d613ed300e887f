import { z } from 'zod';
import { isRefusal, type KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { cannot } from '../kube/connect.js';
import { GROUP } from '../support/names.js';
import type { Page } from './history-pages.js';
import {
  HistoryEntrySchema,
  matches,
  oldestFirst,
  type HistoryEntry,
  type HistoryFilter,
} from './history.js';

const API_VERSION = `${GROUP}/v1alpha1`;
export const HISTORY_PAGES = `/apis/${API_VERSION}/historypages`;

const FORMAT_VERSION = 1;

const StoredSchema = z.object({
  metadata: z.object({ name: z.string(), resourceVersion: z.string() }),
  formatVersion: z.unknown().optional(),
  entries: z.array(z.unknown()).default([]),
});

const PageSchema = StoredSchema.transform(({ metadata, formatVersion, entries: stored }): Page => {
  if (formatVersion !== FORMAT_VERSION)
    return { ...metadata, entries: [], unreadable: 'another version of Mooring wrote it' };
  const entries = stored.flatMap((entry) => HistoryEntrySchema.safeParse(entry).data ?? []);
  const damaged = stored.length - entries.length;
  return { ...metadata, entries, ...(damaged > 0 && { unreadable: `damage to ${damaged} of its entries` }) };
});

export const listPages = async (api: KubeApi): Promise<Page[]> =>
  (await listAll(api, HISTORY_PAGES, PageSchema)).items;

/** Creates, replaces or, if it is empty, deletes the page. Conflicts if anyone else has written it meanwhile. */
export async function savePage(api: KubeApi, page: Page): Promise<Page | undefined> {
  const { name, resourceVersion, entries } = page;
  if (entries.length === 0) {
    if (resourceVersion !== '') await api.delete(`${HISTORY_PAGES}/${name}`, resourceVersion);
    return undefined;
  }
  const body = { apiVersion: API_VERSION, kind: 'HistoryPage', formatVersion: FORMAT_VERSION, entries };
  const reply =
    resourceVersion === ''
      ? await api.create(HISTORY_PAGES, { ...body, metadata: { name } })
      : await api.replace(`${HISTORY_PAGES}/${name}`, { ...body, metadata: { name, resourceVersion } });
  return { ...page, ...StoredSchema.parse(reply).metadata };
}

export interface History {
  /** Oldest first. */
  entries: HistoryEntry[];
  /** One line for each page that could not be read whole, and so may hide a match. */
  problems: string[];
}

export async function readHistory(
  api: KubeApi,
  filter: HistoryFilter = {},
): Promise<History | 'not installed' | 'forbidden'> {
  try {
    const pages = await listPages(api);
    return {
      entries: pages
        .flatMap(({ entries }) => entries.filter((entry) => matches(entry, filter)))
        .sort(oldestFirst),
      problems: pages.flatMap(({ name, unreadable }) =>
        unreadable === undefined ? [] : `cannot read all of HistoryPage ${name}: ${unreadable}`,
      ),
    };
  } catch (error) {
    if (isRefusal(error, 404)) return 'not installed';
    if (isRefusal(error, 403)) return 'forbidden';
    throw cannot('list HistoryPages', error);
  }
}
