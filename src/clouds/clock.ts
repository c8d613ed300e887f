import type { CloudReader, Resource } from './cloud.js';

/** The same resource, dated by the API server's clock, so that its age can be compared with a Service's or a Node's. */
export function onClusterClock(resource: Resource, cloud: CloudReader, clusterOffset: number): Resource {
  const offset = cloud.clockOffset(resource.kind);
  if (offset === clusterOffset) return resource;
  // While the cloud's time is not known, neither is any age.
  const corrected = <Dated extends { createdAt?: number }>(dated: Dated): Dated => ({
    ...dated,
    createdAt: offset === undefined ? undefined : dated.createdAt && dated.createdAt - offset + clusterOffset,
  });
  return { ...corrected(resource), backends: resource.backends?.map(corrected) };
}
