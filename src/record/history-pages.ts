/** How entries are laid out on HistoryPages. Pure. */
import { sameJson } from '../support/values.js';
import { keyOf, merged, oldestFirst, type HistoryEntry } from './history.js';

export interface Page {
  name: string;
  /** Empty until it is stored. */
  resourceVersion: string;
  entries: readonly HistoryEntry[];
  /** Why some or all of it cannot be read. Such a page is never written, which would lose that part. */
  unreadable?: string;
}

export interface Bounds {
  maxAge: number;
  maxEntries: number;
}

/** About a hundred entries: cheap to write again, and far below etcd's limit however the text is escaped. */
const FULL_AT = 64 * 1024;

const sizeOf = (entry: HistoryEntry): number => Buffer.byteLength(JSON.stringify(entry));
const numberOf = ({ name }: Page): number => Number(/^page-(\d{8})$/.exec(name)?.[1] ?? 0);

/**
 * The pages with these entries on them. A page that has not changed is the same object.
 * New entries go on the last page, or on the next by number, so of two writers one conflicts and reads again.
 */
export function withEntries(pages: readonly Page[], incoming: ReadonlyMap<string, HistoryEntry>): Page[] {
  const unplaced = new Map(incoming);
  const result = pages
    .toSorted((a, b) => numberOf(a) - numberOf(b))
    .map((page) =>
      rewritten(
        page,
        page.entries.map((stored) => {
          const later = unplaced.get(keyOf(stored));
          unplaced.delete(keyOf(stored));
          return later && !sameJson(stored, merged(stored, later)) ? merged(stored, later) : stored;
        }),
      ),
    );

  let size = result.at(-1)?.entries.reduce((sum, entry) => sum + sizeOf(entry), 0) ?? 0;
  for (const entry of unplaced.values()) {
    const last = result.at(-1);
    if (last && last.unreadable === undefined && size < FULL_AT) {
      result[result.length - 1] = { ...last, entries: [...last.entries, entry] };
      size += sizeOf(entry);
    } else {
      const name = `page-${String(last ? numberOf(last) + 1 : 1).padStart(8, '0')}`;
      result.push({ name, resourceVersion: '', entries: [entry] });
      size = sizeOf(entry);
    }
  }
  return result;
}

/** The same pages without what is too old or too many. Some may be left empty. */
export function withinBounds(pages: readonly Page[], { maxAge, maxEntries }: Bounds, now: number): Page[] {
  const staying = new Set(
    pages
      .flatMap(({ entries, unreadable }) => (unreadable === undefined ? entries : []))
      .filter(({ at }) => now - Date.parse(at) <= maxAge)
      .sort(oldestFirst)
      .slice(-maxEntries),
  );
  return pages.map((page) =>
    rewritten(
      page,
      page.entries.filter((entry) => staying.has(entry)),
    ),
  );
}

function rewritten(page: Page, entries: readonly HistoryEntry[]): Page {
  const isSame =
    entries.length === page.entries.length && entries.every((entry, index) => entry === page.entries[index]);
  return isSame || page.unreadable !== undefined ? page : { ...page, entries };
}
