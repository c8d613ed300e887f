/** What Mooring can see of the world: the cloud's rows and the cluster's manifests, with the truth left out. */
import type { CloudSession } from '../../../src/clouds/cloud.js';
import { PROJECT, type Node, type Service, type Thing, type World } from './world.js';

interface Row {
  kind: string;
  id: string;
  revision?: number;
}

export interface Access {
  /** Told just before Mooring's delete or tag takes effect. */
  onDelete(thing: Thing): void;
  onTag(thing: Thing, tag: string): void;
  /** May throw, as a failed request does. */
  onRead?(): void;
  project?: string;
  /** Opens a session with another cloud than the plain one of `sessionOf`. */
  connect?(access: Access): CloudSession;
}

export const connect = (world: World, access: Access) => access.connect?.(access) ?? sessionOf(world, access);

/** A session with the cloud. */
function sessionOf(world: World, { onDelete, onTag, onRead, project = PROJECT }: Access) {
  const rowOf = (thing: Thing) => ({
    kind: thing.kind,
    id: thing.id,
    project,
    name: thing.name,
    description: thing.description,
    address: thing.address,
    subnets: thing.subnets,
    parent: thing.parent,
    uses: thing.uses,
    otherUse: thing.otherUse,
    busy: thing.busy,
    revision: thing.revision,
    tags: thing.tags,
    createdAt: thing.madeAt + world.skew,
    updatedAt: thing.changedAt + world.skew,
    // Octavia's members take a read of their own.
    members:
      thing.kind === 'pool' ? thing.members?.map(({ address, madeAt }) => `${address}@${madeAt}`) : undefined,
    backends: thing.kind === 'pool' ? undefined : backendsOf(thing),
    ingressRules: thing.rules?.map(({ port }) => ({
      protocol: 'tcp',
      ports: [port, port] as const,
      description: '',
      remoteGroup: undefined,
    })),
  });
  const backendsOf = (thing: Thing | undefined) =>
    thing?.members?.map(({ name, address, subnet, server, port, madeAt }) => ({
      name,
      address,
      subnet,
      server,
      port,
      createdAt: madeAt + world.skew,
    }));
  const select = async (kind: string, test?: (thing: Thing) => boolean) => {
    onRead?.();
    return project === PROJECT ? world.all(kind, test).map(rowOf) : [];
  };
  const retag = async ({ id }: Row, change: (thing: Thing) => string[]) => {
    const thing = world.things.get(id);
    if (thing) world.edit(thing, { tags: change(thing) });
  };

  return {
    scope: { project, region: 'one' },
    clockOffset: () => world.skew,
    list: (kind: string) => select(kind),
    get: async (kind: string, id: string) => (await select(kind, (thing) => thing.id === id))[0],
    search: ({ kind, field, value }: { kind: string; field: string; value: string }) =>
      select(kind, (thing) => {
        const held = thing[(field === 'tag' ? 'tags' : field) as keyof Thing];
        return Array.isArray(held) ? held.some((each) => each === value) : held === value;
      }),
    withBackends: async <Read extends Row>(row: Read) => ({
      ...row,
      backends: backendsOf(world.things.get(row.id)),
    }),
    addTag: (row: Row, tag: string) =>
      retag(row, (thing) => (onTag(thing, tag), [...new Set([...thing.tags, tag])])),
    removeTag: (row: Row, tag: string) =>
      retag(row, (thing) => {
        if (tag === 'mooring-keep' && thing.claim === 'tagged to keep')
          throw new Error(`took a person's ${tag} off ${thing.kind} ${thing.id}`);
        return thing.tags.filter((each) => each !== tag);
      }),
    async delete({ id, revision }: Row, isStillJustified = () => true) {
      const thing = world.things.get(id);
      if (!thing) return { outcome: 'requested', wasGone: true } as const;
      const isBusy = thing.busy ?? (thing.kind === 'listener' && world.balancerOf(thing)?.busy);
      if (isBusy || thing.revision !== revision || !isStillJustified())
        return { outcome: 'later' as const, why: 'it is busy, or has changed' };
      onDelete(thing);
      world.delete(thing);
      return { outcome: 'requested' as const };
    },
  };
}

const timestamp = (time: number) => new Date(time).toISOString();

export const serviceManifest = (service: Service) => ({
  metadata: {
    ...{ uid: service.uid, namespace: 'shop', name: service.name, resourceVersion: service.resourceVersion },
    ...{ annotations: service.annotations, finalizers: service.finalizers },
    creationTimestamp: timestamp(service.createdAt),
    deletionTimestamp: service.deletedAt === undefined ? undefined : timestamp(service.deletedAt),
  },
  spec: {
    type: service.isLoadBalancer ? 'LoadBalancer' : 'ClusterIP',
    ports: [{ protocol: 'TCP', port: 80, nodePort: service.isLoadBalancer ? service.nodePort : undefined }],
    externalIPs: service.externalIPs,
    loadBalancerIP: service.loadBalancerIP,
    loadBalancerClass: service.loadBalancerClass,
  },
  status: {
    conditions: service.condition ? [service.condition] : [],
    loadBalancer: {
      ingress: [
        ...service.addresses.map((ip) => ({ ip })),
        ...(service.hostnames ?? []).map((hostname) => ({ hostname })),
      ],
    },
  },
});

export const nodeManifest = ({ name, server, providerID, address, createdAt }: Node) => ({
  metadata: { uid: server, name, resourceVersion: '1', creationTimestamp: timestamp(createdAt) },
  spec: { providerID },
  status: { addresses: [{ type: 'InternalIP', address }] },
});
