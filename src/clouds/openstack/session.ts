import type { Logger } from '../../telemetry/log.js';
import {
  CloudError,
  type CloudSession,
  type Deletion,
  type Quota,
  type Resource,
  type Scope,
  type Search,
} from '../cloud.js';
import type { KeyedLock } from '../keyed-lock.js';
import { unlessWithdrawn } from '../transport.js';
import type { Api } from './api.js';
import { LOAD_BALANCING_KINDS, type Collection } from './collections.js';
import { deleteListener, deleteLoadBalancer } from './delete-load-balancer.js';
import { deleteSecurityGroup } from './delete-security-group.js';
import { LISTENER, LOAD_BALANCER, POOL, SECURITY_GROUP } from './kinds.js';
import type { Members } from './members.js';
import { fetchRows, idOf } from './paging.js';
import { withPresence } from './presence.js';
import { readAddressQuota } from './quota.js';
import { deleteRow, getRow, later, oddField } from './rest.js';
import { groupsNaming, mayBelongTo, searchRows } from './search.js';
import { writeTag } from './tags.js';

export class OpenStackSession implements CloudSession {
  readonly scope: Scope;

  constructor(
    private readonly api: Api,
    private readonly portLock: KeyedLock,
    private readonly members: Members,
    private readonly log: Logger,
  ) {
    this.scope = api.scope;
  }

  async get(kind: string, id: string): Promise<Resource | undefined> {
    return getRow(this.api.send, this.api.collections.of(kind), id);
  }

  async search(search: Search): Promise<Resource[]> {
    const isUntaggable = this.scope.api === 'neutron-lbaas' && LOAD_BALANCING_KINDS.includes(search.kind);
    if (isUntaggable && search.field === 'tag' && search.value !== '') return [];
    const collection = this.api.collections.of(search.kind);
    return search.kind === SECURITY_GROUP && search.field === 'uses'
      ? groupsNaming(this.api.send, collection, search.value, this.scope.project)
      : searchRows(this.api.send, collection, search, this.scope.project);
  }

  async withBackends(resource: Resource): Promise<Resource> {
    if (resource.kind !== POOL) return resource;
    return { ...resource, backends: await this.members.backendsOf(this.api, resource) };
  }

  withPresence(resources: readonly Resource[]): Promise<Resource[]> {
    return withPresence(this.api, resources);
  }

  clockOffset(kind: string): number | undefined {
    return this.api.clockOffset(this.api.collections.serviceOf(kind));
  }

  async list(kind: string, onSkipped?: (why: string) => void): Promise<Resource[]> {
    const collection = this.api.collections.of(kind);
    const { project } = this.scope;
    const resources = await fetchRows(
      this.api.send,
      collection,
      [[collection.projectFilter, project]],
      (row) => {
        if (!mayBelongTo(row, project)) return undefined;
        const parsed = collection.schema.safeParse(row);
        if (parsed.success) return parsed.data;
        const [id, field] = [idOf(row), oddField(parsed.error)];
        this.log.warn({ kind, id, field }, 'skipped an unreadable row');
        onSkipped?.(`${collection.service}: the ${field} of ${kind} ${id ?? 'without an ID'} is unreadable`);
        return undefined;
      },
    );
    if (kind === POOL) this.members.forgetAllBut(resources);
    return resources;
  }

  credentialExpiry(): Promise<number | undefined> {
    return this.api.credentialExpiry();
  }

  addressQuota(): Promise<Quota> {
    return readAddressQuota(this.api);
  }

  delete(resource: Resource, isStillJustified?: () => boolean): Promise<Deletion> {
    const api: Api = { ...this.api, send: (request) => this.api.send({ ...request, isStillJustified }) };
    return unlessWithdrawn(this.takeNextStep(api, resource));
  }

  async addTag(resource: Resource, tag: string): Promise<void> {
    await writeTag(this.api.send, this.writable(resource), resource.id, 'tag', tag);
  }

  async removeTag(resource: Resource, tag: string): Promise<void> {
    await writeTag(this.api.send, this.writable(resource), resource.id, 'untag', tag);
  }

  private async takeNextStep(api: Api, resource: Resource): Promise<Deletion> {
    const collection = this.writable(resource);
    if (resource.busy !== undefined) return later(`it is ${resource.busy}`);
    switch (resource.kind) {
      case LOAD_BALANCER:
        return deleteLoadBalancer(api, resource);
      case LISTENER:
        return deleteListener(api, resource);
      case SECURITY_GROUP:
        return deleteSecurityGroup(api, resource, this.portLock);
      default:
        return deleteRow(api.send, collection, resource);
    }
  }

  /** An admin's token would let a write to another project through. */
  private writable({ kind, id, project }: Resource): Collection {
    const collection = this.api.collections.of(kind);
    if (project === this.scope.project) return collection;
    throw new CloudError(`${collection.service}: cannot change ${kind} ${id}: it is in another project`);
  }
}
