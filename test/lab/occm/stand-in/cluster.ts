import type { KubeClient } from '../../kube/client.js';
import { NODES } from '../../kube/nodes.js';
import { CLEANUP_FINALIZER } from '../controller.js';
import { Informer } from './informer.js';
import type { Node } from './nodes.js';
import type { Ingress, Service } from './service.js';

/** The stand-in's side of the API server: caches of Services and Nodes, and the writes that upstream makes. */
export class Cluster {
  readonly services: Informer<Service>;
  readonly nodes: Informer<Node>;
  private readonly eventCounts = new Map<string, { name: string; count: number }>();

  constructor(
    private readonly api: KubeClient,
    private readonly signal: AbortSignal,
  ) {
    this.services = new Informer(api, '/api/v1/services', signal);
    this.nodes = new Informer(api, NODES, signal);
    signal.addEventListener('abort', () => api.close());
  }

  addFinalizer(service: Service): Promise<void> {
    return this.patch(service, '/status', { metadata: { finalizers: [CLEANUP_FINALIZER] } });
  }

  removeFinalizer(service: Service): Promise<void> {
    return this.patch(service, '/status', {
      metadata: { '$deleteFromPrimitiveList/finalizers': [CLEANUP_FINALIZER] },
    });
  }

  setIngress(service: Service, ingress: Ingress[] | undefined): Promise<void> {
    return this.patch(service, '/status', { status: { loadBalancer: { ingress: ingress ?? null } } });
  }

  annotate(service: Service, annotations: Record<string, string>): Promise<void> {
    return this.patch(service, '', { metadata: { annotations } });
  }

  /** Best effort and not awaited, as upstream's are. A repeat raises the first one's count. */
  recordEvent({ metadata }: Service, type: 'Normal' | 'Warning', reason: string, message: string): void {
    if (this.signal.aborted) return;
    const { namespace, name, uid } = metadata;
    const key = `${uid} ${reason} ${message}`;
    const event = this.eventCounts.get(key) ?? {
      name: `${name}.${process.hrtime.bigint().toString(16)}`,
      count: 0,
    };
    event.count += 1;
    this.eventCounts.set(key, event);

    const body = {
      apiVersion: 'v1',
      kind: 'Event',
      metadata: { name: event.name },
      involvedObject: { apiVersion: 'v1', kind: 'Service', namespace, name, uid },
      source: { component: 'service-controller' },
      lastTimestamp: new Date().toISOString(),
      count: event.count,
      type,
      reason,
      message,
    };
    const path = `/api/v1/namespaces/${namespace}/events/${event.name}?fieldManager=stand-in`;
    this.api.patch(path, body, 'apply').catch(() => undefined);
  }

  private async patch({ metadata }: Service, subresource: string, body: object): Promise<void> {
    this.signal.throwIfAborted();
    const path = `/api/v1/namespaces/${metadata.namespace}/services/${metadata.name}${subresource}`;
    await this.api.patch(path, body, 'strategic');
  }
}
