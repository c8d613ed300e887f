/** The leaks that have been reported of both controllers, and those that their source shows. */
import { expect } from 'vitest';
import { PATIENCE } from '../../../cluster/scenarios/harness/cluster.js';
import { awsAnnotations, bindingsIn, CCM, LBC } from '../../../lab/aws/index.js';
import { eventually } from '../../../lab/wait.js';
import { annotated, byClass, classic, IP_TARGETS, LOCAL, nlb, type Form } from '../harness/forms.js';
import type { AwsScenario } from '../harness/stage.js';
import { BALANCER, CLASSIC, GROUP, RULE, TARGET_GROUP } from '../harness/witness.js';

const kindChanges = (how: string, form: Form, type: string | null, leaksAlone: string[]): AwsScenario => ({
  name: `the annotation for an NLB is ${how} in mid-life`,
  leaksAlone,
  async play(stage) {
    await stage.serve('web', form);
    await stage.team.annotate('web', awsAnnotations({ type }));
    await stage.team.delete('web');
  },
});

const deletedByHand = (what: string, form: Form, leaksAlone: string[]): AwsScenario => ({
  name: `${what} is deleted by hand, and the controller skips the rest`,
  leaksAlone,
  async play(stage) {
    await stage.startController(CCM, { managesNlbGroups: true });
    const { balancer } = await stage.serve('web', form);
    await stage.person.deleteBalancer(balancer);
    await stage.team.delete('web');
  },
});

const stripped = (what: string, form: Form, leaksAlone: string[]): AwsScenario => ({
  name: `the finalizer is stripped from the Service of ${what}`,
  leaksAlone,
  async play(stage) {
    await stage.serve('web', form);
    await stage.deleteUnattended('web');
  },
});

export const ofCloudProvider: AwsScenario[] = [
  {
    name: "a deleted load balancer's interfaces hold its group for longer than the controller waits",
    leaksAlone: [GROUP],
    async play(stage) {
      const { group } = await stage.serve('web', classic());
      stage.aws.settings.lingerMs = Infinity;
      await stage.team.delete('web');
      await stage.controllerLetsGo('web', CCM);
      await stage.heldFor('web', `${group.id} is held by network interface`);
      stage.aws.settings.lingerMs = 0;
    },
  },
  {
    name: "a person's rule on another group holds a classic load balancer's group",
    leaksAlone: [GROUP],
    async play(stage) {
      const { person, judge } = stage;
      const { group } = await stage.serve('web', classic());
      const database = await person.createGroup('database');
      const rule = await person.addRule(database, { source: group.id, port: 5432 });
      await judge.want(database);
      const stopWanting = await judge.want(rule);
      await stage.team.delete('web');
      await stage.controllerLetsGo('web', CCM);
      await stage.heldFor('web', rule.id);
      await stopWanting();
      await rule.remove();
    },
  },
  {
    name: 'two groups of nodes are opened to an NLB, and one is closed',
    leaksAlone: [RULE],
    async play(stage) {
      await stage.addUntaggedNode();
      const { rules } = await stage.serve('web', nlb());
      expect(rules).toHaveLength(2);
      await stage.team.delete('web');
    },
  },
  {
    name: "a classic load balancer's create fails on the quota, after its group was made",
    leaksAlone: [GROUP],
    async play(stage) {
      const create = { caller: CCM, action: 'CreateLoadBalancer' };
      const quota = stage.aws.inject(create, { kind: 'error', code: 'TooManyLoadBalancers' });
      await stage.startController(CCM);
      await stage.team.create('web');
      await eventually(() => quota.hits > 0, PATIENCE);
      await stage.team.delete('web');
    },
  },
  {
    name: "an NLB's rules are on a group of nodes that lacks the cluster's tag",
    leaksAlone: [RULE, RULE],
    async play(stage) {
      await stage.addUntaggedNode({ replacesTheRest: true });
      await stage.serve('web', nlb({}, LOCAL));
      await stage.team.delete('web');
    },
  },
  kindChanges('added', classic(), 'nlb', [CLASSIC, GROUP, RULE]),
  kindChanges('removed', nlb(), null, [BALANCER, RULE, TARGET_GROUP]),
  {
    name: 'the type and the annotation for an NLB are dropped in one update',
    leaksAlone: [BALANCER, RULE, TARGET_GROUP],
    async play(stage) {
      const { service } = await stage.serve('web', nlb());
      const annotations = awsAnnotations({ type: null });
      await stage.team.patch('web', { metadata: { annotations }, spec: { type: 'ClusterIP' } });
      await stage.controllerLetsGo('web', CCM);
      await stage.released(service);
    },
  },
  {
    name: 'a VPC link holds an NLB until after its Service has been forced away',
    leaksAlone: [BALANCER, RULE, TARGET_GROUP],
    async play(stage) {
      const { aws } = stage;
      const { balancer, own } = await stage.serve('web', nlb());
      aws.setEndpointService(balancer.id, true);
      const stopWanting = await stage.judge.want(...own);
      await stage.team.delete('web');
      await eventually(
        () => aws.callsOf({ caller: CCM }).some(({ code }) => code === 'ResourceInUse'),
        PATIENCE,
      );
      await stage.killControllers();
      await stage.strip('web');
      await stage.heldFor('web', 'associated with another service');
      await stopWanting();
      aws.setEndpointService(balancer.id, false);
    },
  },
  deletedByHand('a classic load balancer', classic(), [GROUP, RULE]),
  deletedByHand('an NLB', nlb(), [GROUP, RULE, TARGET_GROUP]),
  stripped('a classic load balancer', classic(), [CLASSIC, GROUP, RULE]),
  stripped("cloud-provider-aws's NLB", nlb({}, LOCAL), [BALANCER, RULE, RULE, TARGET_GROUP]),
];

