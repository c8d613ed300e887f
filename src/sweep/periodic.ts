import { untilNextBeat } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import type { Logger } from '../telemetry/log.js';
import { remainingOrphans, type Report } from './report.js';
import { Sweep, type SweepOptions } from './sweep.js';

export interface Schedule extends Omit<SweepOptions, 'plan' | 'previous' | 'signal' | 'omitsInUse'> {
  /** The monotonic time from which the intervals are counted. */
  startedAt: number;
  interval: number;
  deletes: boolean;
  /** People wait for the guard, and a sweep would take its share of the cloud's rate limit. */
  isGuardBehind: () => boolean;
  onReport?: (report: Report) => void;
}

/** A guard that never catches up must not hide a runaway allocation for ever. */
const MOST_SKIPPED = 3;

/** Runs for one leader's term. It begins with a wait: a new leader's guard needs the cloud first. */
export async function sweepPeriodically(schedule: Schedule, signal: AbortSignal): Promise<void> {
  const { log, deletes, onReport } = schedule;
  let previous: Report | undefined;
  for (;;) {
    const { skipped } = await awaitTurn(schedule, signal);
    if (signal.aborted) return;
    // A pooled port may have been used and freed in the gap, so its idle time starts again.
    if (skipped > 0) previous = undefined;
    try {
      const sweep = await Sweep.scan({ ...schedule, previous, signal, omitsInUse: true });
      if (deletes) await sweep.deleteOrphans();
      logReport(log, sweep.report);
      onReport?.(sweep.report);
      previous = sweep.report;
    } catch (error) {
      log.error({ error: messageOf(error) }, 'the sweep failed');
      previous = undefined;
    }
  }
}

export async function awaitTurn(
  {
    clock,
    log,
    startedAt,
    interval,
    isGuardBehind,
  }: Pick<Schedule, 'clock' | 'log' | 'startedAt' | 'interval' | 'isGuardBehind'>,
  signal: AbortSignal,
): Promise<{ skipped: number }> {
  for (let skipped = 0; ; skipped++) {
    await clock.sleep(untilNextBeat(clock, startedAt, interval), signal);
    if (signal.aborted || skipped === MOST_SKIPPED || !isGuardBehind()) return { skipped };
    log.info('skipped a sweep, because the guard is behind');
  }
}

function logReport(log: Logger, report: Report): void {
  const { complete, problems, findings, runaways, quotas, generatedAt } = report;
  const orphans = remainingOrphans(report);
  for (const { kind, id, address, owner, message, hold, orphanSince } of orphans) {
    if (orphanSince === generatedAt)
      log.warn({ kind, id, address, owner, why: message, hold }, 'found an orphan');
  }
  for (const runaway of runaways) log.error(runaway, 'runaway allocation');
  const deleted = findings.filter(({ deletion }) => deletion?.outcome === 'deleted').length;
  if (complete) log.info({ orphans: orphans.length, deleted, quotas }, 'swept');
  else log.warn({ problems, deleted }, 'the sweep could not read everything');
}
