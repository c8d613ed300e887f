import { expect } from 'vitest';
import {
  conditionOf,
  FINALIZER,
  PATIENCE,
  RECORDS,
  Team,
  type LoadBalancerRecord,
  type Service,
} from '../../../cluster/scenarios/harness/cluster.js';
import { Judge } from '../../../cluster/scenarios/harness/judge.js';
import { comeToRest } from '../../../cluster/scenarios/harness/rest.js';
import type { Score } from '../../../cluster/scenarios/harness/scenario.js';
import {
  AwsController,
  awsAnnotations,
  bindingsIn,
  clusterTag,
  MOORING,
  registerNodes,
  type AwsCluster,
  type AwsControllerOptions,
  type AwsLab,
  type ControllerKind,
} from '../../../lab/aws/index.js';
import type { ControlPlane, Release, Values } from '../../../lab/kube/index.js';
import { eventually } from '../../../lab/wait.js';
import type { Form } from './forms.js';
import { Person } from './person.js';
import { AwsWitness, BALANCER, CLASSIC, GROUP, RULE, TARGET_GROUP, type AwsItem } from './witness.js';

/** A story on AWS. Whatever it does not declare wanted must be gone at its end, but for what a cluster shares. */
export interface AwsScenario {
  name: string;
  /** Exactly what the controllers alone leak here, in alphabetical order. */
  leaksAlone?: string[];
  /** The story itself lets a Service go before its resources. */
  letsGoEarly?: boolean;
  /** Mooring's Pod is down, so only its commands act. */
  isUnguarded?: boolean;
  play(stage: AwsStage): Promise<void>;
}

export interface Setting {
  plane: ControlPlane;
  aws: AwsLab;
  cluster: AwsCluster;
  /** Absent when the controllers run alone. */
  mooring?: Release;
  /** A control plane that never has Mooring. */
  secondPlane(): Promise<ControlPlane>;
}

export type Served = Awaited<ReturnType<AwsStage['serve']>>;

const MOORINGS_WRITES = /^(Delete(LoadBalancer|TargetGroup|SecurityGroup)|RevokeSecurityGroupIngress)$/;
const [TYPE] = Object.keys(awsAnnotations({ type: '' }));

const wantsBalancer = ({ spec, metadata }: Service) =>
  spec?.type === 'LoadBalancer' || ['external', 'nlb-ip'].includes(metadata.annotations?.[TYPE] ?? '');

/** One playing of a story: a VPC with one cluster, a new namespace, and controllers that start when first needed. */
export class AwsStage {
  readonly person: Person;
  readonly witness: AwsWitness;
  readonly judge: Judge;
  /** Set by a story that ends the cluster, so that what its Services share must go too. */
  isClusterOver = false;
  private readonly controllers = new Map<ControllerKind, AwsController>();
  private readonly running = new Set<ControllerKind>();
  private readonly cleanUps: (() => unknown)[] = [];
  private readonly endedRecords = new Map<string | undefined, LoadBalancerRecord>();
  private stopWantingNode?: () => Promise<void>;

  private constructor(
    private readonly setting: Setting,
    readonly team: Team,
    private readonly first?: AwsStage,
  ) {
    this.person = new Person(setting.aws, setting.cluster);
    this.witness = first?.witness ?? new AwsWitness(setting.aws);
    this.judge = first?.judge ?? new Judge([this.witness]);
  }

  static async open(setting: Setting, first?: AwsStage) {
    const { plane, cluster } = setting;
    const stage = new AwsStage(setting, await Team.join(plane, first?.team.namespace), first);
    await registerNodes(plane.api, cluster);
    if (!first) await stage.judge.wantAllThatExists();
    const watch = await plane.api.watch<Service>(
      `${stage.team.path()}?resourceVersion=0`,
      ({ type, object }) => {
        if (type === 'DELETED') void stage.judge.onServiceGone(object);
      },
    );
    stage.afterwards(() => watch.stop());
    if (stage.mooring) await stage.keepEndedRecords();
    return stage;
  }

  /** A record can end within a poll of its last verdict. */
  private async keepEndedRecords() {
    const watch = await this.plane.api.watch<LoadBalancerRecord>(
      `${RECORDS}?resourceVersion=0`,
      ({ type, object }) => {
        if (type === 'DELETED') this.endedRecords.set(object.metadata.name, object);
      },
    );
    this.afterwards(() => watch.stop());
  }

  get plane() {
    return this.setting.plane;
  }
  get aws() {
    return this.setting.aws;
  }
  get cluster() {
    return this.setting.cluster;
  }
  get mooring() {
    return this.setting.mooring;
  }
  get isGuarded() {
    return this.mooring?.replicas.some(({ running }) => running) ?? false;
  }
  get controllerLogs() {
    return [...this.controllers.values()].map((controller) => controller.logs()).join('');
  }

