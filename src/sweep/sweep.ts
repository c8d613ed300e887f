import { countsAgainst, Unconfirmed, type Deletion } from '../clouds/cloud.js';
import { identity } from '../clouds/follow.js';
import { formatDuration } from '../support/duration.js';
import { messageOf } from '../support/errors.js';
import { oneLine } from '../support/text.js';
import { timestamp } from '../support/values.js';
import type { Audit } from '../record/audit.js';
import type { Logger } from '../telemetry/log.js';
import { CHANGED, hasUnlistedParts, notCoveredBy } from './coverage.js';
import { describe } from './describe.js';
import type { Examined } from './examine.js';
import { holdOn, type Limits } from './holds.js';
import { requirePlanFits } from './plan.js';
import type { Finding, Hold, Removal, Report } from './report.js';
import { findRunaways } from './runaway.js';
import { Scan, type Reexamined, type ScanOptions } from './scan.js';

export interface SweepOptions extends ScanOptions, Limits {
  /** A reviewed report. Only its orphans may be deleted. */
  plan?: Report;
  /** The last report, which says since when each orphan has been one. */
  previous?: Report;
  /** Narrows down which orphans are deleted. */
  mayDelete?: (orphan: Examined) => boolean;
  log: Logger;
  audit: Audit;
  signal?: AbortSignal;
}

interface Item {
  examined: Examined;
  finding: Finding;
}

const POLL = { first: 100, longest: 5000 };

/** One scan of the cloud and the cluster, and the deletions that it allows. */
export class Sweep {
  readonly report: Report;
  /** The orphans that nothing holds but the cap, in the order in which they are tried. */
  private readonly candidates: Item[];
  private readonly earlierOrphans: Map<string, Finding>;
  private readonly notInPlan: Map<string, string>;
  private readonly firstOrphans: Set<string>;
  /** What the cloud has begun to delete. Only these count towards the cap. */
  private readonly accepted = new Set<Item>();

  static async scan(options: SweepOptions): Promise<Sweep> {
    const sweep = new Sweep(options, await Scan.run(options), options.clock.now());
    if (options.plan) requirePlanFits(options.plan, sweep.report);
    return sweep;
  }

  private constructor(
    private readonly options: SweepOptions,
    private readonly scan: Scan,
    private readonly lookedAt: number,
  ) {
    const { plan, previous, clusterId, goneNames, maxDeletes } = options;
    const { examined: all, problems, scope, quota } = scan;
    const earlier = (plan ?? previous)?.findings.filter(({ verdict }) => verdict === 'orphan') ?? [];
    this.earlierOrphans = new Map(earlier.map((finding) => [identity(finding), finding]));
    this.notInPlan = plan ? notCoveredBy(plan, all) : new Map<string, string>();

    const setting = { region: scope?.region ?? '', isComplete: problems.length === 0 };
    const items = all.map((examined) => {
      const [orphanSince, hold] = [this.orphanSince(examined), this.holdOn(examined, lookedAt)];
      return { examined, finding: describe(examined, { ...setting, orphanSince, hold }) };
    });
    // One whose last delete ended in an error goes last, so that it does not use up the cap on every run.
    const hasFailed = ({ examined }: Item): number => Number(examined.resource.failed !== undefined);
    this.candidates = items
      .filter(({ finding }) => finding.verdict === 'orphan' && !finding.hold)
      .filter(({ examined }) => options.mayDelete?.(examined) ?? true)
      .sort((a, b) => hasFailed(a) - hasFailed(b));
    this.firstOrphans = new Set(this.candidates.map(({ examined }) => identity(examined.resource)));
    for (const { finding } of this.candidates.slice(maxDeletes)) {
      finding.hold = { reason: 'OverCap', message: `one run deletes at most ${maxDeletes}` };
    }

    this.report = {
      formatVersion: 1,
      generatedAt: timestamp(lookedAt),
      ...(goneNames ? { clusterId: null, clusterNames: goneNames.toSorted() } : { clusterId }),
      scopes: scope ? [{ project: scope.project, region: scope.region }] : [],
      complete: setting.isComplete,
      problems: problems.map((problem) => oneLine(problem, 500)),
      findings: items.map(({ finding }) => finding),
      runaways: findRunaways(all, quota, lookedAt),
      quotas: quota ? [{ ...quota, limit: quota.limit ?? null }] : [],
    };
  }

  /** Deletes one orphan after another, and notes each outcome in the report. A failed read ends the run. */
  async deleteOrphans(): Promise<void> {
    const { log, signal, onProgress, maxDeletes } = this.options;
    const total = Math.min(this.candidates.length, maxDeletes);
    for (const item of this.candidates) {
      if (signal?.aborted || this.accepted.size >= maxDeletes) return;
      const { finding } = item;
      const { kind, id, address, owner } = finding;
      onProgress?.(`Deleting ${kind} ${address ?? id} (${this.accepted.size + 1} of ${total})`);
      finding.hold = null;
      try {
        const { outcome, message } = await this.remove(item);
        finding.deletion = { outcome, message: oneLine(message, 500) };
        const quota = this.report.quotas.find((each) => countsAgainst(each, item.examined.resource));
        if (outcome !== 'deleted')
          log.warn({ kind, id, address, owner, ...finding.deletion }, 'left an orphan');
        else if (quota) quota.used -= 1;
      } catch (error) {
        const problem = oneLine(messageOf(error), 500);
        finding.deletion = { outcome: 'failed', message: problem };
        this.report.complete = false;
        this.report.problems.push(problem);
        return;
      }
    }
  }

