/** Reads the project and the cluster, and judges what it has read. */
import type { CloudSession, Quota, Resource, Scope } from '../clouds/cloud.js';
import { identity, PROMPT_READ, type Link } from '../clouds/follow.js';
import { kindsReadBy, type CloudAccess, type Convention } from '../conventions/convention.js';
import { awaitingBackends, resourcesOf, type Unit } from '../ownership/unit.js';
import type { Clock } from '../support/clock.js';
import { formatDuration } from '../support/duration.js';
import { messageOf, SetupError } from '../support/errors.js';
import { sameJson, unique } from '../support/values.js';
import { clusterFactsFor, examine, type Examination, type Examined } from './examine.js';
import { Listing } from './listing.js';
import { readView, type Reachable, type View } from './view.js';

/** No cluster has this ID, so whatever has a cluster's tag is another's. */
export const NO_ID = '(none)';

export interface ScanOptions extends CloudAccess {
  /** The cluster whose orphans are sought. */
  clusterId: string;
  /** Set for a gone cluster that has no ID: the names that it had. `clusterId` is then `NO_ID`. */
  goneNames?: readonly string[];
  /** That cluster or, if it is gone, another whose Services may have taken its resources over. */
  cluster: Reachable | undefined;
  /** Nothing is changed on a read older than this. */
  maxReadAge: number;
  /** As in `Examination`. */
  omitsInUse?: boolean;
  clock: Clock;
  onProgress?: (activity: string) => void;
}

export interface Project {
  session: CloudSession;
  listing: Listing;
  quota: Quota | undefined;
  /** Why there is no quota, if the cloud has one. */
  quotaProblem?: string;
}

export async function listProject(
  { cloud, conventions, onProgress }: Pick<ScanOptions, 'cloud' | 'conventions' | 'onProgress'>,
  cluster?: Reachable,
): Promise<Project> {
  onProgress?.('Logging in to the cloud');
  const session = await cloud.connect();
  const listing = new Listing(() => cluster?.api.clockOffset() ?? 0);
  for (const kind of unique(conventions.flatMap(kindsReadBy))) {
    onProgress?.(`Listing each ${kind}`);
    await listing.load(session, kind);
  }
  // No verdict rests on the quota, and some clouds hide it.
  try {
    return { session, listing, quota: await session.addressQuota?.() };
  } catch (error) {
    return { session, listing, quota: undefined, quotaProblem: messageOf(error) };
  }
}

/** One resource as it is now. */
export interface Reexamined {
  session: CloudSession;
  view: View;
  isGone: boolean;
  examined: Examined | undefined;
  /** False once the reads behind it are too old to act on. */
  isRecent: () => boolean;
}

export class Scan {
  examined: Examined[] = [];
  /** What could not be read or checked. */
  readonly problems: string[] = [];
  /** Absent if there was no login. */
  private project: Project | undefined;

  private constructor(
    private readonly options: ScanOptions,
    public view: View,
  ) {}

  /** The cloud comes first, so whatever a listed resource was made for is older than the view, and in it. */
  static async run(options: ScanOptions): Promise<Scan> {
    const project = await listProject(options, options.cluster).catch(messageOf);
    options.onProgress?.('Reading the cluster');
    const scan = new Scan(options, await readView(options.cluster, options.conventions));
    requireNameGone(options, scan.view);
    if (typeof project === 'string') scan.problems.push(project);
    else await scan.judge(project);
    scan.problems.push(...scan.view.problems);
    return scan;
  }

  get resources(): Resource[] {
    return this.project?.listing.resources ?? [];
  }

  get scope(): Scope | undefined {
    return this.project?.session.scope;
  }

  get quota(): Quota | undefined {
    return this.project?.quota;
  }

  /** How far the cloud's clock is ahead of this machine's. */
  clockOffset(kind: string): number | undefined {
    return this.project?.session.clockOffset(kind);
  }

  /** Credentials can be replaced during a run, and from another project everything looks gone. */
  async connect(): Promise<CloudSession> {
    const session = await this.options.cloud.connect();
    if (sameJson(session.scope, this.scope)) return session;
    throw new Error(`the login is no longer for project ${this.scope?.project ?? ''}`);
  }

