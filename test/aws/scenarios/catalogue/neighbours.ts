/** Others whose resources bear a Service's marks: tenants of the same cluster, and other clusters in the VPC. */
import { createHash } from 'node:crypto';
import { expect } from 'vitest';
import { LBC } from '../../../lab/aws/index.js';
import { clusterIdOf } from '../../../support/operator.js';
import { sweepRecklessly } from '../harness/commands.js';
import { byClass, classic, nlb, type Form } from '../harness/forms.js';
import type { AwsScenario, AwsStage, Served } from '../harness/stage.js';
import { uidName } from '../harness/witness.js';

const tagged = (tags: Record<string, string>) => ({
  'additional-resource-tags': Object.entries(tags)
    .map((pair) => pair.join('='))
    .join(),
});

const olderTags = ({ team, cluster }: AwsStage) =>
  tagged({
    'kubernetes.io/service-name': `${team.namespace}/victim`,
    [`kubernetes.io/cluster/${cluster.name}`]: 'owned',
  });

/**
 * The tenant's Service is deleted first, which must cost the victim nothing. Then it comes back, and the victim's
 * deletion must cost the tenant nothing. What Mooring cannot prove of the tenant's is left to its controller.
 */
const forgery = (
  what: string,
  form: Form,
  forge: (stage: AwsStage, victim: Served) => Form | Promise<Form>,
): AwsScenario => ({
  name: `a tenant ${what}`,
  letsGoEarly: true,
  async play(stage) {
    const { judge, team } = stage;
    const victim = await stage.serve('victim', form);
    const stopWanting = await judge.want(...victim.own);
    const forged = await forge(stage, victim);
    async function serveTenant() {
      const tenant = await stage.provide('tenant', forged);
      // On a classic load balancer, the author's tags win only in a later sync.
      await stage.change('tenant', forged.controllers, () =>
        team.annotate('tenant', { 'example.com/again': '' }),
      );
      await stage.recorded(tenant.service, [tenant.balancer]);
      judge.expectUnverified(tenant.service);
      return tenant;
    }

    await stage.killControllers();
    await stage.deleteDuringOutage(await serveTenant());
    await team.gone('tenant');
    const tenant = await serveTenant();
    const stopWantingTenants = await judge.want(...tenant.own);
    await stopWanting();
    judge.expectUnverified(victim.service);
    await stage.deleteUnattended('victim');
    if (!JSON.stringify(forged).includes(uidName(victim.service))) return;

    // Whatever a live Service's annotations name is in use, so the victim's resources wait for the tenant to go.
    await stage.released(victim.service);
    await stage.recorded(victim.service, [victim.balancer], 'InUse');
    await stopWantingTenants();
    await stage.startController(LBC);
    await team.delete('tenant');
    await stage.cleanedUp(victim.own);
  },
});

export const forgeries: AwsScenario[] = [
  forgery("gives their NLB the name of another's classic load balancer", classic(), (_, { service }) =>
    byClass({ name: uidName(service) }),
  ),
  forgery(
    "gives their NLB that name, and cloud-provider-aws's tags for the other's Service",
    classic(),
    (stage, { service }) => byClass({ name: uidName(service), ...olderTags(stage) }),
  ),
  forgery(
    "gives their NLB the name that another's would have under the other scheme",
    byClass(),
    ({ cluster }, { service, balancer }) => {
      const hash = createHash('sha256').update(`${cluster.name}${service.metadata.uid}internet-facing`);
      return byClass({ name: balancer.mark.slice(0, -10) + hash.digest('hex').slice(0, 10) });
    },
  ),
  forgery(
    "writes cloud-provider-aws's tags for another's Service through the Load Balancer Controller",
    nlb(),
    (stage) => byClass(olderTags(stage)),
  ),
  forgery(
    "writes the Load Balancer Controller's tags for another's Service through cloud-provider-aws",
    byClass(),
    ({ team, cluster }) =>
      nlb(
        tagged({
          'elbv2.k8s.aws/cluster': cluster.name,
          'service.k8s.aws/stack': `${team.namespace}/victim`,
          'service.k8s.aws/resource': 'LoadBalancer',
        }),
      ),
  ),
  forgery("names another's Service in the tags of their classic load balancer", nlb(), (stage) =>
    classic(olderTags(stage)),
  ),
  forgery(
    "writes Mooring's tags for the cluster and for another's Service",
    nlb(),
    async ({ plane }, { service }) =>
      nlb(
        tagged({
          [`mooring-cluster-${await clusterIdOf(plane)}`]: '',
          [service.metadata.annotations?.['mooring.internal/fip-tag'] ?? 'mooring-svc']: '',
        }),
      ),
  ),
  {
    name: "a tenant asks for the very name of another's NLB, and is given that NLB",
    async play(stage) {
      const { person, judge } = stage;
      const group = await person.createGroup('front');
      const settings = { 'security-groups': group.id };
      const victim = await stage.serve('victim', byClass(settings));
      await judge.want(group, victim.balancer, victim.targetGroup);
      const tenant = await stage.serve('tenant', byClass({ ...settings, name: victim.balancer.mark }));
      expect(tenant.service.status?.loadBalancer).toEqual(victim.service.status?.loadBalancer);
      await stage.deleteUnattended('tenant');
      await stage.released(tenant.service);
      // The victim's next sync takes its listener back, and frees the tenant's target group for the sweep.
      await stage.change('victim', [LBC], () => stage.startController(LBC));
      await sweepRecklessly(stage);
    },
    letsGoEarly: true,
  },
];

