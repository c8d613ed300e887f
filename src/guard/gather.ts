import { onClusterClock } from '../clouds/clock.js';
import { describeScope, type CloudReader, type Resource, type Scope } from '../clouds/cloud.js';
import { follow, type Link } from '../clouds/follow.js';
import type { ClusterFacts, ServiceConvention } from '../conventions/convention.js';
import type { Nodes } from '../kube/node.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { subjectOf, type ClusterView } from '../record/references.js';
import type { ClusterNames } from '../ownership/unit.js';
import { messageOf } from '../support/errors.js';
import { oneLine } from '../support/text.js';
import { sameJson, unique } from '../support/values.js';

/** The cluster as the guard knows it. */
export interface WatchedCluster extends ClusterView {
  nodes(): Nodes;
  /** Since when no Service can have come and gone unseen. */
  watchingSince(): number;
  /** How far the API server's clock is ahead of the guard's. */
  clockOffset(): number;
}

/** Whose resources to read. */
export interface Target {
  record: LoadBalancerRecord;
  cluster: WatchedCluster;
  convention: ServiceConvention;
  /** As they are configured now. */
  clusterNames: ClusterNames;
}

/**
 * All or nothing: a verdict rests on several reads, so one that fails leaves every resource unknown.
 * After a whole read, a recorded resource that is not among those found is confirmed absent.
 */
export type CloudRead = { scope: Scope; found: Resource[]; asked?: Link[] } | { unreadable: string };

export const unreadable = (error: unknown): CloudRead => ({ unreadable: oneLine(messageOf(error), 300) });

/** A record's earlier names count only where the cluster's own ID changes by itself, with no operator to declare it. */
export function clusterFactsOf({ record, cluster, convention, clusterNames }: Target): ClusterFacts {
  const { current, former } = clusterNames;
  const remembered = convention.clusterNamesIn ? record.status.clusterNames : [];
  const names = {
    ...clusterNames,
    former: unique([...remembered, ...former]).filter((name) => name !== current),
  };
  return { names, nodes: cluster.nodes(), objects: () => [] };
}

export async function gather(reader: CloudReader, target: Target, earlier?: CloudRead): Promise<CloudRead> {
  const { record, cluster, convention } = target;
  const { scope } = reader;
  const recordedScope = record.status.scope;
  if (recordedScope && !sameJson(scope, recordedScope)) {
    // From anywhere else, every resource looks absent.
    return {
      unreadable: `the record is for ${describeScope(recordedScope)}, but the login is for ${describeScope(scope)}`,
    };
  }
  const subject = subjectOf(record, cluster.service(record.uid));
  const facts = clusterFactsOf(target);
  try {
    const { found, asked } = await follow(reader, {
      known: subject.resources,
      linksFrom: (soFar) => [
        ...convention.links(soFar, facts),
        ...convention.searches(subject, facts.names, soFar),
      ],
      earlier: earlier && 'found' in earlier ? earlier.asked : undefined,
    });
    const dated = found.map((resource) => onClusterClock(resource, reader, cluster.clockOffset()));
    return { scope, found: dated, asked };
  } catch (error) {
    return unreadable(error);
  }
}
