import { NODES, registerNode } from '../kube/nodes.js';
import { NODE } from '../openstack/servers.js';
import { connect } from './kubeconfig.js';

/** The controller makes no load balancer without a Node, so a cluster that has none gets the lab's first. */
export async function ensureNode(kubeconfig: string): Promise<void> {
  const api = connect(kubeconfig);
  try {
    if ((await api.list(NODES)).length === 0) await registerNode(api, NODE);
  } finally {
    api.close();
  }
}