  /** A second cluster in the VPC, with a namespace of the same name, before the same judge. */
  async sibling(name: string) {
    const { setting } = this;
    const group = await this.person.createGroup('nodes-of-the-sibling', clusterTag(name));
    const cluster = { name, vpc: setting.cluster.vpc, nodeGroup: group.id, instances: [] };
    const plane = await setting.secondPlane();
    const sibling = await AwsStage.open({ ...setting, plane, cluster, mooring: undefined }, this);
    this.afterwards(() => sibling.close());
    await sibling.addNode(group);
    return sibling;
  }

  /** Adds a Node whose only security group lacks the cluster's tag. */
  async addUntaggedNode({ replacesTheRest = false } = {}) {
    if (replacesTheRest) this.cluster.instances.length = 0;
    await this.addNode(await this.person.createGroup('more-nodes'));
  }

  /** Terminates the instance of the Node that was added last. */
  async endNode() {
    await this.stopWantingNode?.();
    await this.person.terminate(this.cluster.instances.pop()!);
    await registerNodes(this.plane.api, this.cluster);
  }

  /** Replaces the running one, if there is one. The options hold for the rest of the story. */
  async startController(kind: ControllerKind, options?: Partial<AwsControllerOptions>) {
    const { aws: lab, cluster, plane } = this;
    const caller = this.first ? `the sibling's ${kind}` : kind;
    const controller =
      this.controllers.get(kind) ??
      new AwsController(kind, { lab, cluster, caller, kubeconfig: plane.kubeconfig, giveUpMs: 500 });
    this.controllers.set(kind, controller);
    this.running.add(kind);
    await controller.restart(options);
    return controller;
  }

  async killControllers() {
    this.running.clear();
    await Promise.all([...this.controllers.values()].map((controller) => controller.kill()));
  }

  /** What is in the account after the action, and was not before. */
  async madeBy(action: () => Promise<unknown>): Promise<AwsItem[]> {
    const before = new Set((await this.witness.inventory()).map(({ id }) => id));
    await action();
    return ((await this.judge.inventory()) as AwsItem[]).filter(({ id }) => !before.has(id));
  }

  /** Creates a Service, and waits until it is served and Mooring has recorded all that was made for it. */
  async serve(name: string, form: Form) {
    const provided = await this.provide(name, form);
    await this.recorded(provided.service, provided.own);
    return provided;
  }

  /** Waits for the controllers only. */
  async provide(name: string, form: Form) {
    for (const kind of form.controllers) if (!this.running.has(kind)) await this.startController(kind);
    return this.change(name, form.controllers, () => this.team.create(name, form));
  }

  /** Waits until these controllers have acted on the change, and gives what they made. */
  async change(name: string, controllers: ControllerKind[], action: () => Promise<unknown>) {
    let service!: Service;
    const isServed = async () => {
      service = (await this.team.get(name))!;
      // The API server takes no status for another type, so the controller's last step is the binding.
      if (service.spec?.type !== 'LoadBalancer') {
        const bindings = `${bindingsIn(this.team.namespace)}?labelSelector=service.k8s.aws/stack-name=${name}`;
        return (await this.plane.api.list(bindings)).length > 0;
      }
      const isSynced = controllers.map((kind) => this.controllers.get(kind)!.hasSynced(service));
      return isSynced.every(Boolean) && service.status?.loadBalancer?.ingress;
    };
    const made = await this.madeBy(async () => {
      await action();
      await eventually(isServed, { ...PATIENCE, what: `${name} to be served` });
    });
    const own = made.filter(({ isShared, partOf }) => !isShared && !partOf);
    for (const { id } of own) this.witness.owners.set(id, service.metadata.uid);
    const ofKind = (...kinds: string[]) => own.filter(({ kind }) => kinds.includes(kind));
    return {
      service,
      own,
      shared: made.filter(({ isShared }) => isShared),
      balancer: ofKind(CLASSIC, BALANCER)[0],
      targetGroup: ofKind(TARGET_GROUP)[0],
      group: ofKind(GROUP)[0],
      rules: ofKind(RULE),
    };
  }

  /** Waits for the Service's record to list these, for this reason if one is given. An ended record counts as it last was. */
  async recorded(service: Service, resources: { id: string }[], reason?: string) {
    if (!this.isGuarded) return;
    await eventually(async () => {
      const record = (await this.team.record(service)) ?? this.endedRecords.get(service.metadata.uid);
      const entries = record?.status.resources ?? [];
      const missing = resources.filter(
        ({ id }) =>
          !entries.some((each) => each.id.split('@')[0] === id && each.reason === (reason ?? each.reason)),
      );
      if (missing.length === 0) return true;
      throw new Error(`wanted ${JSON.stringify(missing)} ${reason ?? ''} in ${JSON.stringify(entries)}`);
    }, PATIENCE);
  }

  /** Takes every finalizer but Mooring's off. */
  async strip(name: string) {
    const { finalizers = [] } = (await this.team.get(name))!.metadata;
    this.team.hasStripped = true;
    for (const each of finalizers) if (each !== FINALIZER) await this.team.removeFinalizer(name, each);
  }

