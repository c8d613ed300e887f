/** What people do in the console. Each edit takes one of the controllers' resources of these kinds. */
import { clusterTag, LBC_CLUSTER_TAG, STACK_TAG, type Labels } from './names.js';
import { BALANCER, CLASSIC, GROUP, Refused, RULE, TARGETS, type Item, type Vpc } from './vpc.js';

type Edit = [kinds: string[], change: (item: Item, vpc: Vpc) => unknown];

const ALL = [CLASSIC, BALANCER, TARGETS, GROUP, RULE];
const mine = (vpc: Vpc, kind: string, fields: Partial<Item> = {}) =>
  vpc.add({
    kind,
    name: `mine-${vpc.next()}`,
    ...(kind === TARGETS && { port: 443, type: 'instance' }),
    ...fields,
  });
const copyRules = (vpc: Vpc) => {
  const copy = mine(vpc, GROUP);
  for (const { protocol, port, range, uses, description } of vpc.ofKind(
    RULE,
    ({ parent }) => parent === vpc.nodeGroupOf(vpc.home).id,
  ))
    mine(vpc, RULE, { parent: copy.id, protocol, port, range, uses, description });
  return copy;
};

/** Hands a load balancer over by the tags that the Load Balancer Controller goes by. */
const retag = (balancer: Item, vpc: Vpc, tags: Labels) => {
  const parts = [balancer, ...vpc.targetGroupsOf(balancer), ...balancer.uses.map((id) => vpc.item(id)!)];
  for (const part of parts.filter(({ labels }) => labels[STACK_TAG])) {
    if (Object.entries(tags).some(([key, value]) => part.labels[key] !== value)) part.givenAway = tags;
    Object.assign(part.labels, tags);
  }
};

const EDITS = {
  protect: [[BALANCER], (item) => (item.isProtected = true)],
  'tag to keep': [ALL, ({ labels }) => (labels['mooring-keep'] = '')],
  'tag for another cluster': [ALL, ({ labels }) => Object.assign(labels, clusterTag('staging'))],
  'tag for the accounts': [ALL, ({ labels }) => (labels.team = 'shop')],
  'give it to the neighbour': [
    [BALANCER],
    (item, vpc) => retag(item, vpc, { [LBC_CLUSTER_TAG]: vpc.neighbour.name }),
  ],
  'give it to Service b': [[BALANCER], (item, vpc) => retag(item, vpc, { [STACK_TAG]: 'shop/b' })],
  'delete the load balancer': [[CLASSIC, BALANCER], (item, vpc) => vpc.remove(item)],
  'add an endpoint service': [[BALANCER], (item) => (item.hasEndpointService = true)],
  'add a listener': [[BALANCER], ({ id }, vpc) => mine(vpc, TARGETS, { parent: id })],
  'register a machine': [
    [CLASSIC, TARGETS],
    ({ targets, type }, { bastion }) => targets.push(type === 'ip' ? bastion.address! : bastion.parent!),
  ],
  'move the traffic to a machine': [
    [CLASSIC, TARGETS],
    (item, { bastion }) => (item.targets = [item.type === 'ip' ? bastion.address! : bastion.parent!]),
  ],
  'forward to the target group': [
    [TARGETS],
    (item, vpc) => item.parent ?? vpc.forward(mine(vpc, BALANCER), [item]),
  ],
  'put the group on a machine': [[GROUP], ({ id }, { bastion }) => (bastion.uses = [...bastion.uses, id])],
  'put the group on a load balancer': [[GROUP], ({ id }, vpc) => mine(vpc, CLASSIC, { uses: [id] })],
  'admit the group to a database': [
    [GROUP],
    ({ id }, vpc) => mine(vpc, RULE, { parent: mine(vpc, GROUP).id, protocol: '-1', uses: [id] }),
  ],
  'admit the group to a port of the nodes': [
    [GROUP],
    ({ id }, vpc) =>
      vpc.ensure({ kind: RULE, parent: vpc.nodeGroupOf(vpc.home).id, protocol: 'tcp', port: 22, uses: [id] }),
  ],
  "copy the nodes' group": [[RULE], (_, vpc) => copyRules(vpc)],
  "copy the nodes' group for a machine": [
    [RULE],
    (_, vpc) => (vpc.bastion.uses = [...vpc.bastion.uses, copyRules(vpc).id]),
  ],
  'copy it with its tags': [
    [CLASSIC, BALANCER, TARGETS, GROUP],
    ({ kind, description, labels, port, type }, vpc) =>
      mine(vpc, kind, { description, port, type, labels: { ...labels } }),
  ],
} satisfies Record<string, Edit>;

export type EditName = keyof typeof EDITS;
export const EDIT_NAMES = Object.keys(EDITS) as EditName[];

export function editByHand(vpc: Vpc, name: EditName, which: number) {
  const [kinds, change]: Edit = EDITS[name];
  const items = vpc.items(
    ({ kind, madeFor, sharedIn }) => kinds.includes(kind) && (madeFor?.cluster ?? sharedIn) === vpc.home,
  );
  const item = items[which % items.length];
  try {
    if (item) change(item, vpc);
  } catch (error) {
    if (!(error instanceof Refused)) throw error;
  }
}
