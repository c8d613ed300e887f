/** Cluster API Provider OpenStack, which can allocate one floating IP after another for a cluster's API server. */
import { z } from 'zod';
import type { Resource } from '../clouds/cloud.js';
import { FLOATING_IP } from '../clouds/openstack/kinds.js';
import { rightsTo } from '../kube/rights.js';
import { fullName, type Named } from '../kube/service.js';
import type { OrphanHints, Unit } from '../ownership/unit.js';
import { Multimap } from '../support/multimap.js';
import { indexBy, searchBy, type ClusterFacts, type Convention } from './convention.js';

const OPENSTACK_CLUSTERS = { group: 'infrastructure.cluster.x-k8s.io', plural: 'openstackclusters' };
const POOLS = { group: 'infrastructure.cluster.x-k8s.io', plural: 'openstackfloatingippools' };
const CLUSTERS = { group: 'cluster.x-k8s.io', plural: 'clusters' };
const SOURCES = [OPENSTACK_CLUSTERS, POOLS, CLUSTERS];

export const CAPO_RIGHTS = SOURCES.flatMap(({ group, plural }) =>
  rightsTo('list', { group, resource: plural }),
);

const CLUSTER_MARK = 'Created by cluster-api-provider-openstack cluster ';
const POOL_MARK = 'Created by cluster-api-provider-openstack OpenStackFloatingIPPool ';
const POOL_TAG = 'cluster-api-provider-openstack-fip-pool-';
const PAUSED = 'cluster.x-k8s.io/paused';
const CLUSTER_NAME = 'cluster.x-k8s.io/cluster-name';

/** Every address that one of its sources mentions is spared, a pool's included. */
export const capo: Convention = {
  name: 'capo',
  kinds: [FLOATING_IP],
  sources: SOURCES,
  links: (found) =>
    searchBy(
      FLOATING_IP,
      'description',
      found.map(({ description }) => description),
    ),
  read: readUnits,
};

const Text = z.string().nullish();
const Balancer = z.object({ ip: Text }).nullish();
const WithAddress = z.object({ floatingIP: Text });
const Metadata = z.object({
  namespace: z.string(),
  name: z.string(),
  labels: z.record(z.string(), z.string()).default({}),
  annotations: z.record(z.string(), z.string()).default({}),
  ownerReferences: z.array(z.object({ kind: z.string(), name: z.string() })).default([]),
});

const ClusterSchema = z.object({
  metadata: Metadata,
  spec: z.object({ paused: z.boolean().nullish() }).nullish(),
});

/** The fields of v1alpha3 to v1beta2 side by side. */
const OpenStackClusterSchema = z.object({
  apiVersion: z.string(),
  metadata: Metadata,
  spec: z
    .object({
      apiServerFloatingIP: Text,
      apiServer: WithAddress.nullish(),
      controlPlaneEndpoint: z.object({ host: Text }).nullish(),
      bastion: WithAddress.extend({
        enabled: z.boolean().nullish(),
        instance: WithAddress.nullish(),
      }).nullish(),
    })
    .nullish(),
  status: z
    .object({
      network: z.object({ apiServerLoadBalancer: Balancer }).nullish(),
      apiServerLoadBalancer: Balancer,
      apiServerManagedLoadBalancer: Balancer,
      bastion: WithAddress.nullish(),
      conditions: z.array(z.object({ type: z.string(), status: z.string() })).nullish(),
    })
    .nullish(),
});

interface Cluster extends Named {
  /** What follows CLUSTER_MARK. It cannot be split back into its parts, so it is only compared. */
  mark: string | undefined;
  isPaused: boolean;
  /** The field in which a person can name the API server's address. */
  addressField: string;
  apiAddresses: string[];
  bastionAddresses: string[];
  endpoint: string;
}

const present = (...values: (string | null | undefined)[]): string[] =>
  values.flatMap((value) => value || []);