  /** Deletes Services behind the controllers' backs. Does not wait. */
  async deleteUnattended(...names: string[]) {
    await this.killControllers();
    for (const name of names) {
      await this.strip(name);
      await this.team.delete(name);
    }
  }

  /** The controllers come back once Mooring has let these Services go, so they cannot get there first. */
  async duringOutage(served: { service: Service }[], action: () => Promise<unknown>) {
    const kinds = [...this.running];
    await this.killControllers();
    await action();
    for (const { service } of served) await this.released(service);
    for (const kind of kinds) await this.startController(kind);
  }

  async deleteDuringOutage(...served: { service: Service }[]) {
    await this.duringOutage(served, () =>
      Promise.all(served.map(({ service }) => this.team.delete(service.metadata.name))),
    );
  }

  /** Waits for Mooring's finalizer to go. That is its word that nothing is left, so the judge takes stock. */
  async released(service: Service) {
    if (!this.isGuarded) return;
    await eventually(async () => {
      const current = await this.team.get(service.metadata.name);
      if (!current?.metadata.finalizers?.includes(FINALIZER)) return true;
      throw new Error(`${service.metadata.name} is still held: ${JSON.stringify(conditionOf(current))}`);
    }, PATIENCE);
    await this.judge.onServiceGone(service);
  }

  /** For a record that looks at rest, but has yet to see its chance. What never goes shows in the score. */
  async cleanedUp(resources: { id: string }[]) {
    const isGone = async () =>
      !(await this.witness.inventory()).some((item) => resources.some(({ id }) => id === item.id));
    if (this.isGuarded) await eventually(isGone, PATIENCE).catch(() => undefined);
  }

  /** Waits until that controller has taken its finalizer off. */
  async controllerLetsGo(name: string, kind: ControllerKind) {
    const controller = this.controllers.get(kind)!;
    let isRestarted = !controller.isReal;
    await eventually(async () => {
      // The real one tries for ten minutes. A restart leads it down the same path sooner.
      if (
        !isRestarted &&
        this.aws.callsOf({ caller: kind }).some(({ code }) => code === 'DependencyViolation')
      ) {
        isRestarted = true;
        await controller.restart();
      }
      const finalizers = (await this.team.get(name))?.metadata.finalizers ?? [];
      return finalizers.every((each) => each === FINALIZER);
    }, PATIENCE);
  }

  /** Waits until Mooring holds the Service, with this text in its condition. */
  async heldFor(name: string, text: string) {
    if (!this.isGuarded) return;
    await eventually(async () => {
      const condition = conditionOf(await this.team.get(name));
      if (condition?.message.includes(text)) return true;
      throw new Error(`wanted "${text}" in ${JSON.stringify(condition)}`);
    }, PATIENCE);
    expect(await this.team.isHeld(name)).toBe(true);
  }

  /** Waits until Mooring has listed the account this many more times. */
  async looks(count: number) {
    const listings = () => this.aws.callsOf({ caller: MOORING, action: 'DescribeNetworkInterfaces' }).length;
    const target = listings() + count;
    if (this.isGuarded) await eventually(() => listings() >= target, PATIENCE);
  }

  /** Upgrades the release until the story ends, or until the returned function is called. */
  async reconfigure(values: Values) {
    await this.mooring?.upgrade(values);
    let undone: Promise<void> | undefined;
    const undo = () => (undone ??= this.mooring?.rollback());
    this.afterwards(undo);
    return undo;
  }

  afterwards(cleanUp: () => unknown) {
    this.cleanUps.unshift(cleanUp);
  }

  /** Lets everything come to rest, and judges. A wait that runs out shows in the score, not as an error. */
  async score(): Promise<Score> {
    const { plane, judge, witness, isGuarded, isClusterOver } = this;
    const stuck = await comeToRest(plane, judge, { isGuarded, wantsBalancer });
    const score = await judge.score(stuck);
    const otherWrites = witness.writesOfMooring.filter(({ action }) => !MOORINGS_WRITES.test(action));
    expect(otherWrites, "Mooring's writes that are none of its four deletes").toEqual([]);
    return {
      ...score,
      leaked: (score.leaked as AwsItem[]).filter(
        ({ partOf, isShared }) => !partOf && (isClusterOver || !isShared),
      ),
      wronglyDeleted: [...score.wronglyDeleted, ...(isClusterOver ? [] : witness.sharedDeletedByMooring())],
    };
  }

  async close() {
    this.aws.heal();
    await this.killControllers();
    for (const cleanUp of this.cleanUps) await cleanUp();
  }

  private async addNode(group: { id: string }) {
    const { aws, cluster, judge } = this;
    await judge.want(group);
    this.stopWantingNode = await judge.want(
      ...(await this.madeBy(() => aws.addInstance(cluster, [group.id]))),
    );
    await registerNodes(this.plane.api, cluster);
  }
}
