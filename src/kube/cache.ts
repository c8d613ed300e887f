import { z } from 'zod';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { Multimap } from '../support/multimap.js';
import type { Logger } from '../telemetry/log.js';
import type { KubeApi } from './api.js';

/**
 * A quiet watch and a dead one look alike, so each watch asks the server to end it after a few seconds.
 * An orderly end proves that nothing was missed until then.
 */
const WATCH_SECONDS = { usual: 10, hurried: 1 };
const SILENCE_MARGIN = 3000;
const HURRY_FOR = 15_000;
const CURRENT_WITHIN = 2500;
const FRESH_WITHIN = 30_000;
/** A listing costs time in proportion to its size, so in a large cluster one serves the deletes of a few seconds. */
const LISTING_SERVES_PER_ITEM = 2;
/** For the same reason, a large cluster's watch gets longer to show that no listing is needed. */
const AWAIT_WATCH = { perItem: 0.25, longest: 1500, poll: 10 };
const RETRY = { first: 200, longest: 5000 };

/** A raw page is many times the size of what is kept of it, and sets the peak of memory. */
const PAGE_SIZE = 200;

const PageSchema = z.object({
  metadata: z.object({ resourceVersion: z.string(), continue: z.string().optional() }),
  items: z.array(z.unknown()),
});
const EventSchema = z.object({
  type: z.enum(['ADDED', 'MODIFIED', 'DELETED', 'BOOKMARK', 'ERROR']),
  object: z.looseObject({
    metadata: z.looseObject({ resourceVersion: z.string().default('') }),
    message: z.string().optional(),
  }),
});

const VersionSchema = z.object({
  metadata: z.object({ uid: z.string(), name: z.string(), resourceVersion: z.string() }),
});

/** Gives the cached item if it is of the same version, since a second copy of each would double the memory. */
export const cachedOrParsed = <Item extends Cached>(
  schema: z.ZodType<Item>,
  lookUp: (metadata: { uid: string; name: string }) => Item | undefined,
): z.ZodType<Item> =>
  z.unknown().transform((raw) => {
    const { metadata } = VersionSchema.parse(raw);
    const cached = lookUp(metadata);
    return cached?.resourceVersion === metadata.resourceVersion ? cached : schema.parse(raw);
  });

interface Comparison {
  startedAt: number;
  done: Promise<void>;
}

export interface Cached {
  uid: string;
  resourceVersion: string;
}

export interface Change<Item> {
  uid: string;
  before?: Item;
  after?: Item;
  /** The object as it was deleted. Absent if it was merely missing from a later listing. */
  final?: Item;
}

export interface CacheOptions<Item> {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  path: string;
  labelSelector?: string;
  schema: z.ZodType<Item>;
  indexKeys(item: Item): readonly string[];
  /** Not called for what `put` already brought in. */
  onChange(change: Change<Item>): void;
}

const selecting = (labelSelector: string | undefined): Record<string, string> =>
  labelSelector === undefined ? {} : { labelSelector };

/** Reads a whole collection, page by page, as of one moment. */
export async function listAll<Item>(
  api: KubeApi,
  path: string,
  schema: z.ZodType<Item>,
  labelSelector?: string,
): Promise<{ items: Item[]; resourceVersion: string }> {
  const items: Item[] = [];
  for (let next = ''; ;) {
    const page = PageSchema.parse(
      await api.list(path, { limit: `${PAGE_SIZE}`, continue: next, ...selecting(labelSelector) }),
    );
    items.push(...page.items.map((item) => schema.parse(item)));
    next = page.metadata.continue ?? '';
    if (next === '') return { items, resourceVersion: page.metadata.resourceVersion };
  }
}

const isNewer = (version: string, than: string): boolean => BigInt(version) > BigInt(than);

