/** What the condition, `doctor` and the metric say of resources that still have another cluster's tag. */
import { Multimap } from '../support/multimap.js';
import { unique } from '../support/values.js';
import type { Inheritance, LoadBalancerRecord } from './record.js';

export interface Predecessor extends Inheritance {
  records: readonly LoadBalancerRecord[];
}

/** An adoption covers every Service, so one sign that the other cluster lives counts for all of them. */
export function predecessorsIn(records: readonly LoadBalancerRecord[]): Predecessor[] {
  const heirs = new Multimap<LoadBalancerRecord>();
  const idOf = ({ spec, status }: LoadBalancerRecord): string[] =>
    status.inheritedFrom && !spec.teardown && !spec.withdrawn ? [status.inheritedFrom.clusterID] : [];
  for (const record of records) heirs.add(idOf(record), record);
  return unique(records.flatMap(idOf)).map((clusterID) => {
    const own = heirs.get(clusterID);
    const [contested] = own.flatMap(({ status }) => status.inheritedFrom?.contested ?? []);
    return { clusterID, contested, records: own };
  });
}

export const inheritanceCause = ({ clusterID, contested }: Inheritance): string =>
  contested
    ? `another cluster, ${clusterID}, which may still be running (${contested})`
    : `another cluster, ${clusterID}, as after a restore from a backup`;

/** Never the command without its condition: the cloud cannot show that a cluster is gone. */
export const inheritanceAdvice = ({ clusterID, contested }: Inheritance): string =>
  contested
    ? 'do not adopt them, or delete the Service here, while that cluster runs: give each cloud controller its own --cluster-name'
    : `make sure that no running cluster has that ID (the UID of its kube-system namespace), and only then run "mooring sweep --adopt ${clusterID}"`;