function readCluster(object: unknown, paused: ReadonlySet<string>): Cluster {
  const { apiVersion, metadata, spec, status } = OpenStackClusterSchema.parse(object);
  const { namespace, name, labels, annotations, ownerReferences } = metadata;
  const owner = ownerReferences.find(({ kind }) => kind === 'Cluster')?.name ?? labels[CLUSTER_NAME];
  return {
    namespace,
    name,
    mark: owner && `${namespace}-${owner}`,
    isPaused:
      PAUSED in annotations ||
      paused.has(fullName({ namespace, name: owner ?? '' })) ||
      (status?.conditions ?? []).some((each) => each.type === 'Paused' && each.status === 'True'),
    addressField: /\/v1(alpha\d|beta1)$/.test(apiVersion)
      ? 'spec.apiServerFloatingIP'
      : 'spec.apiServer.floatingIP',
    apiAddresses: present(
      spec?.apiServerFloatingIP,
      spec?.apiServer?.floatingIP,
      spec?.controlPlaneEndpoint?.host,
      status?.network?.apiServerLoadBalancer?.ip,
      status?.apiServerLoadBalancer?.ip,
      status?.apiServerManagedLoadBalancer?.ip,
    ),
    bastionAddresses: present(
      spec?.bastion?.floatingIP,
      spec?.bastion?.instance?.floatingIP,
      status?.bastion?.floatingIP,
    ),
    endpoint: spec?.controlPlaneEndpoint?.host ?? '',
  };
}

function readUnits(resources: readonly Resource[], { objects }: ClusterFacts): Unit[] {
  const paused = objects(CLUSTERS)
    .map((object) => ClusterSchema.parse(object))
    .filter(({ metadata, spec }) => spec?.paused || PAUSED in metadata.annotations)
    .map(({ metadata }) => fullName(metadata));
  const clusters = new Multimap<Cluster>();
  for (const object of objects(OPENSTACK_CLUSTERS)) {
    const cluster = readCluster(object, new Set(paused));
    clusters.add(present(cluster.mark), cluster);
  }
  const describedAs = indexBy(resources, FLOATING_IP, ({ description }) => description);

  return resources.flatMap((resource): Unit | [] => {
    const { kind, description, parent, tags = [] } = resource;
    if (kind !== FLOATING_IP) return [];
    const parts = [{ resource, role: 'address', mark: {} }] as const;
    if (description.startsWith(POOL_MARK) || tags.some((tag) => tag.startsWith(POOL_TAG))) {
      // A pool keeps addresses detached on purpose, and takes its strays back.
      return { parts, usedBy: ['an OpenStackFloatingIPPool'] };
    }
    if (!description.startsWith(CLUSTER_MARK)) return [];
    const owner = description.slice(CLUSTER_MARK.length);
    if (parent !== undefined) return { parts, usedBy: [`port ${parent}`], asOrphan: { owner } };
    const leak = "it is a loose duplicate of the API server's address";
    return {
      parts,
      asOrphan: { owner, leak, ...doubtsAbout(clusters.get(owner), describedAs(description)) },
    };
  });
}

function doubtsAbout(
  [cluster, ...namesakes]: readonly Cluster[],
  siblings: readonly Resource[],
): OrphanHints {
  if (!cluster) {
    return {
      discredited: 'its OpenStackCluster is not here: it may be in another management cluster',
      runawayRemedy: 'Find the management cluster that holds it, and pause the Cluster there.',
    };
  }
  // The bastion's address bears the same description, and says nothing of whether the API server has one.
  const candidates = siblings.filter(({ address = '' }) => !cluster.bastionAddresses.includes(address));
  const attached = candidates.filter(({ parent }) => parent !== undefined);
  const recorded = candidates.find(({ address = '' }) => cluster.apiAddresses.includes(address));
  const working = recorded ?? attached[0];
  const label = `OpenStackCluster ${fullName(cluster)}`;

  const doubts = [
    namesakes.length > 0 && 'several OpenStackClusters give this same description',
    cluster.isPaused && `${label} is paused, and may be moving to another management cluster`,
    !working && `no other address of ${label} is attached or recorded, so it may need this one`,
    !recorded && /[a-z]/i.test(cluster.endpoint) && `the name ${cluster.endpoint} may point at it`,
  ];
  const address = attached.length > 1 && !recorded ? undefined : working?.address;
  return {
    discredited: doubts.find((doubt) => doubt !== false),
    ambiguous: attached.length > 1 ? 'several addresses of this description are in use' : undefined,
    runawayRemedy:
      `Deleting the duplicates does not stop it. Set ${cluster.addressField} of ${label} to ` +
      `${address ?? "the API server's address"} (it is then yours to delete), or upgrade the provider to v0.10 or later.`,
  };
}
