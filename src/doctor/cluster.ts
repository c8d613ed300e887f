import { z } from 'zod';
import type { KubeApi } from '../kube/api.js';
import { readClusterId } from '../kube/connect.js';
import { failure, ok, type Check } from '../support/check.js';

/** The guard asks who it is with a SelfSubjectReview, and the webhooks use matchConditions. */
const OLDEST_MINOR = 28;

const VersionSchema = z.object({ gitVersion: z.string(), minor: z.string() });

/** Throws if the cluster cannot be read at all. */
export async function checkCluster(api: KubeApi): Promise<Check> {
  const clusterId = await readClusterId(api);
  const { gitVersion, minor } = VersionSchema.parse(await api.list('/version'));
  // Some providers report a minor version such as `28+`.
  return parseInt(minor, 10) < OLDEST_MINOR
    ? failure(
        'cluster',
        `Kubernetes ${gitVersion} is too old for the guard`,
        `upgrade to 1.${OLDEST_MINOR} or later`,
      )
    : ok('cluster', `Kubernetes ${gitVersion}, cluster ID ${clusterId}`);
}
