/** Empties a cluster's load balancers: show, freeze, record, delete, confirm. Each step is safe to repeat. */
import { identity } from '../clouds/follow.js';
import { serviceConventions } from '../conventions/convention.js';
import type { Guard } from '../guard/guard.js';
import { isRefusal, isTransient, KubeError } from '../kube/api.js';
import { changeMetadata, deleteService } from '../kube/service-api.js';
import { fullName, type Service } from '../kube/service.js';
import { isInert } from '../record/record.js';
import { messageOf, SetupError } from '../support/errors.js';
import { counted, listed } from '../support/text.js';
import { freeze } from './freeze.js';
import type { Item, Report } from './report.js';
import { releaseShared, type SharedOptions } from './shared.js';
import {
  earlyReleases,
  exceeds,
  isAtRest,
  isFinished,
  preparations,
  releases,
  toDelete,
  unrecorded,
  type ServiceChange,
} from './steps.js';
import { saveIdentity } from './store.js';
import { survey, type Survey } from './survey.js';
import { planReport, resultReport, type TallyOptions } from './tally.js';
import type { Term } from './term.js';

export interface DrainOptions extends TallyOptions, SharedOptions {
  /** An install's webhook lets its finalizer go only with a reason. */
  hasWebhook: boolean;
  term: Term;
  /** Shows the plan, and returns only if the person agrees to it. */
  approve: (plan: Report) => Promise<void>;
  onStep: (line: string) => void;
}

const PAUSE = { shortest: 100, longest: 10_000 };
const longer = (pause: number): number => Math.min(pause * 2, PAUSE.longest);

export class Drain {
  /** Every Service and every resource that any approved plan has listed. */
  private readonly services = new Map<string, Service>();
  private readonly items = new Map<string, Item>();

  constructor(private readonly options: DrainOptions) {}

  /** Gives the plan, and writes nothing, if there is any problem with it. */
  async run(): Promise<Report> {
    const { api, clock, term, deadline, onProgress, onStep } = this.options;
    const first = await survey(this.options);
    if (first.problems.length > 0) return planReport(first, this.options);
    await this.approve(first);

    onProgress('Refusing new LoadBalancer Services');
    const whyNotFrozen = await deadline.retry(() => freeze(api, clock, serviceConventions(this.options)));
    onStep(
      whyNotFrozen ? `Going on with no freeze: ${whyNotFrozen}.` : 'New LoadBalancer Services are refused.',
    );
    const confirmed = first.identity;
    if (confirmed) await deadline.retry(() => saveIdentity(api, confirmed));

    return term.run(async (guard) => {
      await this.deleteServices(first);
      await releaseShared([...this.items.values()], this.options);
      const last = await this.finish(guard);
      const planned = { services: [...this.services.values()], items: [...this.items.values()] };
      return resultReport({ planned, last, whyNotFrozen }, this.options);
    });
  }

  private async approve(plan: Survey): Promise<void> {
    await this.options.deadline.pausedFor(this.options.approve(planReport(plan, this.options)));
    this.remember(plan);
  }

  private remember({ services, items }: Survey): void {
    for (const service of services)
      if (!this.services.has(service.uid)) this.services.set(service.uid, service);
    for (const item of items) {
      const earlier = this.items.get(identity(item.resource));
      // The first reason to stay is the real one. A later one may be the drain's own annotation.
      if (earlier?.outcome !== 'stays' || item.outcome !== 'stays')
        this.items.set(identity(item.resource), item);
    }
  }

  private async look(): Promise<Survey> {
    await this.options.term.pause(0);
    return this.options.deadline.retry(() => survey(this.options));
  }

  /** Starts again from a new look whenever a Service has changed, so that each goes as it was judged. */
  private async deleteServices(first: Survey): Promise<void> {
    const { term, deadline, onProgress, onStep } = this.options;
    let approved = first;
    for (let pause = PAUSE.shortest; ; pause = longer(pause)) {
      const plan = await this.look();
      const waiting = listed(unrecorded(plan).map(({ record }) => fullName(record.spec.service)));
      let obstacle = plan.problems[0] ?? (waiting ? `not yet recorded: ${waiting}` : undefined);
      if (obstacle === undefined && exceeds(plan, approved)) {
        onStep('The cluster has changed since the plan was shown.');
        await this.approve(plan);
        approved = plan;
        continue;
      }
      obstacle ??= await this.write(() => this.carryOut(plan));
      if (obstacle === undefined) break;
      deadline.giveUpIfLate(obstacle);
      onProgress(`Waiting to delete the Services: ${obstacle}`);
      await term.pause(pause);
    }
    const { length } = toDelete(approved);
    if (length > 0) onStep(`Recorded and deleted ${counted(length, 'Service')}.`);
  }

  private async carryOut(plan: Survey): Promise<void> {
    const { api, term, onProgress } = this.options;
    this.remember(plan);
    onProgress('Deleting the Services');
    // Any Service on a load balancer can be the last, with which its address goes. So all are prepared first.
    const prepared = await this.change(preparations(plan));
    for (const service of toDelete(plan)) {
      await term.pause(0);
      await deleteService(api, prepared.get(service.uid) ?? service);
    }
  }

  /** Gives what stopped the writes, if another look may get past it. */
  private async write(writes: () => Promise<unknown>): Promise<string | undefined> {
    try {
      await writes();
      return undefined;
    } catch (error) {
      if (isRefusal(error, 404, 409) || isTransient(error)) return messageOf(error);
      throw error instanceof KubeError
        ? new SetupError(`the API server refuses: ${messageOf(error)}`)
        : error;
    }
  }

  private async change(changes: readonly ServiceChange[]): Promise<Map<string, Service>> {
    const changed = new Map<string, Service>();
    for (const { service, change } of changes)
      changed.set(service.uid, await changeMetadata(this.options.api, service, change));
    return changed;
  }

  /** Waits for the teardowns, lets the Services go, and gives the last look. When time is up, it does what it can. */
  private async finish(guard: Guard): Promise<Survey> {
    const { term, deadline, hasWebhook } = this.options;
    for (let pause = PAUSE.shortest; ; pause = longer(pause)) {
      await this.awaitTeardowns(guard);
      const isLate = deadline.isLate();
      const look = await this.look();
      if (look.problems.length === 0 && (isLate || isFinished(look))) {
        const changes = releases(look, hasWebhook);
        if (changes.length === 0) return look;
        await this.write(() => this.change(changes));
      }
      if (isLate) return this.look();
      await term.pause(pause);
    }
  }

  /** The guard's own records show when to look again, so the project is not listed over and over. */
  private async awaitTeardowns({ cluster }: Guard): Promise<void> {
    const { term, deadline, settings, hasWebhook, onProgress } = this.options;
    const conventions = serviceConventions(this.options);
    for (let shown = ''; !deadline.isLate();) {
      const busy = cluster.records
        .all()
        .flatMap((record) => (isInert(record) || record.spec.withdrawn ? [] : record))
        .filter((record) =>
          record.spec.teardown
            ? !isAtRest(record, settings.mode)
            : cluster.service(record.uid)?.terminating !== false,
        );
      const [next] = busy;
      if (!next) return;
      await this.write(() => this.change(earlyReleases(busy, cluster, conventions, hasWebhook)));
      const activity = `${busy.length} to go. ${fullName(next.spec.service)}: ${next.status.message}`;
      if (activity !== shown) onProgress(activity);
      shown = activity;
      await term.pause(PAUSE.shortest);
    }
  }
}
