import { setNodes, type Values } from '../../../lab/kube/index.js';
import {
  boot,
  NODE,
  server,
  startCloud,
  startSimulatedCloud,
  usesRealCloud,
  type Gateway,
  type LabCloud,
  type Server,
} from '../../../lab/openstack/index.js';
import { emptyCluster, GRACE_MS } from './cluster.js';
import { LabCluster } from './lab-cluster.js';
import type { Scenario, Score } from './scenario.js';
import { Stage, type Setting } from './stage.js';

/** The chart's defaults, with every wait cut short. */
export const LAB_VALUES = {
  clusterName: 'prod',
  replicaCount: 1,
  controllerGrace: `${GRACE_MS}ms`,
  settle: '500ms',
  resync: usesRealCloud ? '5s' : '1s',
  cloudQps: 1000,
  cloudTimeout: usesRealCloud ? '60s' : '3s',
  leaseDuration: '6s',
  shutdownDelay: '0s',
};

interface Access {
  cloud: LabCloud;
  gateway: Gateway;
  controllerGateway: Gateway;
}

const accessTo = async (cloud: LabCloud): Promise<Access> => ({
  cloud,
  gateway: await cloud.gateway(),
  controllerGateway: await cloud.gateway(),
});

/** A control plane and a cloud that scenarios take turns on. Once Mooring is installed, it stays. */
export class Lab {
  /** What Mooring logged during the latest scenario. */
  lastLogs = '';
  /** Whether the latest scenario took the controller's finalizer off a Service. */
  lastStripped = false;
  /** Second clusters, started when first needed: one that has Mooring, and one that never does. */
  private readonly siblings = new Map<boolean, LabCluster>();

  private constructor(
    private readonly cluster: LabCluster,
    private readonly shared: Access,
  ) {}

  static async start() {
    const [cluster, cloud] = await Promise.all([LabCluster.start(), startCloud()]);
    return new Lab(cluster, await accessTo(cloud));
  }

  get plane() {
    return this.cluster.plane;
  }

  async play(scenario: Scenario, { withMooring }: { withMooring: boolean }): Promise<Score> {
    if (!withMooring && this.cluster.release) throw new Error('play the scenarios without Mooring first');
    const access = scenario.simulator
      ? await accessTo(await startSimulatedCloud(scenario.simulator))
      : this.shared;
    access.gateway.calls.length = access.controllerGateway.calls.length = 0;
    const setting = await this.prepare(this.cluster, NODE, access, withMooring, scenario.values);
    // A guard whose watch lagged can have written a record for a Service of the last scenario.
    await emptyCluster(this.plane);
    const { mooring } = setting;
    const logStart = mooring?.replicas.map(({ logs }) => logs.length);

    const stage = await Stage.open(setting);
    try {
      await scenario.play(stage);
      const score = await stage.score();
      return scenario.letsGoEarly ? { ...score, outlivedService: [] } : score;
    } finally {
      this.lastLogs =
        mooring?.replicas.map(({ logs }, index) => logs.slice(logStart?.[index])).join('') ?? '';
      this.lastStripped = stage.hasStripped;
      await stage.close();
      await access.cloud.clear();
      await emptyCluster(this.plane);
      // Rejected tokens lengthen Mooring's wait before a login, which the next scenario must not inherit.
      if (access.gateway.calls.some(({ status }) => status === 401)) await stage.stopMooring();
      if (access !== this.shared) await access.cloud.stop();
    }
  }

  async stop() {
    await Promise.all([this.cluster, ...this.siblings.values()].map((cluster) => cluster.stop()));
    await this.shared.cloud.stop();
  }

  private async prepare(
    cluster: LabCluster,
    node: Server,
    access: Access,
    withMooring: boolean,
    overrides?: Values,
  ): Promise<Setting> {
    const values = { ...LAB_VALUES, ...overrides };
    await boot(access.cloud.as(), node);
    await setNodes(cluster.plane.api, [node]);
    return {
      ...access,
      node,
      plane: cluster.plane,
      clusterName: values.clusterName,
      mooring: withMooring ? await cluster.install(values, access.gateway.cloudConf()) : undefined,
      prepareSibling: async (clusterName, hasMooring) => {
        const sibling = this.siblings.get(hasMooring) ?? (await LabCluster.start());
        this.siblings.set(hasMooring, sibling);
        const itsNode = server(hasMooring ? 102 : 101);
        return this.prepare(sibling, itsNode, await accessTo(access.cloud), hasMooring, { clusterName });
      },
    };
  }
}
