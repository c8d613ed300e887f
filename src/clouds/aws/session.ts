import type { Clock } from '../../support/clock.js';
import { oneLine } from '../../support/text.js';
import {
  CloudError,
  type CloudSession,
  type Deletion,
  type Resource,
  type Scope,
  type Search,
} from '../cloud.js';
import { matches } from '../follow.js';
import type { Account, Memory } from './account.js';
import { COLLECTIONS, readProtection, readTargets } from './api.js';
import { deleteResource } from './delete.js';
import {
  CLASSIC,
  isAws,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
  type Kind,
  type Labels,
} from './kinds.js';
import { labelled } from './tags.js';

/** How old the targets and the protection may be in a look that justifies no write. Each takes a read of its own. */
const OLDEST_DETAILS = 3_600_000;
const MOST_NOT_FOUND = 10_000;

const isKind = (kind: string): kind is Kind => kind in COLLECTIONS;

function kindOf(kind: string): Kind {
  if (isKind(kind)) return kind;
  throw new CloudError(`AWS: Mooring reads no ${oneLine(kind, 80)}`);
}

/** One look at the VPC. It reads nothing twice, and nothing that it gives is from before it began. */
export class AwsSession implements CloudSession {
  readonly scope: Scope;
  private readonly moment: number;
  private readonly labels = new Map<string, Labels | undefined>();
  private readonly details = new Map<string, Memory['details']>();
  private line: Promise<unknown> = Promise.resolve();

  constructor(
    private readonly account: Account,
    private readonly clock: Clock,
    readonly clockOffset: () => number | undefined,
  ) {
    const { project, region, vpcId } = account.login;
    this.scope = { project, region, api: vpcId };
    this.moment = account.nextMoment();
  }

  /** A record keeps what is gone, and asks at every look. After one not-found, the listing answers for all of them. */
  async get(kind: string, id: string): Promise<Resource | undefined> {
    const { notFound } = this.account;
    if (notFound.has(id) && !(await this.rows(kind)).some((row) => row.id === id)) return undefined;
    const row = await this.account.row(kindOf(kind), id);
    if (row) {
      notFound.delete(id);
      return (await this.completed([row]))[0];
    }
    if (notFound.size >= MOST_NOT_FOUND) notFound.clear();
    notFound.add(id);
    return undefined;
  }

  async search(search: Search): Promise<Resource[]> {
    const { kind, field, value, isShallow } = search;
    if (value === '') throw new CloudError(`AWS: cannot search by an empty ${field}`);
    const rows = await this.rows(kind);
    // Remembered tags only choose the candidates, whose tags are then read afresh.
    const candidates = (field === 'tag' ? await this.withLabels(rows, true) : rows).filter((row) =>
      matches(row, search),
    );
    return (await this.completed(candidates, isShallow)).filter((each) => matches(each, search));
  }

  async list(kind: string): Promise<Resource[]> {
    return this.completed(await this.rows(kind));
  }

  async withBackends(resource: Resource, mayBeOld = false): Promise<Resource> {
    if (!isAws(resource)) return resource;
    if (resource.kind === LOAD_BALANCER) {
      const { isProtected } = await this.detailsOf(resource, mayBeOld);
      const whole: AwsResource = { ...resource, isProtected };
      return whole;
    }
    if (resource.kind !== CLASSIC && resource.kind !== TARGET_GROUP) return resource;
    const targets =
      resource.kind === CLASSIC
        ? resource.instances.map((id) => ({ id, state: undefined }))
        : (await this.detailsOf(resource, mayBeOld)).targets;
    const interfaces = await this.account.interfaces(this.moment);
    return { ...resource, backends: targets && interfaces.backendsFor(targets) };
  }

  withPresence(resources: readonly Resource[]): Promise<Resource[]> {
    return Promise.resolve(
      resources.map((resource) => ({
        ...resource,
        backends: resource.backends?.map((each) => ({
          ...each,
          presence: { state: each.exists ? 'present' : 'absent' },
        })),
      })),
    );
  }

