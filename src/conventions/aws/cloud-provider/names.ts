/** The names and descriptions that cloud-provider-aws gives to what it makes. */
import {
  CLASSIC,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  type AwsResource,
  type TargetGroup,
} from '../../../clouds/aws/kinds.js';
import { digest } from '../../../support/hash.js';
import { hasStemOf, namedIn } from '../marks.js';

/** Its own `--cluster-name`, which few set. The name in its tags is another setting. */
export const DEFAULT_CLUSTER_NAME = 'kubernetes';

export const MTU_RULE = 'kubernetes.io/rule/nlb/mtu';
export const CLIENT_RULE = 'kubernetes.io/rule/nlb/client=';
const HEALTH_RULE = 'kubernetes.io/rule/nlb/health=';

export const ruleDescriptionsOf = (balancer: string): string[] => [
  CLIENT_RULE + balancer,
  HEALTH_RULE + balancer,
];

export const classicGroupName = (balancer: string): string => `k8s-elb-${balancer}`;

const CLASSIC_GROUP = /^Security group for Kubernetes ELB (\S+) \((\S+)\)$/;

export const serviceOfClassicGroup = ({ description }: AwsResource): string | undefined =>
  CLASSIC_GROUP.exec(description)?.[2];

/** The load balancer that its name or its description gives, which is named after a Service's UID. */
export function balancerOf({ kind, name, description }: AwsResource): string | undefined {
  const [balancer = ''] = /\ba[0-9a-f]{31}\b/.exec(kind === RULE ? description : name) ?? [];
  const isExact =
    ((kind === CLASSIC || kind === LOAD_BALANCER) && name === balancer) ||
    (kind === SECURITY_GROUP &&
      name === classicGroupName(balancer) &&
      CLASSIC_GROUP.exec(description)?.[1] === balancer) ||
    (kind === RULE && ruleDescriptionsOf(balancer).includes(description));
  return balancer && isExact ? balancer : undefined;
}

const LAST_PORT = 65_535;

/** A whole search holds the process up for a sixth of a second, and its answer never changes. */
const searched = new Map<string, boolean>();
const MOST_SEARCHED = 10_000;

/**
 * The hash covers the Service's port, which only a listener shows, so each port is tried.
 * Later releases add the type of address.
 */
export function isTargetGroupOf(cluster: string, service: string, group: TargetGroup): boolean {
  const { name, port: nodePort, protocol, targetType, check, ipAddressType } = group;
  const named = namedIn(service);
  if (!hasStemOf(named, name)) return false;
  const hash = name.slice(-10);
  const before = cluster + named.namespace + named.name;
  const after = [nodePort, protocol, targetType, check.protocol, check.interval].join('');
  const key = [before, after, ipAddressType, hash].join(' ');
  if (searched.size >= MOST_SEARCHED) searched.clear();
  if (!searched.has(key)) searched.set(key, fitsAPort(before, [after, after + ipAddressType], hash));
  return searched.get(key) === true;
}

function fitsAPort(before: string, afters: readonly string[], hash: string): boolean {
  for (let port = 1; port <= LAST_PORT; port++)
    if (afters.some((after) => digest('sha1', before, port, after).startsWith(hash))) return true;
  return false;
}
