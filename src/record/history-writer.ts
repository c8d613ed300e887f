import { isConflict, isRefusal, type KubeApi } from '../kube/api.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { GROUP } from '../support/names.js';
import { listPages, savePage } from './history-api.js';
import { withEntries, withinBounds, type Bounds, type Page } from './history-pages.js';
import { bounded, keyOf, merged, type HistoryEntry } from './history.js';

export interface HistoryWriterOptions {
  api: KubeApi;
  clock: Clock;
  /** Only the install knows its bounds. A command passes none, and drops nothing. */
  bounds?: Bounds;
  /** The entries wait in memory, and the write is tried again. */
  onFailure(why: string): void;
}

/** The pause doubles while there is work: a lone deletion shows at once, and a mass deletion costs a write a second. */
const PAUSE = { first: 50, whileBusy: 1000, whileFailing: 60_000 };
const TRIM_EVERY = 3_600_000;
const MOST_WAITING = 10_000;
const MOST_CONFLICTS = 10;

/** Writes the history in the background, so that no deletion ever waits for it or fails by it. */
export class HistoryWriter {
  /** The entries that were given up because too many waited. */
  dropped = 0;
  private readonly waiting = new Map<string, HistoryEntry>();
  /** As last read or written. A write on stale pages conflicts. */
  private pages: Page[] | undefined;
  private isDue = false;
  private writing: Promise<void> | undefined;
  private readonly closing = new AbortController();

  constructor(private readonly options: HistoryWriterOptions) {}

  get unwritten(): number {
    return this.waiting.size;
  }

  /** Adding the same event again changes nothing, here or after a restart. */
  add(entry: HistoryEntry): void {
    const key = keyOf(entry);
    if (this.waiting.size >= MOST_WAITING && !this.waiting.has(key)) this.dropped += 1;
    else this.waiting.set(key, merged(this.waiting.get(key), bounded(entry)));
    this.wake();
  }

  /** Entries grow old while nothing is written, and commands add theirs without regard to the bounds. */
  async trimPeriodically(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      this.pages = undefined;
      this.wake();
      await this.options.clock.sleep(TRIM_EVERY, signal);
    }
  }

  /** Makes a last try at what is unwritten. */
  async close(): Promise<void> {
    this.closing.abort();
    await this.writing;
  }

  private wake(): void {
    this.isDue = true;
    this.writing ??= this.writeWhileDue();
  }

  private async writeWhileDue(): Promise<void> {
    const { signal } = this.closing;
    // The caller may have more entries, and one write can hold them all.
    await Promise.resolve();
    for (let pause = PAUSE.first; this.isDue;) {
      const isLastTry = signal.aborted;
      this.isDue = false;
      try {
        await this.write();
        pause = Math.min(pause * 2, PAUSE.whileBusy);
      } catch (error) {
        this.options.onFailure(
          isRefusal(error, 404)
            ? `the CRD historypages.${GROUP} is not installed; the Helm chart holds it`
            : messageOf(error),
        );
        this.isDue = !isLastTry && this.waiting.size > 0;
        pause = Math.min(pause * 2, PAUSE.whileFailing);
      }
      await this.options.clock.sleep(pause, signal);
    }
    this.writing = undefined;
  }

  private async write(): Promise<void> {
    for (let conflicts = 0; ; conflicts++) {
      const cached = this.pages;
      // A write that fails may have been stored all the same, so the next one reads first.
      this.pages = undefined;
      try {
        this.pages = await this.writeOnto(cached ?? (await listPages(this.options.api)));
        return;
      } catch (error) {
        const isStale = isConflict(error) || (cached !== undefined && isRefusal(error, 404));
        if (!isStale || conflicts === MOST_CONFLICTS) throw error;
      }
    }
  }

  private async writeOnto(stored: readonly Page[]): Promise<Page[]> {
    const { api, clock, bounds } = this.options;
    const batch = new Map(this.waiting);
    const filled = withEntries(stored, batch);
    const pages: Page[] = [];
    for (const page of bounds ? withinBounds(filled, bounds, clock.now()) : filled) {
      const saved = stored.includes(page) ? page : await savePage(api, page);
      if (saved) pages.push(saved);
    }
    for (const [key, entry] of batch) if (this.waiting.get(key) === entry) this.waiting.delete(key);
    return pages;
  }
}
