/** What a Service's author can ask for, honestly or not. */
import type { Cluster, Service } from '../world.js';
import {
  ACTIONS,
  afterUid,
  AUTO_MODE_CLASS,
  balancerName,
  clusterTag,
  key,
  LBC_CLASS,
  providerTags,
  stackTags,
  type Labels,
} from './names.js';
import { BALANCER, GROUP, TARGETS, type Vpc } from './vpc.js';

export const STYLES = {
  classic: {},
  nlb: { annotations: { [key('type')]: 'nlb' } },
  class: { loadBalancerClass: LBC_CLASS },
  external: { annotations: { [key('type')]: 'external', [key('nlb-target-type')]: 'ip' } },
  'auto mode': { loadBalancerClass: AUTO_MODE_CLASS },
} satisfies Record<string, Partial<Service>>;
export type Style = keyof typeof STYLES;

/** `other` is the name of a Service at home, which may be gone or yet to come. */
type Extra = (vpc: Vpc, other: string, cluster: Cluster) => Labels;

const tags = (labels: Labels) => ({
  [key('additional-resource-tags')]: Object.entries(labels)
    .map((pair) => pair.join('='))
    .join(','),
});
const lastNamed = ({ lives, home }: Vpc, name: string) =>
  [...lives.values()].findLast(({ cluster, last }) => cluster === home && last.name === name)?.last;
const madeFor = (vpc: Vpc, kind: string, name: string) =>
  vpc.ofKind(kind, (item) => item.madeFor?.cluster === vpc.home && item.madeFor.last.name === name).at(-1);
const optional = (suffix: string, value: string | undefined) => (value ? { [key(suffix)]: value } : {});
const action = (target: object) => ({ [ACTIONS]: JSON.stringify([target]) });
const uidNameOf: Extra = (vpc, other) => {
  const service = lastNamed(vpc, other);
  return optional('name', service && afterUid(service));
};

export const EXTRAS = {
  protection: () => ({ [key('attributes')]: 'deletion_protection.enabled=true' }),
  'a name': (vpc) => optional('name', `public-${vpc.next()}`),
  'its own group': (vpc, _, { name }) =>
    optional('security-groups', vpc.ensure({ kind: GROUP, name: 'brought', labels: clusterTag(name) }).id),
  'its own target group': (vpc) =>
    action({
      targetGroupARN: vpc.add({ kind: TARGETS, name: `brought-${vpc.next()}`, port: 443, type: 'ip' }).id,
    }),
  'another backend': (_, other) => action({ serviceName: other }),
  "another's group": (vpc, other) => optional('security-groups', madeFor(vpc, GROUP, other)?.id),
  "another's target group": (vpc, other) => action({ targetGroupARN: madeFor(vpc, TARGETS, other)?.id }),
  "another's load balancer": (vpc, other) => optional('name', madeFor(vpc, BALANCER, other)?.name),
  "another's UID name": uidNameOf,
  "another's hashed name": (vpc, other) => {
    const service = lastNamed(vpc, other);
    return optional('name', service && balancerName(vpc.home.name, service));
  },
  "another's provider tags": ({ home }, other) => tags(providerTags(home.name, other)),
  "another's UID name and tags": (vpc, other, cluster) => ({
    ...uidNameOf(vpc, other, cluster),
    ...tags(providerTags(vpc.home.name, other)),
  }),
  "another's stack tags": ({ home }, other) => tags(stackTags(home.name, other, 'LoadBalancer')),
  "another's stack tags for a group": ({ home }, other) =>
    tags(stackTags(home.name, other, 'ManagedLBSecurityGroup')),
  "this cluster's tags": ({ home }) => tags({ ...clusterTag(home.name), [`mooring-cluster-${home.id}`]: '' }),
} satisfies Record<string, Extra>;
export type ExtraName = keyof typeof EXTRAS;

export function manifestOf(
  vpc: Vpc,
  cluster: Cluster,
  style: Style,
  extra: ExtraName | undefined,
  other: string,
) {
  const { annotations, loadBalancerClass }: Partial<Service> = STYLES[style];
  const extras: Record<string, Extra> = EXTRAS;
  return {
    loadBalancerClass,
    annotations: { ...annotations, ...(extra && extras[extra]!(vpc, other, cluster)) },
  };
}
