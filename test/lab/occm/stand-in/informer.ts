import { setTimeout as delay } from 'node:timers/promises';
import type { KubeClient, KubeObject } from '../../kube/client.js';
import { keyOf } from './service.js';

const RECONNECT_MS = 200;

/** `old` is absent for a new object, and `current` for one that has gone. */
type OnChange<T> = (old: T | undefined, current: T | undefined) => void;

/** A cache of one collection. It lags behind the controller's own writes. */
export class Informer<T extends KubeObject> {
  readonly items = new Map<string, T>();
  private onChange?: OnChange<T>;

  constructor(
    private readonly api: KubeClient,
    private readonly path: string,
    private readonly signal: AbortSignal,
  ) {}

  /** Resolves after the first listing. */
  async start(onChange: OnChange<T>): Promise<void> {
    this.onChange = onChange;
    void this.follow(await this.list());
  }

  /** Returns the version to watch from. */
  private async list(): Promise<string> {
    const list = await this.api.get<{ items: T[]; metadata: { resourceVersion: string } }>(this.path);
    const present = new Set(list.items.map(keyOf));
    for (const key of this.items.keys()) if (!present.has(key)) this.store(key, undefined);
    for (const item of list.items) this.store(keyOf(item), item);
    return list.metadata.resourceVersion;
  }

  private async follow(firstVersion: string): Promise<void> {
    for (let known: string | undefined = firstVersion; !this.signal.aborted; known = undefined) {
      try {
        const version = known ?? (await this.list());
        this.signal.throwIfAborted();
        const watch = await this.api.watch<T>(
          `${this.path}?resourceVersion=${version}`,
          ({ type, object }) => {
            if (type !== 'ERROR') this.store(keyOf(object), type === 'DELETED' ? undefined : object);
          },
        );
        await watch.ended;
      } catch {
        await delay(RECONNECT_MS);
      }
    }
  }

  private store(key: string, current: T | undefined): void {
    const old = this.items.get(key);
    if (current) this.items.set(key, current);
    else this.items.delete(key);
    this.onChange?.(old, current);
  }
}
