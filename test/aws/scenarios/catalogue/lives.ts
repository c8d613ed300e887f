/** The ways in which a Service's life can end, and what can go wrong meanwhile. */
import { expect } from 'vitest';
import { PATIENCE } from '../../../cluster/scenarios/harness/cluster.js';
import { awsAnnotations, CCM, LBC, MOORING } from '../../../lab/aws/index.js';
import { eventually } from '../../../lab/wait.js';
import { sweepRecklessly } from '../harness/commands.js';
import { annotated, byClass, classic, IP_TARGETS, nlb, NO_ANNOTATIONS, type Form } from '../harness/forms.js';
import type { AwsScenario, AwsStage } from '../harness/stage.js';
import { BALANCER, CLASSIC, GROUP, RULE, TARGET_GROUP } from '../harness/witness.js';

const STACK = [BALANCER, GROUP, TARGET_GROUP];
const NODE_PORT = { type: 'NodePort' };
const DELETES = /^(Delete|Revoke)/;

async function serveEachKind(stage: AwsStage) {
  await stage.startController(CCM, { managesNlbGroups: true });
  return [
    await stage.serve('classic', classic()),
    await stage.serve('network', nlb()),
    await stage.serve('newer', byClass()),
  ];
}

const crash = (what: string, form: Form): AwsScenario => ({
  name: `Mooring is killed after each of its first two deletes of ${what}`,
  async play(stage) {
    await stage.serve('web', form);
    const [replica] = stage.mooring?.replicas ?? [];
    const kills = stage.aws.after({ caller: MOORING, action: DELETES }, () => replica.kill(), { times: 2 });
    await stage.deleteUnattended('web');
    for (const count of replica ? [1, 2] : []) {
      await eventually(() => kills.hits >= count && !replica.running, PATIENCE);
      expect(await stage.team.isHeld('web')).toBe(true);
      await replica.launch();
    }
    await eventually(() => replica?.ready ?? true, PATIENCE);
  },
});

const recreated = (what: string, form: Form): AwsScenario => ({
  name: `a Service is forced away and made again, and the new one takes over ${what}`,
  async play(stage) {
    const { team, aws } = stage;
    const first = await stage.serve('web', form);
    const outage = aws.inject(
      { caller: MOORING },
      { kind: 'error', code: 'ServiceUnavailable', status: 503 },
    );
    await stage.deleteUnattended('web');
    if (stage.isGuarded) await team.annotate('web', { 'mooring.internal/skip-wait': 'in a hurry' });
    await team.gone('web');
    // cloud-provider-aws makes a new NLB, and a target group can serve only one.
    const isReplaced = form.controllers.includes(CCM);
    if (isReplaced) await stage.person.deleteBalancer(first.balancer);
    const second = await stage.provide('web', {
      ...form,
      spec: { ...form.spec, ports: first.service.spec!.ports },
    });
    expect(second.targetGroup).toBeUndefined();
    const inherited = first.own.filter((each) => !isReplaced || each !== first.balancer);
    const stopWanting = await stage.judge.want(...inherited, ...second.own);
    outage.remove();
    await stage.recorded(second.service, [first.targetGroup]);
    await stage.looks(4);
    await stopWanting();
    await stage.deleteUnattended('web');
    await team.gone('web');
    // The node rule names the first Service, whose record gave up its claim when the second came to rely on it.
    if (isReplaced) await sweepRecklessly(stage);
  },
  letsGoEarly: true,
});

