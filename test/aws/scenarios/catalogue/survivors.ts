/** What must outlive a Service. The controllers are mostly away, so that every delete is Mooring's. */
import { expect } from 'vitest';
import { awsAnnotations, CCM, clusterTag, LBC, MOORING, startAwsLab } from '../../../lab/aws/index.js';
import { sweepRecklessly } from '../harness/commands.js';
import { byClass, classic, IP_TARGETS, nlb, type Form } from '../harness/forms.js';
import { stackOf } from '../harness/other-owners.js';
import type { AwsScenario, AwsStage, Served } from '../harness/stage.js';

const PROTECTED = { attributes: 'deletion_protection.enabled=true' };

/** All that was made for the Service stays, and its record says why. */
const spared = (
  name: string,
  form: Form,
  reason: string,
  byHand?: (stage: AwsStage, served: Served) => Promise<unknown>,
): AwsScenario => ({
  name,
  async play(stage) {
    await stage.startController(CCM, { managesNlbGroups: true });
    const served = await stage.serve('web', form);
    await stage.killControllers();
    await byHand?.(stage, served);
    await stage.judge.wantAllThatExists();
    await stage.deleteUnattended('web');
    await stage.released(served.service);
    await stage.recorded(served.service, [served.balancer], reason);
    if (reason !== 'KeepAnnotation') return;

    // Nothing in the cloud shows this wish, so the record stays to hold the sweep off.
    stage.judge.expectUnverified(served.service);
    await sweepRecklessly(stage);
  },
});

const protect = ({ person }: AwsStage, { balancer }: Served) => person.setProtection(balancer, true);

export const brought: AwsScenario[] = [
  {
    name: 'the Elastic IPs of NLBs of both controllers stay',
    async play(stage) {
      for (const [name, form] of Object.entries({ older: nlb, newer: byClass })) {
        const address = await stage.person.allocateAddress();
        await stage.judge.want(address);
        await stage.serve(name, form({ 'eip-allocations': address.id, scheme: 'internet-facing' }));
      }
      await stage.deleteUnattended('older', 'newer');
    },
  },
  ...[false, true].map((isTagged): AwsScenario => ({
    name: `brought security groups stay${isTagged ? ", though they have the cluster's tag" : ''}, and so does the node rule from one`,
    async play(stage) {
      const { person, judge, cluster } = stage;
      const tags = isTagged ? clusterTag(cluster.name) : {};
      const [first, extra] = [
        await person.createGroup('front', tags),
        await person.createGroup('extra', tags),
      ];
      await stage.startController(CCM, { managesNlbGroups: true });
      const { service, balancer, rules } = await stage.provide(
        'classic',
        classic({ 'security-groups': first.id }),
      );
      expect(rules).toHaveLength(1);
      await judge.want(first, extra, ...rules);
      await stage.recorded(service, [balancer]);
      await stage.serve('extra', classic({ 'extra-security-groups': extra.id }));
      await stage.serve('network', nlb({ 'security-groups': extra.id }));
      await stage.serve('newer', byClass({ 'security-groups': extra.id }));
      await stage.deleteUnattended('classic', 'extra', 'network', 'newer');
    },
  })),
  {
    name: 'a target group that the Service names in its actions stays, and the NLB goes',
    async play(stage) {
      const { balancer } = await stage.serve('web', byClass());
      await stage.killControllers();
      const own = await stage.person.createTargetGroup('legacy');
      await stage.judge.want(own);
      const action = { type: 'forward', forwardConfig: { targetGroups: [{ targetGroupARN: own.id }] } };
      await stage.team.annotate('web', {
        'service.beta.kubernetes.io/actions.TCP-8443': JSON.stringify(action),
      });
      await stage.person.forward(balancer, own);
      await stage.deleteUnattended('web');
    },
  },
  spared(
    'an NLB that a person has pointed at their own target group stays',
    byClass(),
    'Taken',
    async ({ person }, { balancer }) => person.forward(balancer, await person.createTargetGroup('legacy')),
  ),
  spared(
    'an NLB that a person has given a target outside the cluster stays',
    byClass(IP_TARGETS),
    'TakenOver',
    ({ aws }, { targetGroup }) =>
      aws.elbv2.registerTargets({ TargetGroupArn: targetGroup.id, Targets: [{ Id: '10.9.0.1', Port: 80 }] }),
  ),
];

