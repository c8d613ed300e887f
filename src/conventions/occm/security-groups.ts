import type { Backend, IngressRule, Resource } from '../../clouds/cloud.js';
import { PORT, SECURITY_GROUP } from '../../clouds/openstack/kinds.js';
import { FIRST_NODE_PORT } from '../../kube/node.js';
import { uidName } from '../../kube/service.js';
import type { Unit } from '../../ownership/unit.js';
import { Multimap } from '../../support/multimap.js';
import { indexBy, NOT_THE_CONTROLLERS } from '../convention.js';
import { groupMark, isEdited, madeFor, namesIn, uidInGroupName } from './marks.js';

/** A group is a unit of its own: it opens one Service's node ports, and goes with it even if the load balancer stays. */
export function groupUnits(resources: readonly Resource[], balancers: readonly Unit[]): Unit[] {
  const portsWith = indexBy(resources, PORT, ({ uses }) => uses);
  const groupsNaming = indexBy(resources, SECURITY_GROUP, ({ uses }) => uses);
  const groupsFor = indexBy(resources, SECURITY_GROUP, (group) => groupMark(group)?.service);
  const balancersFor = new Multimap<Resource>();
  for (const { parts, sharers = [] } of balancers) {
    const names = [parts[0].mark, ...sharers].flatMap(namesIn).flatMap((name) => name ?? []);
    balancersFor.add(names, parts[0].resource);
  }

  const unitOf = (resource: Resource): Unit => {
    const mark = groupMark(resource);
    if (!mark) {
      // The controller deletes by name, whatever the description says.
      const uid = uidInGroupName(resource.name);
      const releasedAfter = uid ? [{ uidName: uidName({ uid }) }] : undefined;
      return { parts: [{ resource, role: 'core', releasedAfter, brought: NOT_THE_CONTROLLERS }] };
    }
    const replacedFor = groupsFor(mark.service).flatMap((group) => groupMark(group)?.uidName ?? []);
    const taken = isEdited(resource, mark) ? 'it has a new description' : undefined;
    return {
      parts: [{ resource, role: 'core', mark, replacedFor, taken }],
      // Old releases put the group on the VIP port, and not on the Nodes' ports.
      backends: portsWith(resource.id)
        .filter((port) => !madeFor(port))
        .map(asBackend),
      addedTo: additionTo(resource, groupsNaming(resource.id)),
      companions: namesIn(mark).flatMap((name) => balancersFor.get(name ?? '')),
      asOrphan: { untied: mark.service ? undefined : 'its marks name no Service that can be checked' },
    };
  };
  return resources.filter(({ kind }) => kind === SECURITY_GROUP).map(unitOf);
}

/** A port that no server has may still serve one, as a virtual IP does, so its own ID stands for the server. */
const asBackend = ({ id, address, subnets, parent }: Resource): Backend => ({
  address,
  subnet: subnets?.[0],
  server: parent ?? id,
});

const FIRST_UNPRIVILEGED_PORT = 1024;

const opensOneFrom = (first: number, { ports, description }: IngressRule): boolean =>
  ports !== undefined && ports[0] === ports[1] && ports[0] >= first && !description;

/** `naming` are the groups whose rules have this one as their remote group. Neutron deletes those rules with it. */
function additionTo({ id, ingressRules: rules = [] }: Resource, naming: Resource[]): string | undefined {
  const isDefault = rules.some((rule) => opensOneFrom(FIRST_NODE_PORT, rule));
  // Old releases opened the Service's own ports and ICMP's "fragmentation needed", and named the group in the Nodes'.
  const isOld =
    !isDefault && rules.some(({ protocol, ports }) => protocol === 'icmp' && ports?.join() === '3,4');
  const user = naming.find((group) => {
    const theirs = group.ingressRules?.filter(({ remoteGroup }) => remoteGroup === id) ?? [];
    return !(isOld && theirs.length > 0 && theirs.every((rule) => opensOneFrom(FIRST_NODE_PORT, rule)));
  });
  if (user) return `a rule of security group ${user.id} names it`;
  // A cluster's node ports can start lower, but one from the default start up suggests that they do not.
  const first = isDefault ? FIRST_NODE_PORT : FIRST_UNPRIVILEGED_PORT;
  const isAsMade = isOld || rules.every((rule) => opensOneFrom(first, rule) && !rule.remoteGroup);
  return isAsMade ? undefined : 'it has a rule that the controller did not make';
}
