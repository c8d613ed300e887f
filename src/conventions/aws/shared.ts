import type { AwsResource } from '../../clouds/aws/kinds.js';
import type { Part, Unit } from '../../ownership/unit.js';
import { clustersIn } from './marks.js';
import type { Vpc } from './vpc.js';

/** What all of a cluster's Services share. The next Service will need it, so it goes only while the cluster is drained. */
export function sharedUnit(
  resource: AwsResource,
  links: Pick<Part, 'neededBy' | 'waitsFor'>,
  vpc: Vpc,
): Unit {
  const { isEnding = false } = vpc.names;
  const labels = { ...('host' in resource && resource.host.labels), ...resource.labels };
  const others = clustersIn(labels).filter((name) => !vpc.isOurName(name));
  // A name is a claim. Whichever machines bear it use what is shared under it, even with no load balancer at present.
  const servers = 'host' in resource ? resource.host.servers : vpc.serversOfOurName();
  return {
    parts: [{ resource, role: 'core', mark: {}, ...links }],
    madeFor: 'cluster',
    servesAll: isEnding,
    backends: isEnding ? servers.map((server) => ({ server, exists: true })) : undefined,
    usedBy: [...(isEnding ? [] : ['the whole cluster']), ...others.map((name) => `cluster ${name}`)],
    asOrphan: { reliesOnCluster: vpc.names.current || vpc.names.former[0] },
  };
}
