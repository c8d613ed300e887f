/** No mark of cloud-provider-gcp names a cluster, so another cluster's working load balancer looks just like a leak. */
import type { Resource } from '../../clouds/cloud.js';
import {
  ADDRESS,
  BACKEND_SERVICE,
  FIREWALL,
  FORWARDING_RULE,
  GLOBAL,
  HTTP_HEALTH_CHECK,
  locate,
  TARGET_POOL,
} from '../../clouds/gce/kinds.js';
import type { GceSettings } from '../../clouds/gce/settings.js';
import { allNames, type ClusterNames, type OrphanHints, type Part, type Unit } from '../../ownership/unit.js';
import { Multimap } from '../../support/multimap.js';
import { unique } from '../../support/values.js';
import { NOT_THE_CONTROLLERS } from '../convention.js';
import {
  balancerOf,
  checkBehind,
  clusterIdBehind,
  clusterIdIn,
  describedService,
  firewallFor,
  isDescribedAsClusterWide,
  isDescribedFor,
  linkOf,
  reliesOn,
} from './marks.js';

/** Where this cluster's controller works. On a Shared VPC, its firewall rules are in another project. */
export type Location = Pick<GceSettings, 'project' | 'networkProject' | 'region'>;

const HOSTED = 'it is in the host project, and may be for a load balancer of another project';

export class Project {
  private readonly parts = new Multimap<Resource>();
  private readonly usersByLink = new Multimap<Resource>();
  private readonly checksByFirewall = new Multimap<Resource>();
  private readonly reserved: Set<string | undefined>;

  constructor(
    private readonly resources: readonly Resource[],
    private readonly names: ClusterNames,
    private readonly location: Location,
  ) {
    for (const resource of resources) {
      this.parts.add([balancerOf(resource) ?? []].flat(), resource);
      this.usersByLink.add(resource.uses ?? [], resource);
      this.checksByFirewall.add([firewallFor(resource)?.name ?? []].flat(), resource);
    }
    this.reserved = new Set(resources.filter(({ kind }) => kind === ADDRESS).map(({ address }) => address));
  }

  units(): Unit[] {
    const balancers = unique(this.resources.flatMap((resource) => balancerOf(resource) ?? []));
    const others = this.resources.filter((resource) => !balancerOf(resource));
    return [
      ...balancers.flatMap((name) => this.balancer(name)),
      ...others.filter(clusterIdIn).map((resource) => this.clusterWide(resource)),
      ...others
        .filter(({ kind }) => kind === ADDRESS)
        .map((resource): Unit => ({
          parts: [{ resource, role: 'address', brought: 'the user reserved it' }],
        })),
    ];
  }

  private balancer(name: string): Unit | [] {
    const resources = this.parts
      .get(name)
      .toSorted((a, b) => Number(a.kind === ADDRESS) - Number(b.kind === ADDRESS));
    const service = resources
      .filter(({ kind }) => kind !== HTTP_HEALTH_CHECK)
      .map(describedService)
      .find(Boolean);
    const isMarked = (resource: Resource): boolean => isDescribedFor(resource, service ?? '');
    // The controller deletes by name, whatever the description says.
    const releasedAfter = [{ uidName: name }];
    const [head, ...rest] = resources.map((resource): Part => {
      const role = resource.kind === ADDRESS ? 'address' : 'core';
      if (!isMarked(resource)) return { resource, role, releasedAfter, brought: NOT_THE_CONTROLLERS };
      return {
        resource,
        role,
        releasedAfter,
        mark: { uidName: name, service },
        brought: resources.every(isMarked)
          ? undefined
          : 'the controller did not make all of its load balancer',
        borrowsAddress: role === 'core' && this.reserved.has(resource.address),
        neededBy: this.dependentsOf(resource, resources),
      };
    });
    if (!head) return [];
    const backends = resources.flatMap((resource) => resource.backends ?? []);
    return { parts: [head, ...rest], backends, asOrphan: this.doubtsAbout(resources) };
  }

  /** What still holds an address may be in production, so it takes a tie to this cluster even to be proposed. */
  private doubtsAbout(parts: readonly Resource[]): OrphanHints {
    const ambiguous = 'it may be for a Service of another cluster in this project';
    const holdsAddress = parts.some(({ address }) => address !== undefined);
    const bearsOurId = parts
      .flatMap(reliesOn)
      .some((used) => clusterIdIn(used) === (this.names.current ?? ''));
    const isHosted =
      this.location.networkProject !== this.location.project && parts.every(({ kind }) => kind === FIREWALL);
    return {
      leak: 'no LoadBalancer Service of this cluster has its UID',
      ambiguous,
      reliesOnCluster: parts.map(clusterIdBehind).find(Boolean),
      discredited: this.otherRegion(parts),
      untied: isHosted ? HOSTED : holdsAddress && !bearsOurId ? ambiguous : undefined,
    };
  }

  private clusterWide(resource: Resource): Unit {
    const { current, isEnding } = this.names;
    const id = clusterIdIn(resource) ?? '';
    const isKnownId = allNames(this.names).includes(id);
    // People choose such names too. The controller's own IDs are 16 hex digits, unless ingress-gce was given another.
    if (!isDescribedAsClusterWide(resource) || !(isKnownId || /^[0-9a-f]{16}$/.test(id))) {
      // The controller deletes by name, with whichever Service is the last.
      const releasedAfter = isKnownId ? [{}] : undefined;
      return { parts: [{ resource, role: 'core', releasedAfter, brought: NOT_THE_CONTROLLERS }] };
    }
    const neededBy = this.dependentsOf(resource, []);
    const isHosted =
      this.location.networkProject !== this.location.project &&
      resource.kind === FIREWALL &&
      neededBy.length === 0;
    return {
      parts: [{ resource, role: 'core', mark: {}, neededBy }],
      madeFor: 'cluster',
      backends: resource.backends,
      // While the present ID is not known, any ID may be it.
      usedBy: current === undefined || (id === current && !isEnding) ? ['the whole cluster'] : [],
      asOrphan: {
        leak: "nothing uses it, and its name does not bear this cluster's present ID",
        reliesOnCluster: id,
        ambiguous: 'another cluster in this project may have that ID',
        discredited: this.otherRegion([resource]),
        untied: isHosted ? HOSTED : undefined,
      },
    };
  }

  /** No link shows that a health check needs its firewall rule, or a load balancer its firewall rules and address. */
  private dependentsOf(resource: Resource, siblings: readonly Resource[]): readonly Resource[] {
    const ofKinds = (...kinds: string[]): Resource[] => siblings.filter(({ kind }) => kinds.includes(kind));
    if (resource.kind === ADDRESS) return ofKinds(FORWARDING_RULE);
    if (resource.kind !== FIREWALL) return this.usersByLink.get(linkOf(resource));
    if (checkBehind(resource)) return this.checksByFirewall.get(resource.name);
    return ofKinds(FORWARDING_RULE, TARGET_POOL, BACKEND_SERVICE);
  }

  /** A sibling in a federation has this cluster's ID, but a cluster has only one region. */
  private otherRegion(parts: readonly Resource[]): string | undefined {
    const { region } = this.location;
    const place = parts
      .flatMap((part) => locate(part)?.place ?? [])
      .find((each) => each !== GLOBAL && each !== region);
    return place && `its load balancer is in ${place}, and this cluster is in ${region}`;
  }
}