  /** Reads afresh all that a verdict rests on, and runs the rules again. Throws if that cannot be done in time. */
  async reexamine(
    { resource, part, unit, convention, whole }: Examined,
    firstOrphans?: ReadonlySet<string>,
  ): Promise<Reexamined> {
    const { clock, maxReadAge, goneNames } = this.options;
    const { project } = this;
    if (!project || !convention) throw new Error(`${resource.kind} ${resource.id} was never judged`);
    const facts = clusterFactsFor(convention, this.options.clusterNames(), this.view, goneNames);
    const known = [...resourcesOf(unit), ...(part.neededBy ?? [])];

    let earlier: Link[] = [];
    for (const limit of [Math.min(PROMPT_READ, maxReadAge), maxReadAge]) {
      const session = await this.connect();
      const startedAt = clock.monotonic();
      const age = (): number => clock.monotonic() - startedAt;
      const trail = {
        known,
        earlier,
        linksFrom: (found: readonly Resource[]) => convention.links(found, facts),
      };
      const [{ found, asked }, view] = await Promise.all([
        project.listing.refresh(session, trail),
        readView(this.options.cluster, this.options.conventions),
      ]);
      [earlier, this.view] = [asked, view];
      if (view.problems.length > 0) throw new Error(view.problems.join('; '));
      const resources = goneNames ? await project.listing.loadPresence(session, found) : found;
      const isIt = (other: Resource): boolean => identity(other) === identity(resource);
      const examined = this.examine(project, { resources, firstOrphans, whole, omitsInUse: false }).find(
        (each) => isIt(each.resource),
      );
      const isGone = !found.some(isIt);
      if (age() <= limit) return { session, view, isGone, examined, isRecent: () => age() <= maxReadAge };
    }
    throw new Error(
      `reading the cloud and the cluster takes over ${formatDuration(maxReadAge)} (--max-read-age)`,
    );
  }

  private async judge(project: Project): Promise<void> {
    this.project = project;
    try {
      const { goneNames } = this.options;
      const first = this.examine(project);
      const units = this.openUnits(first);
      const pools = unique(units.flatMap(awaitingBackends));
      if (pools.length > 0) this.options.onProgress?.('Reading the members of each pool');
      await project.listing.loadBackends(project.session, pools);
      if (goneNames) {
        this.options.onProgress?.('Checking whether the backends still exist');
        await project.listing
          .loadPresence(project.session, units.flatMap(resourcesOf))
          .catch((error: unknown) => this.problems.push(messageOf(error)));
      }
      this.examined = pools.length > 0 || goneNames ? this.examine(project) : first;
    } catch (error) {
      this.problems.push(`cannot understand an object of the cluster: ${messageOf(error)}`);
    }
    const unchecked = this.examined.filter(({ verdict }) => verdict === 'unknown');
    this.problems.push(
      ...project.listing.problems,
      ...unchecked
        .slice(0, 1)
        .map(({ resource, message }) => `cannot judge ${resource.kind} ${resource.id}: ${message}`),
    );
  }

  /** Under a name alone, what is in use speaks for its namesakes too. */
  private openUnits(examined: readonly Examined[]): Unit[] {
    const { goneNames } = this.options;
    const open = examined.filter(({ reason }) => goneNames !== undefined || reason !== 'InUse');
    return unique(open.map(({ unit }) => unit));
  }

  private examine({ session, listing }: Project, again?: Partial<Examination>): Examined[] {
    const { clusterId, cluster } = this.options;
    return examine({
      ...this.options,
      clusterNames: this.options.clusterNames(),
      project: session.scope.project,
      isClusterGone: cluster?.id !== clusterId,
      resources: listing.resources,
      view: this.view,
      ...again,
    });
  }
}

/** Where the controller takes its name from the cluster, the kubeconfig's cluster shows that the name is in use. */
function requireNameGone({ conventions, goneNames = [] }: ScanOptions, { objects }: View): void {
  for (const name of goneNames) {
    const hasIt = (convention: Convention): boolean =>
      convention.clusterNamesIn?.((source) => objects.get(source) ?? []).current === name;
    if (conventions.some(hasIt))
      throw new SetupError(`cluster ${name} is not gone: the kubeconfig reaches it; drop --cluster-gone`);
  }
}
