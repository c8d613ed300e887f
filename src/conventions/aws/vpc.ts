/** The resources that were read, indexed by how they refer to each other. */
import {
  CLASSIC,
  isAws,
  LOAD_BALANCER,
  RULE,
  SECURITY_GROUP,
  TARGET_GROUP,
  type AwsResource,
  type Kind,
  type OfKind,
  type Rule,
} from '../../clouds/aws/kinds.js';
import type { Resource } from '../../clouds/cloud.js';
import { allNames, type ClusterNames } from '../../ownership/unit.js';
import { Multimap } from '../../support/multimap.js';
import { unique } from '../../support/values.js';
import type { ClusterFacts } from '../convention.js';
import { clustersIn, otherOwnerIn, SERVICE_TAG, STACK_TAG } from './marks.js';

/**
 * Each controller passes on the tags that a Service's author asks for, the other controller's among them.
 * Only cloud-provider-aws makes a classic load balancer and its group, and no author can choose their names.
 */
export const hasBothMarks = ({ kind, name, labels }: AwsResource): boolean =>
  kind !== CLASSIC &&
  !/^k8s-elb-a[0-9a-f]{31}$/.test(name) &&
  labels[SERVICE_TAG] !== undefined &&
  labels[STACK_TAG] !== undefined;

export class Vpc {
  readonly all: readonly AwsResource[];
  readonly names: ClusterNames;
  private readonly byId: Map<string | undefined, AwsResource>;
  /** The cluster names in the tags of the groups that machines have. */
  readonly namesOnMachines: ReadonlySet<string | undefined>;
  private readonly children = new Multimap<AwsResource>();
  private readonly users = new Multimap<AwsResource>();

  constructor(
    resources: readonly Resource[],
    private readonly cluster: ClusterFacts,
  ) {
    this.names = cluster.names;
    this.all = resources.filter(isAws);
    this.byId = new Map(this.all.map((resource) => [resource.id, resource]));
    const occupied = ofKind(SECURITY_GROUP, this.all).filter(({ isOnMachines }) => isOnMachines);
    this.namesOnMachines = new Set(occupied.flatMap(({ labels }) => clustersIn(labels)));
    for (const resource of this.all) {
      this.children.add([resource.parent ?? []].flat(), resource);
      this.users.add(resource.uses ?? [], resource);
    }
  }

  /** Those that a controller's marks can prove. */
  candidates<Wanted extends Kind>(kind: Wanted): OfKind<Wanted>[] {
    return ofKind(kind, this.all).filter((each) => !otherOwnerIn(each.labels) && !hasBothMarks(each));
  }

  get(id: string | undefined): AwsResource | undefined {
    return this.byId.get(id);
  }

  childrenOf<Wanted extends Kind>({ id }: Pick<Resource, 'id'>, kind: Wanted): OfKind<Wanted>[] {
    return ofKind(kind, this.children.get(id));
  }

  usersOf<Wanted extends Kind>(handle: string, kind: Wanted): OfKind<Wanted>[] {
    return ofKind(kind, this.users.get(handle));
  }

  balancersWith({ id }: OfKind<typeof SECURITY_GROUP>): AwsResource[] {
    return [...this.usersOf(id, CLASSIC), ...this.usersOf(id, LOAD_BALANCER)];
  }

  /** The rules on other groups that let this one in. */
  rulesAdmitting({ id }: OfKind<typeof SECURITY_GROUP>): Rule[] {
    return this.usersOf(id, RULE).filter(({ isIngress, parent }) => isIngress && parent !== id);
  }

  isOurName(cluster: string | undefined): boolean {
    return allNames(this.names).includes(cluster ?? '');
  }

  /** The instances whose security groups are tagged with this cluster's name. */
  serversOfOurName(): string[] {
    const groups = ofKind(SECURITY_GROUP, this.all).filter((group) => this.isOurName(this.clusterOf(group)));
    return unique(groups.flatMap(({ servers }) => servers));
  }

  /** Of the clusters in a resource's tags, this one if it is among them. */
  clusterOf({ labels }: Pick<AwsResource, 'labels'>): string | undefined {
    const clusters = clustersIn(labels);
    return clusters.find((name) => this.isOurName(name)) ?? clusters[0];
  }

  /** The console copies a group's rules with their descriptions, so a rule is a controller's only on the nodes' groups. */
  isOnNodes(rule: Rule): boolean {
    const { labels, servers, addresses = [] } = rule.host;
    const { nodes } = this.cluster;
    return (
      (this.isOurName(this.clusterOf({ labels })) && !this.isOnNamesakes(rule)) ||
      servers.some((server) => nodes.runOn(server)) ||
      addresses.some((address) => nodes.at(address))
    );
  }

  /** Its group has this cluster's tag and is on machines, none of which is a Node here: another cluster may have the name. */
  isOnNamesakes({ host: { labels, servers } }: Rule): boolean {
    const { nodes } = this.cluster;
    const isOnOthers =
      !nodes.unreadable && servers.length > 0 && !servers.some((server) => nodes.runOn(server));
    return isOnOthers && this.isOurName(this.clusterOf({ labels }));
  }

  /** The target groups in service that a rule for this port may be letting in. Another cluster's can send to these Nodes too. */
  reliantOn(port: string): AwsResource[] {
    return this.usersOf(port, TARGET_GROUP).filter(({ parent }) => parent !== undefined);
  }
}

const ofKind = <Wanted extends Kind>(kind: Wanted, resources: readonly AwsResource[]): OfKind<Wanted>[] =>
  resources.filter((resource): resource is OfKind<Wanted> => resource.kind === kind);
