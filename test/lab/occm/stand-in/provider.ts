import type { CloudApi } from '../../openstack/api.js';
import type { Server } from '../../openstack/servers.js';
import type { Names } from './names.js';
import type { Ingress, Service } from './service.js';

export interface Settings {
  clusterName: string;
  subnetId: string;
  publicNetworkId: string;
  manageSecurityGroups: boolean;
  deleteWaitMs: number;
}

/** One pass over one Service. */
export interface Sync extends Settings {
  cloud: CloudApi;
  /** Aborts when the controller dies. */
  signal: AbortSignal;
  service: Service;
  nodes: Server[];
  names: Names;
  /** Annotations that are written to the Service when the pass ends, even if it fails. */
  annotations: Record<string, string>;
}

/** What Kubernetes' Service controller asks of a cloud. */
export interface Provider {
  exists(sync: Sync): Promise<boolean>;
  ensure(sync: Sync): Promise<Ingress>;
  /** After a change of Nodes. It makes no load balancer or listener, and renames nothing. */
  update(sync: Sync): Promise<void>;
  ensureDeleted(sync: Sync): Promise<void>;
}
