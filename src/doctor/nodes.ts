import type { KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { NODES, NodeSchema, type Node } from '../kube/node.js';
import { messageOf } from '../support/errors.js';
import { listed } from '../support/text.js';
import { ok, warning, type Check } from '../support/check.js';

const NAME = 'nodes';

/** A load balancer's members are compared with the Nodes, to tell it from another cluster's. */
export async function checkNodes(api: KubeApi): Promise<{ check: Check; nodes: Node[] }> {
  try {
    const nodes = (await listAll(api, NODES, NodeSchema)).items;
    return { check: judgeNodes(nodes), nodes };
  } catch (error) {
    const check = warning(
      NAME,
      `they cannot be read, so a sweep run as you deletes no load balancer that has members: ${messageOf(error)}`,
      'use a kubeconfig that may list Nodes',
    );
    return { check, nodes: [] };
  }
}

function judgeNodes(nodes: readonly Node[]): Check {
  if (nodes.length === 0) {
    return warning(
      NAME,
      "there are none, so members cannot show whether a load balancer is this cluster's",
      'check that this is the right cluster, and that its Nodes have joined',
    );
  }
  const unplaced = nodes.flatMap(({ name, server }) => (server ? [] : name));
  if (unplaced.length === 0) return ok(NAME, `each has a providerID (${nodes.length} in all)`);
  return warning(
    NAME,
    `no providerID is on ${listed(unplaced)}, so only an address, which another cluster may share, ties a member to it`,
    'the cloud controller sets it: check that it runs, and that the kubelet has --cloud-provider=external',
  );
}
