/**
 * Notices a Service that is served by resources with another cluster's tag. A restore from a backup looks like that,
 * and so does a live twin of the same name, whose load balancer this cluster's controller has taken over.
 * This only chooses the advice: it decides nothing about what may go.
 */
import { fullName } from '../kube/service.js';
import { TAKEN_TAG, taggedClusters } from '../ownership/tags.js';
import type { Inheritance, LoadBalancerRecord } from '../record/record.js';
import { oneLine } from '../support/text.js';
import { unique } from '../support/values.js';
import type { GuardFinding } from './judge.js';

/** Anyone in the project can write a tag, and the ID goes into a command that a person will paste. */
const CLUSTER_ID = /^\w[\w-]{0,62}$/;

export function inheritanceIn(
  findings: readonly GuardFinding[],
  { spec }: LoadBalancerRecord,
): Inheritance | undefined {
  if (spec.teardown ?? spec.withdrawn) return undefined;
  const serving = findings.filter(({ unit: { parts, madeFor, sharers = [] }, reason }) => {
    const marks = [...parts.map(({ mark }) => mark), ...sharers];
    return (
      reason !== 'OtherProject' &&
      !parts[0].brought &&
      parts.some((part) => spec.addresses.includes(part.resource.address ?? '')) &&
      (madeFor === 'pool' || marks.some((mark) => mark?.service === fullName(spec.service)))
    );
  });
  const tags = serving.flatMap(({ evidence }) => evidence.tags);
  const [clusterID, second] = unique(taggedClusters(tags)).filter((id) => id !== spec.clusterID);
  if (clusterID === undefined || second !== undefined || !CLUSTER_ID.test(clusterID)) return undefined;

  const contested = signOfLife(serving, tags);
  if (contested) return { clusterID, contested: oneLine(contested, 200) };
  // Until this cluster's controller has put its Nodes behind a load balancer, its status may just be a copy.
  const isUntied = serving.some(({ part, unit, placement }) => {
    return part === unit.parts[0] && unit.backends !== undefined && placement.tie !== 'nodes';
  });
  return isUntied ? undefined : { clusterID };
}

function signOfLife(serving: readonly GuardFinding[], tags: readonly string[]): string | undefined {
  const [stranger] = serving.flatMap(
    ({ evidence, placement }) => evidence.elsewhere ?? placement.addedTo ?? [],
  );
  if (stranger) return stranger;
  // A guard writes this tag when it sees its load balancer serve another cluster, which a dead one cannot.
  return tags.includes(TAKEN_TAG) ? `it has tagged them ${TAKEN_TAG}` : undefined;
}
