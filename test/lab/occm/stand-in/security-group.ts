import type { SecurityGroup } from '../../openstack/resources.js';
import type { Sync } from './provider.js';

// Each write of a port's groups is unconditional, as upstream's is: two workers can undo each other's.

async function findGroup({ cloud, names }: Sync): Promise<SecurityGroup | undefined> {
  const [first, second] = await cloud.securityGroups.list({ name: names.securityGroup });
  if (second) throw new Error(`found several security groups named ${names.securityGroup}`);
  return first;
}

export async function ensureSecurityGroup(sync: Sync): Promise<void> {
  const { cloud, names, service } = sync;
  const { id } =
    (await findGroup(sync)) ??
    (await cloud.securityGroups.create({
      name: names.securityGroup,
      description: names.securityGroupDescription,
    }));

  const rules = await cloud.securityGroupRules.list({ security_group_id: id });
  const { ports } = service.spec;
  for (const { nodePort, protocol } of ports) {
    if (!nodePort || rules.some((rule) => rule.port_range_min === nodePort)) continue;
    await cloud.securityGroupRules.create({
      security_group_id: id,
      direction: 'ingress',
      protocol: protocol.toLowerCase(),
      port_range_min: nodePort,
      port_range_max: nodePort,
    });
  }
  for (const rule of rules) {
    if (!ports.some(({ nodePort }) => nodePort === rule.port_range_min))
      await cloud.securityGroupRules.delete(rule.id);
  }

  // The group is never taken off a server that has stopped being a Node.
  for (const { serverId, address } of sync.nodes) {
    for (const port of await cloud.ports.list({ device_id: serverId })) {
      const isMember = port.fixed_ips.some(({ ip_address }) => ip_address === address);
      if (!isMember || port.security_groups.includes(id)) continue;
      await cloud.ports.update(port.id, { security_groups: [...port.security_groups, id] });
    }
  }
}

export async function deleteSecurityGroup(sync: Sync): Promise<void> {
  const { cloud } = sync;
  const group = await findGroup(sync);
  if (!group) return;
  for (const port of await cloud.ports.list({ security_groups: group.id })) {
    await cloud.ports.update(port.id, {
      security_groups: port.security_groups.filter((id) => id !== group.id),
    });
  }
  await cloud.securityGroups.delete(group.id);
}
