import type { Resource } from './cloud.js';

/**
 * The same resource, dated by the API server's clock, so that its age can be compared with a Service's or a Node's.
 * `offset` is how far the cloud's clock is ahead of that one. If it is not known, neither is any age.
 */
export function onClusterClock(resource: Resource, offset: number | undefined): Resource {
  if (offset === 0) return resource;
  const corrected = <Dated extends { createdAt?: number }>(dated: Dated): Dated => ({
    ...dated,
    createdAt: dated.createdAt === undefined || offset === undefined ? undefined : dated.createdAt - offset,
  });
  return { ...corrected(resource), backends: resource.backends?.map(corrected) };
}
