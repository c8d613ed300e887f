/** Reads every address of the project, in a number of requests that grows with the pages and not with the addresses. */
import type { Resource, Scope } from '../clouds/cloud.js';
import { serviceConventions, type CloudAccess } from '../conventions/convention.js';
import type { Mode } from '../kube/policy.js';
import { fullName } from '../kube/service.js';
import { isAddressKind } from '../record/record.js';
import { awaitingBackends } from '../ownership/unit.js';
import { unique } from '../support/values.js';
import { examine, type Examined } from '../sweep/examine.js';
import { listProject } from '../sweep/scan.js';
import { readView, type Reachable } from '../sweep/view.js';
import { Accounts, type Account } from './account.js';
import { quotaUse, type QuotaUse } from './quota.js';

/** No listing shows a pool's members, so each takes a request. Beyond this many, the rest are left to a sweep. */
export const MOST_POOLS_READ = 100;

export interface InventoryOptions extends CloudAccess {
  cluster: Reachable;
  /** Undefined if Mooring is not installed, or its Deployment cannot be read. */
  mode: Mode | undefined;
  /** Lists only what concerns this namespace, and predicts the deletion of its Services alone. */
  namespace?: string;
  /** Lists only the addresses whose unit has such a resource. */
  isSought?: (resource: Resource) => boolean;
  /** With `isSought`, also lists the addresses that these Services use, given as `namespace/name`. */
  soughtUsers?: readonly string[];
  onProgress?: (activity: string) => void;
}

export interface Inventory {
  scope: Scope;
  /** False if something could not be read. Nothing is then called leaked, or said to stay. */
  complete: boolean;
  problems: string[];
  items: Account[];
  /** Of the whole project, whatever narrows the items. */
  quota: QuotaUse;
}

export interface Survey {
  inventory: Inventory;
  /** What is leaked of each kind, address or not. */
  leaks: { kind: string; count: number }[];
  /** What `isSought` matches in the project, of whatever kind. */
  sought: { resource: Resource; examined: Examined | undefined }[];
}

export async function takeInventory(options: InventoryOptions): Promise<Survey> {
  const { cluster, conventions, isSought, soughtUsers = [], onProgress } = options;
  // The cloud comes first, so whatever a listed address was made for is older than the view, and in it.
  const project = await listProject(options, cluster);
  const { session, listing } = project;
  onProgress?.('Reading the cluster');
  const view = await readView(cluster, conventions);

  let addresses = addressesIn(listing.resources, options);
  const judge = (): Examined[] =>
    examine({
      clusterId: cluster.id,
      project: session.scope.project,
      conventions,
      clusterNames: options.clusterNames(),
      isClusterGone: false,
      resources: listing.resources,
      view,
      unmarked: addresses,
    });
  const concerns = ({ unit, users }: Examined): boolean =>
    unit.parts.some(({ resource }) => isSought?.(resource)) ||
    users.some(({ peer }) => peer && soughtUsers.includes(fullName(peer)));

  let examined = judge();
  const pools = poolsToRead(isSought ? examined.filter(concerns) : examined);
  if (pools.length > 0) {
    onProgress?.('Reading the members of the load balancers that no Service uses');
    await listing.loadBackends(session, pools);
    // What has been read again is a new object.
    addresses = addressesIn(listing.resources, options);
    examined = judge();
  }

  const problems = unique([...listing.problems, ...view.problems]);
  const complete = problems.length === 0;
  const accounts = new Accounts({
    ...options,
    view,
    isComplete: complete,
    conventions: serviceConventions(options),
    clusterNames: options.clusterNames(),
  });
  const all = examined
    .filter(({ resource }) => addresses.has(resource))
    .map((each) => ({ examined: each, account: accounts.of(each) }));
  const items = all
    .filter((each) => (!isSought || concerns(each.examined)) && accounts.isInNamespace(each.examined))
    .map(({ account }) => account)
    .sort(byAddress);
  const states = all.map(({ examined: { resource }, account: { state } }) => ({ resource, state }));
  return {
    inventory: { scope: session.scope, complete, problems, items, quota: quotaUse(project, states) },
    leaks: complete ? leaksAmong(examined) : [],
    sought: listing.resources
      .filter((resource) => isSought?.(resource))
      .map((resource) => ({
        resource,
        examined: examined.find((each) => each.resource === resource),
      })),
  };
}

/** One resource for each address: the one that reserves it or, failing that, the one that it lasts as long as. */
function addressesIn(resources: readonly Resource[], { conventions }: CloudAccess): Set<Resource> {
  const reserved = resources.filter(({ kind }) => isAddressKind(kind));
  const taken = new Set(reserved.map(({ address }) => address));
  const ephemeral = resources.filter(
    (resource) =>
      resource.address !== undefined &&
      !taken.has(resource.address) &&
      conventions.some((convention) => convention.holdsEphemeralAddress?.(resource)),
  );
  return new Set([...reserved, ...ephemeral]);
}

/** Those without which there is no verdict come before those that could only change the reason to spare. */
function poolsToRead(examined: readonly Examined[]): Resource[] {
  const open = examined.filter(({ unit, reason }) => unit.backends === 'unread' && reason !== 'InUse');
  const pools = [...open.filter(({ verdict }) => verdict === 'unknown'), ...open].flatMap(({ unit }) =>
    awaitingBackends(unit),
  );
  // The cloud's own lock on a load balancer that is in use decides what becomes of its address.
  const locks = examined.flatMap(({ unit }) => (unit.unread ?? []).filter(({ address }) => address));
  return unique([...pools, ...locks]).slice(0, MOST_POOLS_READ);
}

function leaksAmong(examined: readonly Examined[]): Survey['leaks'] {
  const kinds = examined.flatMap(({ verdict, resource }) => (verdict === 'owned' ? resource.kind : []));
  return unique(kinds).map((kind) => ({ kind, count: kinds.filter((each) => each === kind).length }));
}

const numerically = new Intl.Collator('en', { numeric: true });
const byAddress = (a: Account, b: Account): number => numerically.compare(a.address, b.address);
