const SECOND = 1000;
/** A `Date` header has whole seconds, so anything smaller would come and go. */
const SMALLEST_OFFSET = 2 * SECOND;

/** How far a server's clock is ahead of ours, from the `Date` headers of its replies. */
export class RemoteClock {
  private bounds: { least: number; most: number } | undefined;

  /** The header was written between `start` and `end`, by our clock. A slow reply only gives wider bounds. */
  observe(date: unknown, start: number, end: number): void {
    const told = typeof date === 'string' ? Date.parse(date) : NaN;
    if (Number.isNaN(told)) return;
    const own = { least: told - end, most: told + SECOND - start };
    const least = Math.max(own.least, this.bounds?.least ?? -Infinity);
    const most = Math.min(own.most, this.bounds?.most ?? Infinity);
    // Bounds that do not overlap mean that one of the clocks has jumped or drifted.
    this.bounds = least <= most ? { least, most } : own;
  }

  /** The smallest offset that the replies prove, in whole seconds. Undefined before the first. */
  get offset(): number | undefined {
    if (this.bounds === undefined) return undefined;
    const { least, most } = this.bounds;
    if (least >= SMALLEST_OFFSET) return Math.ceil(least / SECOND) * SECOND;
    return most <= -SMALLEST_OFFSET ? Math.floor(most / SECOND) * SECOND : 0;
  }
}
