/** With a sibling's name, or a kubeconfig for the wrong cluster, all that the sibling uses would look leaked. */
import type { Assessment } from '../ownership/evidence.js';
import { taggedClusters } from '../ownership/tags.js';
import type { Unit } from '../ownership/unit.js';

/** Why the cluster name in a resource's marks may not mean this cluster. */
export interface NameDoubts {
  always?: string;
  /** For what the Nodes do not tie to this cluster, such as a loose address. */
  untied?: string;
}

export interface NameFacts {
  clusterId: string;
  clusterNames: readonly string[];
  defaultName: string | undefined;
  /** A Service here shows its address, or it has this cluster's tag. */
  isKnownAsOurs(unit: Unit): boolean;
}

export function doubtsAboutNames(assessments: readonly Assessment[], facts: NameFacts): NameDoubts {
  const { clusterId, clusterNames, defaultName } = facts;
  if (defaultName !== undefined && clusterNames.includes(defaultName)) {
    return { always: `other clusters may share the name ${defaultName}` };
  }
  const balancers = assessments.filter(
    ({ part, unit }) => part === unit.parts[0] && unit.pools && part.mark?.cluster,
  );
  const namesakes = balancers.filter(({ part }) => clusterNames.includes(part.mark?.cluster ?? ''));
  const isOurs = ({ unit, placement }: Assessment): boolean =>
    !placement.elsewhere && (placement.tie === 'nodes' || facts.isKnownAsOurs(unit));

  const sibling = namesakes
    .flatMap(({ evidence }) => taggedClusters(evidence.tags))
    .find((id) => id !== clusterId);
  if (sibling !== undefined) return { untied: `cluster ${sibling} has the same name` };
  if (!namesakes.some(isOurs)) {
    const other = balancers.find(isOurs)?.part.mark?.cluster;
    if (other !== undefined) return { untied: `this cluster's Services are served under the name ${other}` };
    // Seen from a cluster with no load balancer, every load balancer of another has lost its Service.
    const names = clusterNames.join(' or ');
    const wrongCluster = `no Service here uses a load balancer of ${names}, as if the kubeconfig were another cluster's`;
    return { untied: namesakes.length > 0 ? wrongCluster : undefined };
  }
  const stranger = namesakes.find(
    (each) => !isOurs(each) && (each.evidence.usedBy.length === 0 || each.placement.elsewhere),
  );
  const id = stranger?.part.resource.id;
  return {
    untied: id && `another cluster may have this name: nothing else ties load balancer ${id} to this one`,
  };
}