/** A collection kept in memory by list and watch, which knows how up to date it is. */
export class Cache<Item extends Cached> {
  private readonly items = new Map<string, Item>();
  private readonly index = new Multimap<Item>();
  /** When it last listed. What came and went before then, it has not seen. */
  listedAt = 0;
  private position = '0';
  private completeAsOf = -Infinity;
  private hurryUntil = -Infinity;
  private slowWatch: AbortController | undefined;
  /** Why the last listing or watch failed, until one works again. */
  failure: string | undefined;
  private comparison: Comparison | undefined;
  private readonly deletionsSeen = new Set<Set<string>>();

  constructor(private readonly options: CacheOptions<Item>) {}

  get(uid: string): Item | undefined {
    return this.items.get(uid);
  }

  find(key: string): readonly Item[] {
    return this.index.get(key);
  }

  all(): Item[] {
    return [...this.items.values()];
  }

  /** Takes in the reply to our own write, so that the next pass does not act on what came before it. */
  put(item: Item): void {
    if (isNewer(item.resourceVersion, this.position) && this.isNews(item)) this.store(item.uid, item);
  }

  /** Takes in our own delete. */
  forget(uid: string): void {
    this.store(uid, undefined);
  }

  isFresh(): boolean {
    return this.age() < FRESH_WITHIN;
  }

  /** The stricter test before a delete. Asking shortens the watches, so that it soon holds and keeps holding. */
  demandCurrent(): boolean {
    this.hurryUntil = this.options.clock.monotonic() + HURRY_FOR;
    this.slowWatch?.abort();
    return this.age() < CURRENT_WITHIN;
  }

  /**
   * Takes in whatever the watch has missed. A watch cache that has stalled still ends each watch on time,
   * so only a consistent read shows that it is behind.
   */
  async catchUp(longestReuse: number): Promise<void> {
    const now = this.options.clock.monotonic();
    const reuse = Math.min(this.items.size * LISTING_SERVES_PER_ITEM, longestReuse);
    if (!this.comparison || now - this.comparison.startedAt > reuse) {
      this.comparison = this.compareAfter(this.comparison);
    }
    const { comparison } = this;
    await comparison.done.catch((error: unknown) => {
      if (this.comparison === comparison) this.comparison = undefined;
      throw error;
    });
  }

  /** One listing at a time: those that overlap slow each other, until each is too old to share. All who wait share the next. */
  private compareAfter(earlier: Comparison | undefined): Comparison {
    const comparison: Comparison = {
      startedAt: Infinity,
      done: Promise.allSettled([earlier?.done]).then(async () => {
        comparison.startedAt = this.options.clock.monotonic();
        if (!(await this.reachesLatest())) await this.compareWithListing();
      }),
    };
    return comparison;
  }

  /** A watch brings changes in order. Once it has passed the version of a consistent read, it has missed nothing before that. */
  private async reachesLatest(): Promise<boolean> {
    const { api, clock, path } = this.options;
    if (this.items.size <= PAGE_SIZE) return false;
    const before = this.position;
    const latest = PageSchema.parse(await api.list(path, { limit: '1' })).metadata.resourceVersion;
    // After a restore of etcd, versions have gone backwards and prove nothing.
    if (isNewer(before, latest)) return false;
    const deadline = clock.monotonic() + Math.min(this.items.size * AWAIT_WATCH.perItem, AWAIT_WATCH.longest);
    while (isNewer(latest, this.position) && clock.monotonic() < deadline)
      await clock.sleep(AWAIT_WATCH.poll);
    return !isNewer(latest, this.position);
  }

  /** What the listing lacks stays until its deletion arrives, since that brings its last state. */
  private async compareWithListing(): Promise<void> {
    const { api, path, schema, labelSelector } = this.options;
    const deletedMeanwhile = new Set<string>();
    this.deletionsSeen.add(deletedMeanwhile);
    const reading = cachedOrParsed(schema, ({ uid }) => this.items.get(uid));
    try {
      const { items } = await listAll(api, path, reading, labelSelector);
      for (const item of items)
        if (this.isNews(item) && !deletedMeanwhile.has(item.uid)) this.announce(item.uid, item);
    } finally {
      this.deletionsSeen.delete(deletedMeanwhile);
    }
  }