  delete(resource: Resource, isStillJustified?: () => boolean): Promise<Deletion> {
    return deleteResource(this.account, this.moment, resource, isStillJustified);
  }

  addTag(resource: Resource, tag: string): Promise<void> {
    return refuseTag(resource, `add the tag ${tag} to`);
  }

  removeTag(resource: Resource, tag: string): Promise<void> {
    return refuseTag(resource, `take the tag ${tag} off`);
  }

  private rows(kind: string): Promise<AwsResource[]> {
    return this.account.rows(kindOf(kind), this.moment);
  }

  /** Adds to rows of one kind what their own listing lacks. */
  private async completed(rows: readonly AwsResource[], mayBeOld = false): Promise<AwsResource[]> {
    const kind = rows[0]?.kind;
    if (kind !== SECURITY_GROUP && kind !== RULE) return this.withLabels(rows, mayBeOld);
    const [interfaces, groups] = await Promise.all([
      this.account.interfaces(this.moment),
      this.rows(SECURITY_GROUP),
    ]);
    const labelsOf = new Map(groups.map(({ id, labels }) => [id, labels]));
    return rows.map((row) => {
      const { id, parent = '' } = row;
      if (row.kind === SECURITY_GROUP)
        return {
          ...row,
          holders: interfaces.holdersOf(id),
          servers: interfaces.serversWith(id),
          isOnMachines: interfaces.isOnMachines(id),
        };
      return {
        ...row,
        host: {
          labels: labelsOf.get(parent) ?? {},
          servers: interfaces.serversWith(parent),
          addresses: interfaces.serverlessWith(parent),
        },
      };
    });
  }

  /** Leaves out what has gone meanwhile. */
  private async withLabels(rows: readonly AwsResource[], mayBeOld: boolean): Promise<AwsResource[]> {
    const [first] = rows;
    if (!first || !COLLECTIONS[first.kind].describeTags) return [...rows];
    const known = (row: AwsResource): Labels | undefined => {
      const remembered = mayBeOld ? this.account.memoryOf(row).labels : undefined;
      return this.labels.get(row.id) ?? remembered;
    };
    await this.inTurn(async () => {
      const missing = rows.filter((row) => !this.labels.has(row.id) && !known(row));
      const read = await this.account.labels(first.kind, missing);
      for (const { id } of missing) this.labels.set(id, read.get(id));
    });
    return rows.flatMap((row) => {
      const labels = known(row);
      return labels ? { ...row, ...labelled(labels) } : [];
    });
  }

  /** Of what has gone meanwhile nothing is known, and the next look will find it absent. */
  private detailsOf(resource: AwsResource, mayBeOld: boolean): Promise<NonNullable<Memory['details']>> {
    return this.inTurn(async () => {
      const { login } = this.account;
      const memory = this.account.memoryOf(resource);
      const at = this.clock.monotonic();
      const isRecent = mayBeOld && memory.details !== undefined && at - memory.details.at < OLDEST_DETAILS;
      const known = this.details.get(resource.id) ?? (isRecent ? memory.details : undefined);
      if (known) return known;
      const details =
        resource.kind === TARGET_GROUP
          ? { at, targets: await readTargets(login, resource) }
          : { at, isProtected: await readProtection(login, resource) };
      this.details.set(resource.id, (memory.details = details));
      return details;
    });
  }

  /** One read at a time, so that a look at the whole VPC does not put every Service's look behind its own. */
  private inTurn<Result>(work: () => Promise<Result>): Promise<Result> {
    const result = this.line.then(work);
    this.line = result.catch(() => undefined);
    return result;
  }
}

/** The Load Balancer Controller takes off any tag that it does not know. */
const refuseTag = ({ kind, name }: Resource, change: string): Promise<never> =>
  Promise.reject(
    new CloudError(`AWS: Mooring writes no tags; ${change} ${kind} ${oneLine(name, 80)} yourself`),
  );