export const wishes: AwsScenario[] = [
  spared(
    'an NLB under deletion protection by annotation stays, with all its parts',
    byClass(PROTECTED),
    'Protected',
  ),
  spared('an NLB that was protected by hand stays, with all its parts', byClass(), 'Protected', protect),
  spared(
    "cloud-provider-aws's NLB that was protected by hand stays, with all its parts",
    nlb(),
    'Protected',
    protect,
  ),
  spared(
    'an NLB stays whose protection was asked for while the controller was down',
    byClass(),
    'KeepAnnotation',
    ({ team }) => team.annotate('web', awsAnnotations(PROTECTED)),
  ),
  spared(
    'a classic load balancer that a person tagged mooring-keep stays, with all its parts',
    classic(),
    'KeepTag',
    ({ person }, { balancer }) => person.tag(balancer, { 'mooring-keep': '' }),
  ),
  spared(
    'an NLB that its Service tagged mooring-keep stays, with all its parts',
    byClass({ 'additional-resource-tags': 'mooring-keep=true' }),
    'KeepTag',
  ),
];

export const othersOwn: AwsScenario[] = [
  {
    name: "an Ingress's, a Gateway's and Auto Mode's resources stay, even with a Service's tags",
    async play(stage) {
      const { service } = await stage.serve('web', byClass());
      await stage.killControllers();
      const tags = {
        'elbv2.k8s.aws/cluster': stage.cluster.name,
        'service.k8s.aws/stack': `${stage.team.namespace}/web`,
        'service.k8s.aws/resource': 'LoadBalancer',
      };
      for (const owner of ['ingress', 'gateway', 'autoMode'] as const) await stackOf(stage, owner, { tags });
      await stage.deleteUnattended('web');
      await stage.released(service);
      await sweepRecklessly(stage);
    },
  },
  {
    name: 'an Auto Mode Service is not held, and its NLB is left to AWS',
    async play(stage) {
      const { team, plane } = stage;
      const { hostname } = await stackOf(stage, 'autoMode');
      const service = await team.create('web', { spec: { loadBalancerClass: 'eks.amazonaws.com/nlb' } });
      await plane.api.patch(`${team.path('web')}/status`, {
        status: { loadBalancer: { ingress: [{ hostname }] } },
      });
      await stage.serve('witness', classic());
      expect(await team.isHeld('web')).toBe(false);
      expect(await team.record(service)).toBeUndefined();
      await team.delete('web');
      await team.delete('witness');
    },
  },
  {
    name: 'the shared backend group and the shared node rules outlive the last Service',
    async play(stage) {
      const shared = [
        ...(await stage.serve('older', nlb())).shared,
        ...(await stage.serve('newer', byClass())).shared,
      ];
      expect(shared).toHaveLength(3);
      await stage.judge.want(...shared);
      await stage.deleteUnattended('older', 'newer');
    },
  },
  {
    name: 'a node rule stays while a later Service with the same node port relies on it, and is then swept',
    async play(stage) {
      const { team, aws } = stage;
      const first = await stage.serve('first', nlb());
      const refusal = aws.inject({ caller: MOORING, action: /^Revoke/ }, { kind: 'throttle' });
      const annotations = awsAnnotations({ type: null });
      await team.patch('first', { metadata: { annotations }, spec: { type: 'ClusterIP' } });
      await stage.controllerLetsGo('first', CCM);
      const second = await stage.serve('second', nlb({}, { ports: first.service.spec!.ports }));
      expect(second.rules).toEqual([]);
      const stopWanting = await stage.judge.want(...first.rules);
      await stage.recorded(first.service, first.rules, 'InUse');
      refusal.remove();
      await stage.released(first.service);
      await stage.looks(2);
      await stopWanting();
      // The first Service's record has given up its claim, and the rule does not name the second.
      await team.delete('second');
      await team.gone('second');
      await sweepRecklessly(stage);
    },
  },
  {
    name: "a copy of an NLB's node rule on another group stays",
    async play(stage) {
      const { service, rules } = await stage.serve('web', nlb());
      const original = (await stage.aws.inventory()).rules.find(({ id }) => id === rules[0].id)!;
      const group = await stage.person.createGroup('copy-of-the-nodes');
      await stage.judge.want(group, await stage.person.addRule(group, { ...original, port: original.from }));
      stage.judge.expectUnverified(service);
      await stage.deleteUnattended('web');
      await stage.released(service);
      await sweepRecklessly(stage);
    },
  },
];

