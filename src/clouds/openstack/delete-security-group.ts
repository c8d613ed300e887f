import type { Deletion, Resource } from '../cloud.js';
import type { KeyedLock } from '../keyed-lock.js';
import { failed, type Request } from '../transport.js';
import type { Api } from './api.js';
import { PORT, SECURITY_GROUP } from './kinds.js';
import { fetchRows, type Query } from './paging.js';
import { describeReply, neutronErrorType } from './replies.js';
import { about, deleteRow, getRow, hasVanished, ifMatch, later } from './rest.js';
import { PortGroupsRow, projectOf } from './rows.js';

const NEEDED_FIELDS: Query = ['id', 'project_id', 'tenant_id', 'security_groups'].map((name) => [
  'fields',
  name,
]);

export async function deleteSecurityGroup(api: Api, group: Resource, portLock: KeyedLock): Promise<Deletion> {
  const portIds = await findPorts(api, group.id);
  if (portIds.length === 0) return deleteRow(api.send, api.collections.of(SECURITY_GROUP), group);

  let isDetached = true;
  for (const portId of portIds) {
    if (!(await portLock.run(portId, () => detach(api, portId, group.id)))) isDetached = false;
  }
  // With many nodes this takes a while, so the delete waits for the caller's next fresh look.
  return later(isDetached ? 'it has just been detached from its ports' : 'a port still uses it');
}

/** An unreadable port is passed over: if it has the group, Neutron refuses the delete. */
async function findPorts({ send, scope, collections }: Api, groupId: string): Promise<string[]> {
  const ports = collections.of(PORT);
  const query: Query = [[ports.projectFilter, scope.project], ...NEEDED_FIELDS];
  const rows = await fetchRows(send, ports, query, (row) => PortGroupsRow.safeParse(row).data);
  return rows
    .filter((port) => projectOf(port) === scope.project && port.security_groups.includes(groupId))
    .map(({ id }) => id);
}

/**
 * A write replaces the port's whole list, and two that overlap can both pass If-Match, the second
 * undoing the first. Hence the caller's lock, and the read afterwards. True if the group is off the port.
 */
async function detach({ send, collections }: Api, portId: string, groupId: string): Promise<boolean> {
  const ports = { ...collections.of(PORT), schema: PortGroupsRow };
  const port = await getRow(send, ports, portId);
  if (!port?.security_groups.includes(groupId)) return true;

  const request: Request = {
    ...about(ports, portId, 'detach a security group from'),
    method: 'PUT',
    headers: ifMatch(port.revision_number),
    body: { port: { security_groups: port.security_groups.filter((id) => id !== groupId) } },
  };
  const reply = await send(request);
  // A 404 can also mean that one of the other groups was deleted after the read.
  const isStale =
    [409, 412].includes(reply.status) || neutronErrorType(reply.body) === 'SecurityGroupNotFound';
  if (isStale) return false;
  if (reply.status !== 200 && !(await hasVanished(send, ports, portId, reply)))
    throw failed(request, describeReply(reply));
  return !(await getRow(send, ports, portId))?.security_groups.includes(groupId);
}
