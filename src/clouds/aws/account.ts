/**
 * One VPC, as one login reads it. ELB's listings take no filter, and the account's rate limit is shared with the
 * controllers. So each kind is listed whole, and one listing serves all who are waiting for it.
 */
import { failed } from '../transport.js';
import { COLLECTIONS, TagDescriptionsSchema, type Login, type Target } from './api.js';
import { INTERFACE, RULE, SECURITY_GROUP, type AwsResource, type Kind, type Labels } from './kinds.js';
import { batchesOf, read, readPages, unlessNotFound } from './reads.js';
import { Interfaces } from './interfaces.js';
import { SharedRead } from './shared-read.js';

const MOST = { tagsPerCall: 20, valuesPerFilter: 200 };

/** What takes a read for each resource, as it was last read. */
export interface Memory {
  labels?: Labels;
  details?: { at: number; isProtected?: boolean; targets?: Target[] };
}

export class Account {
  private moment = 0;
  /** The IDs that have had their own not-found. AWS gives no ID out twice. */
  readonly notFound = new Set<string>();
  private readonly listings = new Map<Kind, SharedRead<AwsResource[]>>();
  private readonly indexes = new WeakMap<object, Interfaces>();
  /** Each listing of a kind drops the memories of what has gone. */
  private readonly memories = new Map<Kind, Map<string, Memory>>();

  constructor(readonly login: Login) {}

  /** No listing that has begun by now is from this moment. */
  nextMoment(): number {
    return ++this.moment;
  }

  /** Every row of one kind in the VPC, from a listing that began after this moment. */
  rows(kind: Kind, moment: number): Promise<AwsResource[]> {
    const listing =
      this.listings.get(kind) ??
      new SharedRead(
        () => this.moment,
        (from) => this.list(kind, from),
      );
    this.listings.set(kind, listing);
    return listing.since(moment);
  }

  async interfaces(moment: number): Promise<Interfaces> {
    const rows = await this.rows(INTERFACE, moment);
    const index = this.indexes.get(rows) ?? new Interfaces(rows.filter((row) => row.kind === INTERFACE));
    this.indexes.set(rows, index);
    return index;
  }

  memoryOf({ kind, id }: AwsResource): Memory {
    const ofKind = this.memories.get(kind) ?? new Map<string, Memory>();
    const memory = ofKind.get(id) ?? {};
    this.memories.set(kind, ofKind.set(id, memory));
    return memory;
  }

  /** Undefined only if AWS says that this very resource does not exist. */
  async row(kind: Kind, id: string): Promise<AwsResource | undefined> {
    const collection = COLLECTIONS[kind];
    const failure = `${collection.service}: cannot read ${kind} ${id}`;
    const page = await unlessNotFound(
      collection.notFound,
      read(failure, collection.page, (call) => collection.describe(this.login, { id }, call)),
    );
    if (!page) return undefined;
    const [row] = page.rows;
    if (row?.id === id) return this.owned(row);
    // A later classic load balancer has its name.
    if (row && id.startsWith(`${row.name}@`)) return undefined;
    throw failed({ failure }, 'the reply is not about it');
  }

  /** The tags of rows of one kind, by ID. One that has gone meanwhile has no entry. */
  async labels(kind: Kind, rows: readonly AwsResource[]): Promise<Map<string, Labels>> {
    const all = new Map<string, Labels>();
    for (const batch of batchesOf(rows, MOST.tagsPerCall)) {
      for (const [row, labels] of await this.labelsOfBatch(kind, batch)) {
        all.set(row.id, labels);
        this.memoryOf(row).labels = labels;
      }
    }
    return all;
  }

  private async labelsOfBatch(kind: Kind, batch: readonly AwsResource[]): Promise<[AwsResource, Labels][]> {
    const collection = COLLECTIONS[kind];
    const failure = `${collection.service}: cannot read the tags of a ${kind}`;
    const ids = batch.map(({ id }) => id);
    const reply = await unlessNotFound(
      collection.notFound,
      read(failure, TagDescriptionsSchema, async (call) => collection.describeTags?.(this.login, ids, call)),
    );
    if (reply) {
      return batch.map((row) => {
        const labels = reply.get(row.id) ?? reply.get(row.name);
        if (!labels) throw failed({ failure }, `the reply leaves out ${row.name}`);
        return [row, labels];
      });
    }
    // One that has gone fails the whole batch. So does one that is too new, which may be a reason to spare another.
    if (batch.length === 1) {
      if (await this.row(kind, ids[0] ?? '')) throw failed({ failure }, 'it is too new to have any');
      return [];
    }
    const [first = [], second = []] = batchesOf(batch, Math.ceil(batch.length / 2));
    return [...(await this.labelsOfBatch(kind, first)), ...(await this.labelsOfBatch(kind, second))];
  }

  private async list(kind: Kind, moment: number): Promise<AwsResource[]> {
    const { vpcId, project, region } = this.login;
    const collection = COLLECTIONS[kind];
    const failure = `${collection.service}: cannot list each ${kind}`;
    const groups = kind === RULE ? (await this.rows(SECURITY_GROUP, moment)).map(({ id }) => id) : [];
    const rows: AwsResource[] = [];
    for (const batch of kind === RULE ? batchesOf(groups, MOST.valuesPerFilter) : [[]]) {
      const pages = await readPages(failure, collection.page, (token, call) =>
        collection.describe(this.login, { token, groups: batch }, call),
      );
      const wanted = pages.filter((row) =>
        kind === RULE ? batch.includes(row.parent ?? '') : row.vpcId === vpcId,
      );
      rows.push(...wanted.map((row) => this.owned(row)));
    }
    // Every VPC has a default group. From the wrong VPC, account or region, everything would look absent.
    if (kind === SECURITY_GROUP && rows.length === 0)
      throw failed(
        { failure },
        `account ${project} has no ${vpcId} in ${region}; check --aws-vpc-id and the region`,
      );

    const memories = this.memories.get(kind);
    const present = new Set(rows.map(({ id }) => id));
    for (const id of memories?.keys() ?? []) if (!present.has(id)) memories?.delete(id);
    return rows;
  }

  private owned(row: AwsResource): AwsResource {
    return { ...row, project: row.project || this.login.project };
  }
}