  private async remove(item: Item): Promise<Removal> {
    const { clock, audit, signal, deleteTimeout } = this.options;
    const { kind, id } = item.examined.resource;
    const deadline = clock.monotonic() + deleteTimeout;
    let stage: 'untouched' | 'begun' | 'requested' = 'untouched';
    let delay = '';

    for (let pause = POLL.first; ; pause = Math.min(pause * 1.5, POLL.longest)) {
      if (stage !== 'requested') {
        const again = await this.scan.reexamine(item.examined, this.firstOrphans);
        if (again.isGone) audit.confirmGone({ kind, id });
        const fresh = this.stillOrphan(item, again, stage === 'begun');
        if ('outcome' in fresh) return fresh;
        try {
          const { waitsFor } = fresh.part;
          const deletion: Deletion = waitsFor
            ? { outcome: 'later', why: waitsFor }
            : await audit.delete(again.session, fresh, again.isRecent);
          if (deletion.outcome === 'requested' || deletion.removed) this.accepted.add(item);
          stage = deletion.outcome === 'later' ? 'begun' : 'requested';
          delay = deletion.outcome === 'later' ? deletion.why : 'the cloud accepted the request';
        } catch (error) {
          // The cloud may have acted, and then the deletion needs its audit line.
          const isGone =
            error instanceof Unconfirmed && !(await again.session.get(kind, id).catch(() => true));
          if (isGone) audit.confirmGone({ kind, id });
          return { outcome: 'failed', message: messageOf(error) };
        }
      }
      if (stage === 'requested') {
        const left = await (await this.scan.connect()).get(kind, id);
        if (!left) {
          const message = audit.confirmGone({ kind, id }) ? 'it is gone' : 'it was already gone';
          return { outcome: 'deleted', message };
        }
        if (left.failed) delay = `the cloud accepted the request, and it is now ${left.failed}`;
      }
      if (signal?.aborted) return { outcome: 'failed', message: `the sweep was stopped; ${delay}` };
      if (clock.monotonic() >= deadline) {
        return {
          outcome: 'failed',
          message: `it is still there after ${formatDuration(deleteTimeout)}; ${delay}`,
        };
      }
      await clock.sleep(pause, signal);
    }
  }

  /** Returns the orphan as it is now, or why it is none. */
  private stillOrphan(
    { examined: first, finding }: Item,
    again: Reexamined,
    isBegun: boolean,
  ): Examined | Removal {
    const { examined: fresh } = again;
    const spared = (message: string): Removal => ({ outcome: 'spared', message });
    if (again.isGone) return { outcome: 'deleted', message: 'it was already gone' };
    if (!fresh) return spared("it no longer bears a controller's marks");
    if (fresh.verdict !== 'owned') return spared(`it is now ${fresh.verdict}: ${fresh.message}`);
    const { parent } = fresh.resource;
    if (parent !== undefined && parent !== first.resource.parent)
      return spared(`it is now attached to ${parent}`);
    const [user] = fresh.part.neededBy ?? [];
    if (user) return spared(`${user.kind} ${user.name} is still there, and needs it`);
    // A plan answers the doubts that its reader was shown, and none that has come up since.
    const hasNewDoubt = fresh.evidence.maybeUsedBy?.some(
      (label) => !first.evidence.maybeUsedBy?.includes(label),
    );
    if (this.options.plan && (hasUnlistedParts(fresh, finding) || hasNewDoubt)) return spared(CHANGED);
    // The first steps of a delete are changes too, and must not make it young again.
    // Nor must the deletion of the only part that had a date.
    const keepsAge = isBegun || (fresh.unit.asOrphan?.isUndated ?? false);
    const hold = this.holdOn(
      keepsAge ? { ...fresh, changedAt: first.changedAt } : fresh,
      this.options.clock.now(),
    );
    return hold ? spared(hold.message) : fresh;
  }

  /** The plan is compared with the first scan, since this run's own deletions change what is bound to them. */
  private holdOn(examined: Examined, now: number): Hold | undefined {
    const { resource, changedAt } = examined;
    const offset = this.scan.clockOffset(resource.kind);
    return holdOn(examined, {
      ...this.options,
      hasPlan: this.options.plan !== undefined,
      notInPlan: this.notInPlan.get(identity(resource)),
      age: changedAt === undefined || offset === undefined ? undefined : now + offset - changedAt,
      idleTime: now - this.orphanSince(examined),
    });
  }

  private orphanSince({ resource }: Examined): number {
    const since = this.earlierOrphans.get(identity(resource))?.orphanSince;
    return since ? Date.parse(since) : this.lookedAt;
  }
}