  async run(signal: AbortSignal): Promise<void> {
    const { clock, log, path } = this.options;
    let retry = RETRY.first;
    while (!signal.aborted) {
      try {
        await this.relist();
        do {
          await this.watchOnce(signal);
          retry = RETRY.first;
        } while (!(signal.aborted as boolean));
      } catch (error) {
        // Always list again: after a restore of etcd, a watch from the old position would wait for ever.
        this.failure = messageOf(error);
        log.warn({ path, error: this.failure }, 'watch failed; listing again');
        await clock.sleep(retry, signal);
        retry = Math.min(retry * 2, RETRY.longest);
      }
    }
  }

  private async relist(): Promise<void> {
    const { api, clock, path, schema, labelSelector } = this.options;
    const startedAt = clock.monotonic();
    const { items, resourceVersion } = await listAll(api, path, schema, labelSelector);
    const listed = new Set(items.map(({ uid }) => uid));
    for (const uid of this.items.keys()) if (!listed.has(uid)) this.announce(uid, undefined);
    for (const item of items) {
      if (this.items.get(item.uid)?.resourceVersion !== item.resourceVersion) this.announce(item.uid, item);
    }
    this.position = resourceVersion;
    this.completeAsOf = startedAt;
    this.failure = undefined;
    this.listedAt = clock.now();
  }

  /** Returns when the next watch can go on from `position`, and throws when it cannot. */
  private async watchOnce(signal: AbortSignal): Promise<void> {
    const { api, clock, log, path } = this.options;
    if (signal.aborted) return;
    const startedAt = clock.monotonic();
    const hurried = startedAt < this.hurryUntil;
    const seconds = hurried ? WATCH_SECONDS.hurried : WATCH_SECONDS.usual;
    const endsAt = startedAt + seconds * 1000;

    const watch = new AbortController();
    const stop = (): void => watch.abort();
    this.slowWatch = hurried ? undefined : watch;
    signal.addEventListener('abort', stop);
    const silence = setTimeout(
      () => {
        log.warn({ path }, 'watch went silent; watching again');
        stop();
      },
      seconds * 1000 + SILENCE_MARGIN,
    );

    try {
      const query = {
        resourceVersion: this.position,
        timeoutSeconds: `${seconds}`,
        allowWatchBookmarks: 'true',
        ...selecting(this.options.labelSelector),
      };
      for await (const event of api.watch(path, query, watch.signal)) {
        silence.refresh();
        this.apply(EventSchema.parse(event));
      }
      // An early end is the server shedding or shutting down, and proves nothing.
      if (clock.monotonic() >= endsAt - 50) this.completeAsOf = endsAt;
      else await clock.sleep(RETRY.first, signal);
    } catch (error) {
      if (!watch.signal.aborted) throw error;
    } finally {
      clearTimeout(silence);
      signal.removeEventListener('abort', stop);
    }
  }

  private apply({ type, object }: z.infer<typeof EventSchema>): void {
    if (type === 'ERROR') throw new Error(object.message ?? 'the API server ended the watch with an error');
    if (type !== 'BOOKMARK') {
      const item = this.options.schema.parse(object);
      if (type === 'DELETED') this.announce(item.uid, undefined, item);
      else if (this.isNews(item)) this.announce(item.uid, item);
    }
    this.position = object.metadata.resourceVersion;
  }

  private isNews(item: Item): boolean {
    return isNewer(item.resourceVersion, this.items.get(item.uid)?.resourceVersion ?? '0');
  }

  private announce(uid: string, after: Item | undefined, final?: Item): void {
    const before = this.items.get(uid);
    this.store(uid, after);
    this.options.onChange({ uid, before, after, final });
  }

  private store(uid: string, item: Item | undefined): void {
    const before = this.items.get(uid);
    if (before) this.index.remove(this.options.indexKeys(before), before);
    if (item) {
      this.items.set(uid, item);
      this.index.add(this.options.indexKeys(item), item);
    } else {
      this.items.delete(uid);
      for (const deleted of this.deletionsSeen) deleted.add(uid);
    }
  }

  private age(): number {
    return this.options.clock.monotonic() - this.completeAsOf;
  }
}
