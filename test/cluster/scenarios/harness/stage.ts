import { NODES, registerNode, type ControlPlane, type Release } from '../../../lab/kube/index.js';
import {
  ANNOTATIONS,
  startController,
  type Controller,
  type StandInOptions,
} from '../../../lab/occm/index.js';
import {
  boot,
  type Gateway,
  type LabCloud,
  type Matcher,
  type Server,
  type SimulatedCloud,
} from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { addressOf, emptyCluster, PATIENCE, Team, type Service, type ServiceOptions } from './cluster.js';
import { Judge, openStackWitness } from './judge.js';
import { comeToRest } from './rest.js';
import type { Score } from './scenario.js';

export interface Setting {
  plane: ControlPlane;
  cloud: LabCloud;
  clusterName: string;
  /** The one Node that the cluster starts with. */
  node: Server;
  /** Mooring's way into the cloud. */
  gateway: Gateway;
  controllerGateway: Gateway;
  /** Absent when the controller runs alone. */
  mooring?: Release;
  prepareSibling(clusterName: string, hasMooring: boolean): Promise<Setting>;
}

export type Served = Awaited<ReturnType<Stage['provided']>>;

/** One playing of a scenario: an empty cloud, a new namespace, and a controller that starts when first needed. */
export class Stage {
  readonly judge: Judge;
  /** Whose calls the judge reads. A scenario adds the gateways that it opens. */
  readonly actors: Map<Gateway, string>;
  private controller?: Controller;
  private controllerOptions: Partial<StandInOptions> = {};
  private readonly siblings: Stage[] = [];
  private readonly cleanUps: (() => unknown)[] = [];

  private constructor(
    private readonly setting: Setting,
    readonly team: Team,
    first?: Stage,
  ) {
    this.actors = (first?.actors ?? new Map<Gateway, string>())
      .set(setting.gateway, 'Mooring')
      .set(setting.controllerGateway, 'the controller');
    this.judge = first?.judge ?? new Judge([openStackWitness(setting.cloud, this.actors)]);
  }

  static async open(setting: Setting, first?: Stage) {
    const stage = new Stage(setting, await Team.join(setting.plane, first?.team.namespace), first);
    await stage.watchDepartures();
    stage.afterwards(() => stage.killController());
    return stage;
  }

  /** A second cluster in the same project, with a namespace of the same name, before the same judge. */
  async sibling(clusterName: string, { hasMooring = false } = {}) {
    const setting = await this.setting.prepareSibling(clusterName, hasMooring && this.mooring !== undefined);
    const sibling = await Stage.open(setting, this);
    this.siblings.push(sibling);
    this.afterwards(async () => {
      await sibling.close();
      await sibling.stopMooring();
      await emptyCluster(sibling.plane);
    });
    return sibling;
  }

  get hasStripped(): boolean {
    return [this, ...this.siblings].some(({ team }) => team.hasStripped);
  }
  get plane() {
    return this.setting.plane;
  }
  get cloud() {
    return this.setting.cloud;
  }
  get simulator() {
    return (this.cloud as SimulatedCloud).simulator;
  }
  get clusterName() {
    return this.setting.clusterName;
  }
  get node() {
    return this.setting.node;
  }
  get gateway() {
    return this.setting.gateway;
  }
  get controllerGateway() {
    return this.setting.controllerGateway;
  }
  get mooring() {
    return this.setting.mooring;
  }
  /** A person with the project's credentials. */
  get user() {
    return this.cloud.as();
  }

  async addNode(machine: Server) {
    await boot(this.user, machine);
    await registerNode(this.plane.api, machine);
  }

  /** Its server goes first, unless it is to go on as something else. A live server with no Node is a stranger. */
  async removeNode(machine: Server, { keepServer = false } = {}) {
    if (!keepServer) await this.user.ports.delete((await this.cloud.nodePort(machine)).id);
    await this.plane.api.delete(`${NODES}/${machine.name}`);
  }

  async replaceNode(old: Server, replacement: Server) {
    await this.addNode(replacement);
    await this.removeNode(old);
  }

  /** Where a load balancer sends its traffic. */
  async members({ id }: { id: string }) {
    const pools = await this.user.pools.list({ loadbalancer_id: id });
    return (await Promise.all(pools.map((pool) => this.user.members(pool.id).list()))).flat();
  }

  /** Replaces the running controller, if there is one. */
  async startController(options: Partial<StandInOptions> = {}) {
    await this.killController();
    this.controllerOptions = options;
    this.controller = await startController({
      kubeconfig: this.plane.kubeconfig,
      gateway: this.controllerGateway,
      clusterName: this.clusterName,
      manageSecurityGroups: true,
      ...options,
    });
  }

  async killController() {
    const { controller } = this;
    this.controller = undefined;
    await controller?.kill();
  }

  /** Creates a Service, and waits until it is served. */
  async serve(name: string, options?: ServiceOptions) {
    if (!this.controller) await this.startController();
    await this.team.create(name, options);
    return this.served(name);
  }

  /** Waits until the Service has an address, the controller is at rest, and Mooring has recorded it all. */
  async served(name: string) {
    const provided = await this.provided(name);
    if (this.mooring?.replicas.some(({ running }) => running))
      await this.recorded(provided.service, provided.all);
    return provided;
  }

