/**
 * One read that serves everyone who asked before it began, so that nobody gets a result from before they asked.
 * A moment is a count that goes up.
 */
export class SharedRead<Result> {
  private latest: { moment: number; result: Promise<Result> } | undefined;
  private upcoming: Promise<Result> | undefined;

  constructor(
    private readonly now: () => number,
    private readonly read: (moment: number) => Promise<Result>,
  ) {}

  since(moment: number): Promise<Result> {
    if (this.latest && this.latest.moment >= moment) return this.latest.result;
    return (this.upcoming ??= Promise.allSettled([this.latest?.result]).then(() => {
      this.latest = { moment: this.now(), result: this.read(this.now()) };
      this.upcoming = undefined;
      return this.latest.result;
    }));
  }
}
