import { boot, type FloatingIp } from '../../lab/openstack/index.js';
import { RECORDS, Team } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';
import { clusterIdOf } from '../../support/operator.js';
import { GREEN_NODE, type Snapshot } from './snapshot.js';

const ID = /[0-9a-f]{8}-[0-9a-f-]{27}|[0-9a-f]{32}/g;
const TIME = /\d{4}-\d\d-\d\dT[\d:.]+Z/g;

/**
 * Puts a snapshot into an empty cluster and a new simulator, with Mooring stopped. IDs are replaced by the
 * new ones, and times by the present. Names, addresses, tags and all else stay as the release wrote them.
 */
export async function restore(stage: Stage, snapshot: Snapshot) {
  const { plane, user } = stage;
  const { projectId, subnetId } = stage.cloud.accounts.demo;
  const { cloud } = snapshot;
  const ids = new Map([
    [snapshot.clusterId, await clusterIdOf(plane)],
    [snapshot.plan.scopes[0].project, projectId],
    [cloud.loadBalancers[0].vip_subnet_id, subnetId],
  ]);
  const mapped = <T>(value: T): T =>
    JSON.parse(
      JSON.stringify(value)
        .replace(ID, (id) => ids.get(id) ?? id)
        .replace(TIME, new Date().toISOString()),
    );
  const pick = (row: object, ...fields: string[]) =>
    mapped(Object.fromEntries(Object.entries(row).filter(([field]) => fields.includes(field))));

  const team = await Team.join(plane, 'shop');
  for (const { metadata, spec } of snapshot.services) {
    const created = await plane.api.create(team.path(), {
      metadata: pick(metadata, 'name', 'finalizers'),
      spec: pick(spec!, 'type', 'ports'),
    });
    ids.set(metadata.uid, created.metadata.uid);
  }

  for (const row of cloud.loadBalancers) {
    const listener = cloud.listeners.find(({ loadbalancers }) => loadbalancers[0].id === row.id)!;
    const pool = cloud.pools.find(({ id }) => id === listener.default_pool_id)!;
    const members = cloud.members[pool.id].map((each) =>
      pick(each, 'name', 'address', 'protocol_port', 'subnet_id'),
    );
    const default_pool = { ...pick(pool, 'name', 'protocol', 'lb_algorithm'), members };
    const created = await user.createLoadBalancer({
      ...pick(row, 'name', 'description', 'tags', 'vip_address'),
      listeners: [{ ...pick(listener, 'name', 'tags', 'protocol', 'protocol_port'), default_pool }],
    });
    const [createdListener] = await user.listeners.list({ loadbalancer_id: created.id });
    ids.set(row.id, created.id).set(row.vip_port_id, created.vip_port_id);
    ids.set(listener.id, createdListener.id).set(pool.id, createdListener.default_pool_id!);
  }

  // Only an admin may ask for an address, but the simulator hands them out in order.
  const inOrder = (a: FloatingIp, b: FloatingIp) =>
    a.floating_ip_address.localeCompare(b.floating_ip_address);
  for (const row of cloud.floatingIps.toSorted(inOrder)) {
    while (!ids.has(row.id)) {
      const created = await user.createFloatingIp(pick(row, 'description', 'port_id'));
      if (inOrder(created, row) > 0) throw new Error(`${row.floating_ip_address} has been handed out`);
      if (inOrder(created, row) === 0) ids.set(row.id, created.id);
      else await user.floatingIps.delete(created.id);
    }
  }

  for (const row of cloud.securityGroups) {
    ids.set(row.id, (await user.securityGroups.create(pick(row, 'name', 'description'))).id);
    for (const rule of row.security_group_rules.filter(({ direction }) => direction === 'ingress')) {
      await user.securityGroupRules.create(
        pick(rule, 'security_group_id', 'direction', 'protocol', 'port_range_min', 'port_range_max'),
      );
    }
  }
  await boot(user, GREEN_NODE);
  for (const { device_id, security_groups } of cloud.nodePorts) {
    const [port] = await user.ports.list({ device_id });
    const groups = security_groups.flatMap((id) => ids.get(id) ?? []);
    await user.ports.update(port.id, { security_groups: [...port.security_groups, ...groups] });
  }
  for (const kind of ['floatingIps', 'ports', 'securityGroups'] as const) {
    for (const { id, tags } of mapped(cloud[kind])) for (const tag of tags) await user[kind].addTag(id, tag);
  }

  for (const { metadata, status } of mapped(snapshot.services)) {
    await team.annotate(metadata.name, metadata.annotations!);
    await plane.api.patch(`${team.path(metadata.name)}/status`, { status });
    if (metadata.deletionTimestamp) await team.delete(metadata.name);
  }
  const restored = mapped(snapshot);
  for (const record of restored.records) {
    record.spec.service.createdAt = new Date(
      (await team.get(record.spec.service.name))!.metadata.creationTimestamp,
    ).toISOString();
    await plane.api.create(RECORDS, { ...record, metadata: pick(record.metadata, 'name', 'labels') });
  }
  return { team, ...restored };
}
