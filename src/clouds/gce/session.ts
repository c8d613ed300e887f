import { oneLine } from '../../support/text.js';
import type { Logger } from '../../telemetry/log.js';
import {
  ALREADY_GONE,
  CloudError,
  searchValues,
  type CloudSession,
  type Deletion,
  type Quota,
  type Resource,
  type Scope,
  type Search,
} from '../cloud.js';
import { unlessWithdrawn } from '../transport.js';
import { callFailed, unexpected, type Call, type ComputeApi } from './api.js';
import { collectionOf, pathOf } from './collections.js';
import { FIREWALL, followLink, GLOBAL, LABELLED, locate, type Location } from './kinds.js';
import type { DeleteCall, Operations } from './operations.js';
import { EVERYWHERE, fetchRows } from './paging.js';
import { readAddressQuota } from './quota.js';
import { withPresence } from './presence.js';
import { isOwnNotFound, postponement, problemsOf } from './replies.js';
import { toResource } from './rows.js';
import type { GceSettings } from './settings.js';

const NAME = /^[a-z](?:[-a-z0-9]{0,61}[a-z0-9])?$/;

/** A host project's firewall rules count as the cluster's own project's: they are what its controller made. */
export class GceSession implements CloudSession {
  readonly scope: Scope;

  constructor(
    private readonly settings: GceSettings,
    private readonly api: ComputeApi,
    private readonly operations: Operations,
    private readonly log: Logger,
  ) {
    const { project, networkProject, region } = settings;
    // Under another network project, every recorded firewall rule would look absent.
    this.scope = {
      project,
      region,
      ...(networkProject !== project && { api: `network in ${networkProject}` }),
    };
  }

  async get(kind: string, id: string): Promise<Resource | undefined> {
    const resource = await this.read(locationOf({ kind, id }));
    return resource?.id === id ? resource : undefined;
  }

  /** A search by name looks only where the controller makes that kind. */
  async search({ kind, field, value }: Search): Promise<Resource[]> {
    if (value === '') throw new CloudError(`Compute: cannot search by an empty ${field}`);
    if (field === 'id') return present(await this.get(kind, value));
    if (field === 'name') {
      return NAME.test(value)
        ? present(await this.read({ kind, place: this.homeOf(kind), name: value }))
        : [];
    }

    // Only its own region can use a regional resource, so an outage elsewhere need not hold anyone.
    const used = field === 'uses' ? followLink(value) : undefined;
    const { resources, oddRows } = await this.fetch(kind, used?.place === GLOBAL ? undefined : used?.place);
    const clue = JSON.stringify(used?.name ?? value).slice(1, -1);
    if (oddRows.some((row) => JSON.stringify(row).includes(clue))) {
      throw new CloudError(`Compute: cannot search by ${field}: a ${kind} that may match is unreadable`);
    }
    return resources.filter((resource) => searchValues(resource, field).includes(value));
  }

  withBackends(resource: Resource): Promise<Resource> {
    return Promise.resolve(resource);
  }

  withPresence(resources: readonly Resource[]): Promise<Resource[]> {
    return withPresence(this.api, resources);
  }

  clockOffset(): number | undefined {
    return this.api.clockOffset();
  }

  async list(kind: string, onSkipped?: (why: string) => void): Promise<Resource[]> {
    const { resources, oddRows } = await this.fetch(kind);
    if (oddRows.length > 0) {
      this.log.warn({ kind, count: oddRows.length }, 'skipped unreadable rows');
      onSkipped?.(`Compute: a ${kind} in the list is unreadable`);
    }
    return resources;
  }

  addressQuota(): Promise<Quota> {
    return readAddressQuota(this.api, this.scope);
  }

  async delete(resource: Resource, isStillJustified?: () => boolean): Promise<Deletion> {
    const location = locationOf(resource);
    const call: DeleteCall = { ...this.about(location, 'delete'), method: 'DELETE', place: location.place };
    if (resource.project !== this.scope.project) throw callFailed(call, 'it is in another project');
    const underWay = await this.operations.resume(resource.id, call);
    if (underWay) return underWay;

    // A delete goes by name and takes no precondition. This narrows the race, and is not a lock.
    const current = await this.read(location);
    if (!current) return ALREADY_GONE;
    if (current.id !== resource.id) return { outcome: 'later', why: 'it was replaced after it was read' };

    return unlessWithdrawn(this.sendDelete(resource.id, { ...call, isStillJustified }));
  }

  addTag(resource: Resource, tag: string): Promise<void> {
    return refuseLabel(resource, `--update-labels=${tag}=true`);
  }

  removeTag(resource: Resource, tag: string): Promise<void> {
    return refuseLabel(resource, `--remove-labels=${tag}`);
  }

  private async sendDelete(id: string, call: DeleteCall): Promise<Deletion> {
    const reply = await this.api.send(call);
    if (isOwnNotFound(reply, call.path)) return ALREADY_GONE;
    return postponement(problemsOf(reply)) ?? this.operations.begin(id, call, reply);
  }

  /** Whatever bears the name now. */
  private async read(location: Location): Promise<Resource | undefined> {
    const call: Call = { ...this.about(location, 'read'), method: 'GET' };
    const reply = await this.api.send(call);
    if (isOwnNotFound(reply, call.path)) return undefined;
    const resource = toResource(reply.body, location.kind, this.scope.project);
    if (reply.status !== 200 || resource?.name !== location.name) throw unexpected(call, reply);
    return resource;
  }

  private async fetch(
    kind: string,
    place = collectionOf(kind).isProjectWide ? EVERYWHERE : this.homeOf(kind),
  ): Promise<{ resources: Resource[]; oddRows: unknown[] }> {
    const rows = await fetchRows(this.api, this.projectOf(kind), kind, place);
    const parsed = rows.map((row) => toResource(row, kind, this.scope.project));
    return { resources: parsed.flatMap(present), oddRows: rows.filter((_, index) => !parsed[index]) };
  }

  private about(location: Location, verb: string): Omit<Call, 'method'> {
    const { kind, name } = location;
    return { task: `${verb} ${kind} ${name}`, project: this.projectOf(kind), path: pathOf(location) };
  }

  private homeOf(kind: string): string {
    return collectionOf(kind).home === 'region' ? this.scope.region : GLOBAL;
  }

  private projectOf(kind: string): string {
    return kind === FIREWALL ? this.settings.networkProject : this.settings.project;
  }
}

const present = (resource: Resource | undefined): Resource[] => (resource ? [resource] : []);

function locationOf(resource: Pick<Resource, 'kind' | 'id'>): Location {
  const location = locate(resource);
  if (location) return location;
  throw new CloudError(`Compute: "${oneLine(resource.id, 120)}" is not the ID of a ${resource.kind}`);
}

/** Labels can only be replaced as a set, and most kinds have none. Mooring reads them and no more. */
function refuseLabel(resource: Resource, change: string): Promise<never> {
  const { kind, name, project } = resource;
  const command = LABELLED.get(kind);
  const advice = command
    ? `run: ${command} ${name} --project=${project} --region=${locationOf(resource).place} ${change}`
    : `a ${kind} takes none`;
  return Promise.reject(new CloudError(`Compute: Mooring writes no labels; ${advice}`));
}