const STACK = [BALANCER, GROUP, TARGET_GROUP];

const renamed = (how: string, values?: Record<string, unknown>): AwsScenario => ({
  name: `the Load Balancer Controller restarts under another cluster name, ${how}`,
  leaksAlone: STACK,
  async play(stage) {
    await stage.serve('web', byClass());
    const { service, balancer } = await stage.change('web', [LBC], () =>
      stage.startController(LBC, { clusterName: 'renamed' }),
    );
    await stage.recorded(service, [balancer]);
    if (values) await stage.reconfigure(values);
    await stage.team.delete('web');
  },
});

export const ofLoadBalancerController: AwsScenario[] = [
  {
    name: "the Load Balancer Controller's finalizer is missing",
    leaksAlone: STACK,
    async play(stage) {
      await stage.serve('web', byClass());
      await stage.strip('web');
      await stage.team.delete('web');
    },
  },
  {
    name: 'an NLB, its target group and its TargetGroupBinding outlive their Service',
    leaksAlone: STACK,
    async play(stage) {
      const { team, plane } = stage;
      await stage.serve('web', annotated());
      const bindings = await plane.api.list(bindingsIn(team.namespace));
      await stage.deleteUnattended('web');
      await team.gone('web');
      expect(bindings).toHaveLength(1);
      expect(await plane.api.list(bindingsIn(team.namespace))).toEqual(bindings);
    },
  },
  {
    name: 'the type changes to ClusterIP while the annotations remain, and the NLB serves on',
    leaksAlone: STACK,
    async play(stage) {
      const { own } = await stage.serve('web', annotated(IP_TARGETS));
      const stopWanting = await stage.judge.want(...own);
      await stage.team.changeType('web', 'ClusterIP');
      await stage.looks(4);
      expect(await stage.team.isHeld('web')).toBe(stage.isGuarded);
      await stopWanting();
      await stage.deleteUnattended('web');
    },
  },
  {
    name: "with the backend group off, a node rule holds an NLB's group",
    leaksAlone: [GROUP, RULE],
    async play(stage) {
      await stage.addUntaggedNode();
      await stage.startController(LBC, { backendGroup: false });
      await stage.serve('web', byClass());
      // Once restarted, it knows only its Nodes' groups and those that have the cluster's tag.
      await stage.killControllers();
      await stage.endNode();
      await stage.team.delete('web');
      await stage.startController(LBC);
    },
  },
  renamed('of which Mooring is not told'),
  renamed('and the old one is among the former names', {
    clusterName: 'renamed',
    formerClusterNames: ['prod'],
  }),
];