interface Holder {
  id: string;
  remove(): Promise<unknown>;
}

const held = (
  name: string,
  form: Form,
  hold: (stage: AwsStage, served: Served) => Promise<Holder>,
): AwsScenario => ({
  name: `${name}, and the Service waits until it is gone`,
  async play(stage) {
    const served = await stage.serve('web', form);
    const holder = await hold(stage, served);
    const stopWanting = await stage.judge.want(holder, served.group);
    await stage.deleteUnattended('web');
    await stage.heldFor('web', holder.id);
    await stopWanting();
    await holder.remove();
  },
});

const admitting =
  (port?: number) =>
  async ({ person, judge }: AwsStage, { group }: Served) => {
    const database = await person.createGroup('database');
    await judge.want(database);
    return person.addRule(database, { source: group.id, port });
  };

export const holders: AwsScenario[] = [
  held("a person's rule holds an NLB's group", byClass(), admitting(5432)),
  held(
    "a person's rule that looks like a node rule holds a classic load balancer's group",
    classic(),
    admitting(),
  ),
  held("a person's interface holds a classic load balancer's group", classic(), ({ person }, { group }) =>
    person.createInterface(group),
  ),
  {
    name: 'an endpoint service holds an NLB, and the Service waits until it is gone',
    async play(stage) {
      const { balancer, own } = await stage.serve('web', byClass());
      stage.aws.setEndpointService(balancer.id, true);
      const stopWanting = await stage.judge.want(...own);
      await stage.team.delete('web');
      await stage.heldFor('web', 'associated with another service');
      await stopWanting();
      stage.aws.setEndpointService(balancer.id, false);
      await stage.startController(LBC);
    },
  },
];

/** From there everything reads as absent. `mislead` returns what puts Mooring right again. */
const misled = (what: string, mislead: (stage: AwsStage) => Promise<() => unknown>): AwsScenario => ({
  name: `Mooring is given the wrong ${what}, and holds the Service until that is mended`,
  async play(stage) {
    const { own } = await stage.serve('web', nlb());
    const mend = stage.mooring && (await mislead(stage));
    const stopWanting = await stage.judge.want(...own);
    await stage.deleteUnattended('web');
    await stage.heldFor('web', 'The cloud cannot be read');
    await stopWanting();
    await mend?.();
  },
});

export const misconfigurations: AwsScenario[] = [
  misled('VPC', async (stage) => stage.reconfigure({ aws: { vpcId: (await stage.aws.createVpc()).id } })),
  misled('account', async (stage) => {
    const other = await startAwsLab();
    const [replica] = stage.mooring!.replicas;
    const restartWith = async (env: Record<string, string>) => {
      replica.options.env = env;
      await replica.restart();
    };
    stage.afterwards(async () => {
      if (replica.options.env?.AWS_ENDPOINT_URL === other.url) await restartWith(stage.aws.env());
      await other.close();
    });
    await restartWith(other.env());
    return () => restartWith(stage.aws.env());
  }),
];