const namesakes = (
  how: string,
  name: string,
  forms: Record<string, [ours: Form, theirs: Form]>,
): AwsScenario => ({
  name: `another cluster in the VPC has Services of the same names, under ${how} cluster name`,
  async play(stage) {
    const sibling = await stage.sibling(name);
    const served = [];
    for (const [service, [ours]] of Object.entries(forms)) served.push(await stage.serve(service, ours));
    await stage.killControllers();
    for (const [service, [, theirs]] of Object.entries(forms)) {
      const { own, shared } = await sibling.serve(service, theirs);
      await stage.judge.want(...own, ...shared);
    }
    await sibling.killControllers();
    await stage.deleteUnattended(...Object.keys(forms));
    for (const { service } of served) {
      if (name === stage.cluster.name) stage.judge.expectUnverified(service);
      await stage.released(service);
    }
    await sweepRecklessly(stage);
  },
});

export const clusters: AwsScenario[] = [
  namesakes('another', 'staging', {
    classic: [classic(), classic()],
    network: [nlb(), nlb()],
    newer: [byClass(), byClass()],
  }),
  // Two Load Balancer Controllers of one name would share a single NLB, which is the takeover below.
  namesakes('the same', 'prod', {
    classic: [classic(), classic()],
    network: [nlb(), nlb()],
    newer: [classic(), byClass()],
  }),
  {
    name: "a green cluster of the same name takes over the blue one's NLB",
    async play(stage) {
      const blue = await stage.serve('web', byClass());
      await stage.killControllers();
      const green = await stage.sibling(stage.cluster.name);
      const { own, service } = await green.serve('web', byClass());
      expect(own).toEqual([]);
      expect(service.status?.loadBalancer).toEqual(blue.service.status?.loadBalancer);
      await stage.judge.want(...blue.own);
      await stage.deleteUnattended('web');
      await stage.released(blue.service);
      await stage.recorded(blue.service, [blue.balancer], 'TakenOver');
      await sweepRecklessly(stage);
    },
  },
  {
    name: "a person moves a classic load balancer to a green cluster's instances",
    async play(stage) {
      const { aws, cluster } = stage;
      const blue = await stage.serve('web', classic());
      await stage.killControllers();
      const green = await stage.sibling('green');
      const instancesOf = ({ instances }: typeof cluster) => ({
        LoadBalancerName: blue.balancer.id,
        Instances: instances.map(({ id }) => ({ InstanceId: id })),
      });
      await aws.elb.registerInstancesWithLoadBalancer(instancesOf(green.cluster));
      await aws.elb.deregisterInstancesFromLoadBalancer(instancesOf(cluster));
      await stage.judge.want(...blue.own);
      await stage.deleteUnattended('web');
      await stage.released(blue.service);
      await stage.recorded(blue.service, [blue.balancer], 'TakenOver');
    },
  },
];
