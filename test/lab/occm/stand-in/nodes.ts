import type { KubeObject } from '../../kube/client.js';
import type { Server } from '../../openstack/servers.js';

export interface Node extends KubeObject {
  spec: { providerID?: string };
  status: { addresses?: { type: string; address: string }[] };
}

const EXCLUDED = 'node.kubernetes.io/exclude-from-external-load-balancers';

/** What a Node adds to a load balancer: nothing if it is excluded or has no address. */
export function backendOf(node: Node | undefined): Server | undefined {
  const addressOf = (type: string) => node?.status.addresses?.find((each) => each.type === type)?.address;
  const address = addressOf('InternalIP') ?? addressOf('ExternalIP');
  if (!node || !address || EXCLUDED in (node.metadata.labels ?? {})) return undefined;
  return { name: node.metadata.name, address, serverId: node.spec.providerID?.split('/').at(-1) ?? '' };
}
