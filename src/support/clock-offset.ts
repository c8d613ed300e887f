/** A slower reply says too little about when its `Date` was written. */
const SLOWEST_REPLY = 2000;
/** Whole seconds and a reply's travel time can account for less than this. */
const SMALLEST_OFFSET = 2000;
const SAMPLES = 5;

/** How far a server's clock is ahead of ours, by the `Date` headers of its latest quick replies. */
export class ClockOffset {
  private samples: number[] = [];

  /** `sentAt` and `receivedAt` are our own times for the request and for the reply's headers. */
  observe(date: string | undefined, sentAt: number, receivedAt: number): void {
    const stated = Date.parse(date ?? '');
    const took = receivedAt - sentAt;
    if (Number.isNaN(stated) || took < 0 || took > SLOWEST_REPLY) return;
    // The header is rounded down to a second, and was written at some moment of the round trip.
    this.samples = [...this.samples, stated + 500 - (sentAt + took / 2)].slice(-SAMPLES);
  }

  /** The median, so that one odd reply moves nothing. Undefined until a quick reply has stated a time. */
  estimate(): number | undefined {
    const median = this.samples.toSorted((a, b) => a - b)[Math.floor(this.samples.length / 2)];
    if (median === undefined) return undefined;
    return Math.abs(median) < SMALLEST_OFFSET ? 0 : Math.round(median);
  }
}
