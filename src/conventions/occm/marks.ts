/** The names, descriptions and tags that openstack-cloud-controller-manager gives to what it makes. */
import type { Resource } from '../../clouds/cloud.js';
import { fullName, uidName, type Named } from '../../kube/service.js';
import type { Mark } from '../../ownership/unit.js';

export const NAME_PREFIX = 'kube_service_';
export const CLUSTER_ID_PREFIX = 'kube_cluster_id_';
const ADDRESS_PREFIX = 'Floating IP for Kubernetes external service ';
const LONGEST_MARK = 255;

export const balancerName = (cluster: string, { namespace, name }: Named): string =>
  `${NAME_PREFIX}${cluster}_${namespace}_${name}`.slice(0, LONGEST_MARK);

export const addressDescription = (cluster: string, service: Named): string =>
  `${ADDRESS_PREFIX}${fullName(service)} from cluster ${cluster}`.slice(0, LONGEST_MARK);

export const groupName = (uid: string, service: string): string =>
  `lb-sg-${uid}-${service.replace('/', '-')}`;

/** A cluster name may hold underscores; a namespace and a name cannot. */
const NAME = /kube_service_(?<cluster>.+)_(?<namespace>[^_]+)_(?<name>[^_]+)$/;
const ADDRESS = /service (?<namespace>\S+)\/(?<name>\S+) from cluster (?<cluster>.+)$/;
const GROUP =
  /^Security Group for (?<namespace>\S+)\/(?<name>\S+) Service LoadBalancer in cluster (?<cluster>.+)$/;
/** Releases before v1.14 name a Service only by its UID, and the oldest name no cluster. */
const LEGACY_NAME = /^a[0-9a-f]{31}$/;
const LEGACY_DESCRIPTION = /service (?<uidName>a[0-9a-f]{31})(?: from cluster (?<cluster>.+))?$/;

/** A mark of the greatest length may have been cut short, and then names no Service exactly. */
export const isCutShort = (text: string): boolean => new TextEncoder().encode(text).length >= LONGEST_MARK;

/** What a load balancer's marks and its security group's have in common. */
export const namesIn = ({ uidName, service }: Mark = {}): (string | undefined)[] => [uidName, service];

function readMark(pattern: RegExp, text: string): Mark | undefined {
  if (isCutShort(text)) return undefined;
  const { cluster, namespace, name } = pattern.exec(text)?.groups ?? {};
  return cluster && namespace && name ? { cluster, service: fullName({ namespace, name }) } : undefined;
}

/** Reads a load balancer's name, or the tag of a Service that uses it. */
export const nameMark = (text: string): Mark | undefined =>
  text.startsWith(NAME_PREFIX) ? (readMark(NAME, text) ?? {}) : undefined;

/** A rename leaves the description as it was, so this is the cluster that made it. */
export const describedCluster = ({ description }: Resource): string | undefined =>
  / from cluster (.+)$/.exec(description)?.[1];

export const balancerMark = (balancer: Resource): Mark | undefined =>
  LEGACY_NAME.test(balancer.name)
    ? { uidName: balancer.name, cluster: describedCluster(balancer) }
    : nameMark(balancer.name);

/** The load balancer name in a listener's or a pool's own. Old releases put the port's number after it, not before. */
export function ownerInName({ kind, name }: Resource): string | undefined {
  const owner =
    (RegExp(`^${kind}_\\d+_(.+)$`).exec(name) ?? RegExp(`^${kind}_(.+)_\\d+$`).exec(name))?.[1] ?? '';
  return owner.startsWith(NAME_PREFIX) || LEGACY_NAME.test(owner) ? owner : undefined;
}

export function listenerMark(listener: Resource): Mark | undefined {
  const owner = ownerInName(listener);
  if (owner === undefined) return undefined;
  if (isCutShort(listener.name) || !owner.startsWith(NAME_PREFIX)) {
    // Its name is cut short or from an old release, but a current controller has tagged it too.
    return listener.tags?.map(nameMark).find(Boolean) ?? {};
  }
  return nameMark(owner);
}

export function addressMark({ description }: Resource): Mark | undefined {
  if (!description.startsWith(ADDRESS_PREFIX)) return undefined;
  return readMark(ADDRESS, description) ?? { ...LEGACY_DESCRIPTION.exec(description)?.groups };
}

/** The controller deletes an address with these words anywhere in its description, whichever Service they name. */
export const isReleasable = ({ description }: Resource): boolean =>
  description.includes(ADDRESS_PREFIX.trim());

/** The Services that the controller waits for before it deletes a load balancer. It deletes none that a user named. */
export function tenantsOf(balancer: Resource): Mark[] | undefined {
  const mark = balancerMark(balancer);
  const tagged = (balancer.tags ?? []).flatMap((tag) => nameMark(tag) ?? []);
  return mark && (tagged.length > 0 ? tagged : [mark]);
}

/** Each description that a release has written. Early ones misspelt "Security". */
const DESCRIPTIONS = [
  /^(?:Floating IP for )?Kubernetes external service \S+(?: from cluster .+)?$/,
  /^Securi?ty Group for (?:loadbalancer service \S+|\S+ Service LoadBalancer(?: in cluster .+)?)$/,
];

/** Someone has edited the description, or has changed the Service in the name and not in the description. */
export function isEdited({ description }: Resource, { service }: Mark): boolean {
  if (description === '') return false;
  if (isCutShort(description))
    return !/^(?:Floating IP for |Kubernetes external |Securi?ty Group )/.test(description);
  const described = /^Kubernetes external service (\S+\/\S+)/.exec(description)?.[1];
  return (
    !DESCRIPTIONS.some((form) => form.test(description)) || (described ?? service) !== (service ?? described)
  );
}

export const uidInGroupName = (name: string): string | undefined => /^lb-sg-([0-9a-f-]{36})-/.exec(name)?.[1];

/** Undefined unless the name is the controller's, and agrees with the description. */
export function groupMark({ name, description }: Resource): Mark | undefined {
  const uid = uidInGroupName(name);
  const described = readMark(GROUP, description);
  if (uid === undefined || (described?.service && name !== groupName(uid, described.service)))
    return undefined;
  return { ...described, uidName: uidName({ uid }) };
}

/** The ID of the load balancer for which the cloud made this port. */
export const madeFor = ({ name }: Resource): string | undefined =>
  /^(?:octavia-lb|ovn-lb-vip|loadbalancer)-([0-9a-f-]+)$/.exec(name)?.[1];

export const isBoundTo = ({ parent }: Resource, balancerId: string): boolean =>
  parent === balancerId || parent === `lb-${balancerId}`;
