import type { AwsResource } from '../../clouds/aws/kinds.js';
import type { Mark, Part, Unit } from '../../ownership/unit.js';
import { hasKeepTag } from '../../ownership/tags.js';
import { clustersIn } from './marks.js';
import { signOfLife, takenByTag } from './units.js';
import type { Vpc } from './vpc.js';

/** What all of a cluster's Services share. The next Service will need it, so it goes only while the cluster is drained. */
export function sharedUnit(
  resource: AwsResource,
  links: Pick<Part, 'neededBy' | 'waitsFor'>,
  vpc: Vpc,
): Unit {
  const { isEnding = false, current, former } = vpc.names;
  const cluster = current || former[0];
  const labels = { ...('host' in resource && resource.host.labels), ...resource.labels };
  const others = clustersIn(labels).filter((name) => !vpc.isOurName(name));
  // A name is a claim. Whichever machines bear it use what is shared under it, even with no load balancer at present.
  const servers = 'host' in resource ? resource.host.servers : vpc.serversOfOurName();
  return {
    parts: [
      { resource, role: 'core', mark: {}, releasedAfter: releasedDespiteTags(resource, vpc), ...links },
    ],
    madeFor: 'cluster',
    servesAll: isEnding,
    backends: isEnding ? servers.map((server) => ({ server, exists: true })) : undefined,
    usedBy: [...(isEnding ? [] : ['the whole cluster']), ...others.map((name) => `cluster ${name}`)],
    asOrphan: { reliesOnCluster: cluster, signOfLife: signOfLife(cluster, vpc) },
  };
}

/** A controller leaves what is in use, but reads no tag that a person has set. Any Service may be its last. */
export const releasedDespiteTags = (resource: AwsResource, vpc: Vpc): Mark[] | undefined =>
  hasKeepTag(resource.tags ?? []) || takenByTag({ resource }, vpc) ? [{}] : undefined;