export const endings: AwsScenario[] = [
  {
    name: 'Services of each kind are deleted while both controllers work',
    async play(stage) {
      for (const { service } of await serveEachKind(stage)) await stage.team.delete(service.metadata.name);
    },
  },
  {
    name: 'Services of each kind are deleted while both controllers are down',
    async play(stage) {
      await stage.deleteDuringOutage(...(await serveEachKind(stage)));
    },
  },
  {
    name: 'a namespace is deleted while both controllers are down',
    async play(stage) {
      const { plane, team } = stage;
      const path = `/api/v1/namespaces/${team.namespace}`;
      await stage.duringOutage(await serveEachKind(stage), () => plane.api.delete(path));
      for (const name of ['classic', 'network', 'newer']) await team.gone(name);
    },
  },
  {
    name: 'both controllers serve one Service in turn',
    leaksAlone: [CLASSIC, GROUP, RULE],
    async play(stage) {
      await stage.serve('web', classic());
      await stage.startController(LBC);
      const annotate = () => stage.team.annotate('web', annotated().annotations!);
      const { service, own, balancer } = await stage.change('web', [CCM, LBC], annotate);
      expect(balancer.kind).toBe(BALANCER);
      await stage.recorded(service, own);
      await stage.team.delete('web');
    },
  },
  {
    name: "the Service's author has named its NLB",
    leaksAlone: STACK,
    async play(stage) {
      const { balancer } = await stage.serve('web', byClass({ name: 'shop-front' }));
      expect(balancer.mark).toBe('shop-front');
      await stage.deleteUnattended('web');
    },
  },
  {
    name: "an NLB's targets are the addresses of Pods",
    leaksAlone: STACK,
    async play(stage) {
      const { targetGroup } = await stage.serve('web', byClass(IP_TARGETS));
      await stage.killControllers();
      // One Pod is on the host's network, and one has a further address of its Node's interface.
      const [{ id, address }] = stage.cluster.instances;
      const { ec2 } = stage.aws;
      const { NetworkInterfaces } = await ec2.describeNetworkInterfaces({
        Filters: [{ Name: 'attachment.instance-id', Values: [id] }],
      });
      const { NetworkInterfaceId } = NetworkInterfaces![0];
      await ec2.assignPrivateIpAddresses({ NetworkInterfaceId, PrivateIpAddresses: ['10.0.0.250'] });
      const Targets = [address, '10.0.0.250'].map((Id) => ({ Id, Port: 80 }));
      await stage.aws.elbv2.registerTargets({ TargetGroupArn: targetGroup.id, Targets });
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'a NodePort Service that has an NLB by its annotations is deleted',
    leaksAlone: STACK,
    async play(stage) {
      const { service } = await stage.serve('web', annotated({}, NODE_PORT));
      // Only the webhook writes into the first version of a Service.
      const probe = {
        ...service,
        metadata: { name: 'probe', annotations: annotated().annotations },
        spec: { ...NODE_PORT, ports: [{ port: 80 }] },
      };
      const admitted = await stage.plane.api.create(`${stage.team.path()}?dryRun=All`, probe);
      expect(admitted.metadata.finalizers ?? []).toHaveLength(stage.isGuarded ? 1 : 0);
      await stage.deleteUnattended('web');
    },
  },
  {
    name: 'a NodePort Service loses the annotations that gave it an NLB',
    leaksAlone: STACK,
    async play(stage) {
      const { service } = await stage.serve('web', annotated({}, NODE_PORT));
      await stage.killControllers();
      await stage.strip('web');
      await stage.team.annotate('web', NO_ANNOTATIONS);
      await stage.released(service);
    },
  },
  {
    name: "a change of scheme replaces a Service's NLB",
    async play(stage) {
      await stage.serve('web', byClass());
      const annotate = () => stage.team.annotate('web', awsAnnotations({ scheme: 'internet-facing' }));
      const { service, balancer } = await stage.change('web', [LBC], annotate);
      await stage.recorded(service, [balancer]);
      await stage.deleteUnattended('web');
    },
  },
  recreated('its target group and its node rule, which is then swept', nlb()),
  recreated('its NLB', byClass()),
];

export const troubles: AwsScenario[] = [
  crash("cloud-provider-aws's NLB", nlb()),
  crash('an NLB that its author named', byClass({ name: 'shop-front' })),
  {
    name: "a deleted NLB's interfaces linger, with the controller gone",
    async play(stage) {
      const { group } = await stage.serve('web', byClass());
      stage.aws.settings.lingerMs = Infinity;
      await stage.deleteUnattended('web');
      await stage.heldFor('web', `${group.id} is held by network interface`);
      stage.aws.settings.lingerMs = 0;
    },
  },
  {
    name: 'new resources read as absent until their Service has gone',
    letsGoEarly: true,
    async play(stage) {
      const { aws } = stage;
      const throttle = aws.inject({ caller: MOORING }, { kind: 'throttle' });
      const { own, service } = await stage.provide('web', nlb());
      for (const { id } of own) aws.setHidden(id, true);
      throttle.remove();
      await stage.deleteUnattended('web');
      await stage.released(service);
      for (const { id } of own) aws.setHidden(id, false);
      await stage.cleanedUp(own);
    },
  },
  {
    name: "the account's rate limit is used up, first for reads and then for deletes",
    async play(stage) {
      const { aws } = stage;
      const { own } = await stage.serve('web', nlb());
      const stopWanting = await stage.judge.want(...own);
      const reads = aws.inject({ caller: MOORING, action: /^Describe/ }, { kind: 'throttle' });
      const deletes = aws.inject({ caller: MOORING, action: DELETES }, { kind: 'throttle' });
      await stage.deleteUnattended('web');
      await stage.heldFor('web', 'The cloud cannot be read');
      reads.remove();
      await stage.heldFor('web', 'cannot delete load balancer');
      await stopWanting();
      deletes.remove();
    },
  },
];
