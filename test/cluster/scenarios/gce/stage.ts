import type { ControlPlane } from '../../../lab/kube/index.js';
import {
  balancerName,
  INGRESS_UID,
  MOORING,
  pathOf,
  setGceNode,
  startGceController,
  type ComputeSimulator,
  type GceController,
  type Row,
} from '../../../lab/gce/index.js';
import { eventually } from '../../../lab/wait.js';
import { FINALIZER, PATIENCE, Team, type Service, type ServiceOptions } from '../harness/cluster.js';
import { Judge, type Witness } from '../harness/judge.js';
import { comeToRest } from '../harness/rest.js';
import type { Score } from '../harness/scenario.js';

/** Its name in the simulator's logs. */
export { MOORING };

export const FIRST_ID = '1111111111111111';
export const SECOND_ID = '2222222222222222';

/** A story on Google Cloud, judged as those on OpenStack are. */
export interface GceScenario {
  name: string;
  networkProject?: string;
  /** Exactly what the controller alone leaks here. */
  leaksAlone?: string[];
  play(stage: GceStage): Promise<void>;
}

/** However Mooring is run. */
export interface Mooring {
  /** Forgets all that is not in the cluster. */
  restart(): Promise<void>;
  /** Whether it has read this cluster ID yet. */
  knows(clusterId: string): boolean;
}

export interface Setting {
  plane: ControlPlane;
  simulator: ComputeSimulator;
  networkProject?: string;
  /** Absent when the controller runs alone. */
  mooring?: Mooring;
}

/** The real controller needs the Nodes' instances to exist. They are no part of any story. */
const withoutInstances = (rows: Row[]) => rows.filter(({ kind }) => kind !== 'compute#instance');

function computeWitness({ model, deletions }: ComputeSimulator): Witness {
  return {
    inventory: async () =>
      withoutInstances(model.all()).map(({ kind, id, name }) => ({
        kind: kind.split('#')[1],
        id,
        mark: name,
      })),
    deletions: (id) => deletions.filter(({ row }) => row.id === id),
    isMarkedFor: ({ mark }, service) => mark.includes(balancerName(service)),
  };
}

/** One playing of a scenario: an empty project, a new namespace, and a cluster ID of FIRST_ID. */
export class GceStage {
  private controller?: GceController;
  private stopWatching?: () => void;

  private constructor(
    private readonly setting: Setting,
    readonly team: Team,
    readonly judge = new Judge([]),
  ) {
    judge.hear(computeWitness(setting.simulator));
  }

  /** Within a scorecard scenario, whose own stage watches the Services and takes the score. */
  static async within({ team, judge }: { team: Team; judge: Judge }, setting: Setting) {
    const stage = new GceStage(setting, team, judge);
    await setGceNode(setting.plane.api);
    await stage.setClusterId({ uid: FIRST_ID });
    return stage;
  }

  static async open(setting: Setting) {
    const stage = new GceStage(setting, await Team.join(setting.plane));
    await setGceNode(setting.plane.api);
    await stage.setClusterId({ uid: FIRST_ID });
    const path = `${stage.team.path()}?resourceVersion=0`;
    const watch = await setting.plane.api.watch<Service>(path, ({ type, object }) => {
      if (type === 'DELETED') stage.judge.onServiceGone(object);
    });
    stage.stopWatching = watch.stop;
    return stage;
  }

  get simulator() {
    return this.setting.simulator;
  }
  /** A person's hands on the project. */
  get user() {
    return this.simulator.model;
  }
  get controllerLogs() {
    return this.controller?.logs?.() ?? '';
  }
  get mooring() {
    return this.setting.mooring;
  }

  async setClusterId(data: Record<string, string>) {
    const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'ingress-uid' }, data };
    await this.setting.plane.api.patch(`${INGRESS_UID}?fieldManager=federation`, configMap, 'apply');
    const { mooring } = this;
    if (mooring) await eventually(() => mooring.knows(data['provider-uid'] ?? data.uid), PATIENCE);
  }

  /** What the federation's ingress controller does when it first meets the cluster. */
  changeClusterId() {
    return this.setClusterId({ uid: FIRST_ID, 'provider-uid': SECOND_ID });
  }

  async startController({ ownFinalizers = true } = {}) {
    const { plane, simulator, networkProject } = this.setting;
    await this.killController();
    this.controller = await startGceController({
      kubeconfig: plane.kubeconfig,
      simulator,
      networkProject,
      ownFinalizers,
    });
  }

  async killController() {
    await this.controller?.kill();
  }

  /** Creates a Service, and waits until it is served and Mooring has recorded it. */
  async serve(name: string, options?: ServiceOptions) {
    if (!this.controller) await this.startController();
    const service = await this.team.create(name, options);
    await this.synced(name);
    const own = this.rows(new RegExp(balancerName(service)));
    if (this.mooring) await this.recorded(service, own);
    return { service, own, rule: own.find(({ kind }) => kind === 'compute#forwardingRule')! };
  }

  /** Waits until the controller has acted on the Service as it is now. */
  async synced(name: string) {
    await eventually(async () => {
      const current = (await this.team.get(name))!;
      const isStamped = !this.mooring || current.metadata.finalizers?.includes(FINALIZER) === true;
      return isStamped && this.controller!.hasSynced(current);
    }, PATIENCE);
    await this.wantLoneNodeFirewall();
  }

  /** A second sync of an external Local Service makes the node check's firewall rule, with no check. It is the cluster's. */
  async wantLoneNodeFirewall() {
    if (this.rows(/-node$/).length === 0) await this.judge.want(...this.rows(/-node-http-hc$/));
  }

  /** Those whose path matches. */
  rows(path = /./): Row[] {
    return withoutInstances(this.user.all()).filter((row) => path.test(pathOf(row)));
  }

  /** Waits for the Service's record to list these, with this verdict if one is given. */
  async recorded(service: Service, rows: Row[], verdict?: string) {
    await eventually(async () => {
      const entries = (await this.team.record(service))?.status.resources ?? [];
      const isListed = (row: Row) =>
        entries.some(
          (entry) => entry.id.endsWith(`@${row.id}`) && entry.verdict === (verdict ?? entry.verdict),
        );
      if (!rows.every(isListed)) throw new Error(`the record has ${JSON.stringify(entries)}`);
      return true;
    }, PATIENCE);
  }

  /** Deletes a Service behind the controller's back, as if a tool had stripped its finalizers. */
  async deleteUnattended(name: string) {
    await this.killController();
    const { finalizers = [] } = (await this.team.get(name))!.metadata;
    for (const each of finalizers.filter((finalizer) => !finalizer.startsWith('mooring'))) {
      await this.team.removeFinalizer(name, each);
    }
    await this.team.delete(name);
  }

  async score(): Promise<Score> {
    const isGuarded = this.mooring !== undefined;
    return this.judge.score(await comeToRest(this.setting.plane, this.judge, { isGuarded }));
  }

  async close() {
    this.stopWatching?.();
    await this.killController();
  }
}