  /** Waits for the controller only. */
  async provided(name: string) {
    const { team, user } = this;
    const service = await eventually(async () => {
      const current = await team.get(name);
      return addressOf(current) && current?.metadata.annotations?.[ANNOTATIONS.id] ? current : undefined;
    }, PATIENCE);
    const balancer = (await user.settled(service.metadata.annotations![ANNOTATIONS.id]))!;
    await this.controllerAtRest();
    const [address] = await user.floatingIps.list({ port_id: balancer.vip_port_id });
    const own = `_${team.namespace}_${name}`;
    const listeners = (await user.listeners.list()).filter(
      ({ name, loadbalancers }) => name.endsWith(own) && loadbalancers[0]?.id === balancer.id,
    );
    const groups = (await user.securityGroups.list()).filter((each) =>
      each.name.includes(service.metadata.uid),
    );
    const all = [balancer, ...(address ? [address] : []), ...listeners, ...groups];
    return { service, balancer, address, listeners, groups, all };
  }

  async recorded(service: Service, resources: { id: string }[]) {
    await eventually(
      async () => {
        const entries = (await this.team.record(service))?.status.resources ?? [];
        return resources.every(({ id }) => entries.some((entry) => entry.id === id));
      },
      { ...PATIENCE, what: `the record of ${service.metadata.name} to list its resources` },
    );
  }

  /** Its own annotations set off a second sync, which would undo whatever a story does next. */
  async controllerAtRest() {
    const quiet = PATIENCE.timeout / 200;
    const isAtRest = () => {
      const last = this.controllerGateway.calls.at(-1);
      return !last || (last.status !== undefined && Date.now() - last.time > quiet);
    };
    await eventually(isAtRest, { ...PATIENCE, interval: 20 });
  }

  /** Deletes a Service with the controller's finalizer stripped, so that the controller does nothing. */
  async deleteUnattended(name: string) {
    await this.team.removeFinalizer(name);
    await this.team.delete(name);
  }

  /** Deletes these Services with the controller dead, and waits until their records have ended. */
  async abandon(...served: { service: Service }[]) {
    await this.killController();
    for (const { service } of served) await this.deleteUnattended(service.metadata.name);
    for (const { service } of served) await this.team.gone(service.metadata.name);
    for (const { service } of served) await this.recordEnded(service);
  }

  /** The controller comes back once Mooring has let these Services go, so it cannot get there first. */
  async duringOutage(names: string[], action: () => Promise<unknown>) {
    await this.killController();
    const services = await Promise.all(names.map((name) => this.team.get(name)));
    await action();
    for (const service of services) await this.released(service!);
    await this.startController(this.controllerOptions);
  }

  async deleteDuringOutage(...names: string[]) {
    await this.duringOutage(names, () => Promise.all(names.map((name) => this.team.delete(name))));
  }

  /** Waits for Mooring's finalizer to go. That is its word that nothing is left, so the judge takes stock. */
  async released(service: Service) {
    if (!this.mooring) return;
    const { name } = service.metadata;
    await eventually(async () => !(await this.team.isHeld(name)), {
      ...PATIENCE,
      what: `Mooring to let ${name} go`,
    });
    await this.judge.onServiceGone(service);
  }

  async recordEnded(service: Service) {
    await eventually(async () => (await this.team.record(service)) === undefined, {
      ...PATIENCE,
      what: `the record of ${service.metadata.name} to end`,
    });
  }

  /** Keeps Mooring's calls from the cloud until the returned function is called. */
  stallMooring(calls: Matcher = {}) {
    let resume!: () => void;
    const resumed = new Promise<void>((resolve) => (resume = resolve));
    this.gateway.before(calls, () => resumed);
    this.afterwards(resume);
    return resume;
  }

  async killMooring() {
    await Promise.all(this.mooring?.replicas.map((replica) => replica.kill()) ?? []);
  }

  async stopMooring() {
    await Promise.all(this.mooring?.replicas.map((replica) => replica.stop()) ?? []);
  }

  async startMooring() {
    await Promise.all(this.mooring?.replicas.map((replica) => replica.start()) ?? []);
  }

  async restartApiServer() {
    await this.plane.restartApiServer();
    await this.watchDepartures();
  }

  afterwards(cleanUp: () => unknown) {
    this.cleanUps.unshift(cleanUp);
  }

  /** Lets everything come to rest, and judges. A wait that runs out shows in the score, not as an error. */
  async score(): Promise<Score> {
    const stuck = await Promise.all([this, ...this.siblings].map((stage) => stage.comeToRest()));
    return this.judge.score(stuck.flat());
  }

  async close() {
    for (const cleanUp of this.cleanUps) await cleanUp();
  }

  private async watchDepartures() {
    // With no resourceVersion, a watch on an older etcd waits three seconds and then fails.
    const path = `${this.team.path()}?resourceVersion=0`;
    const watch = await this.plane.api.watch<Service>(path, ({ type, object }) => {
      if (type === 'DELETED') void this.judge.onServiceGone(object);
    });
    this.afterwards(() => watch.stop());
  }

  /** Gives what is stuck. */
  private comeToRest() {
    const isCloudAtRest = async () =>
      (await this.user.loadBalancers.list()).every((each) => !each.provisioning_status.startsWith('PENDING'));
    const isGuarded = this.mooring?.replicas.some(({ running }) => running) ?? false;
    return comeToRest(this.plane, this.judge, { isGuarded, isCloudAtRest });
  }
}
