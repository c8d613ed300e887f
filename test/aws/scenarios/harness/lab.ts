import { emptyCluster } from '../../../cluster/scenarios/harness/cluster.js';
import { LAB_VALUES } from '../../../cluster/scenarios/harness/lab.js';
import type { Score } from '../../../cluster/scenarios/harness/scenario.js';
import {
  bindingsIn,
  REGION,
  startAwsLab,
  type AwsCluster,
  type AwsLab,
  type Binding,
  type Inventory,
} from '../../../lab/aws/index.js';
import { ControlPlane, Release } from '../../../lab/kube/index.js';
import { Person } from './person.js';
import { AwsStage, type AwsScenario } from './stage.js';

async function removeBindings({ api }: ControlPlane) {
  for (const { metadata } of (await api.find<{ items: Binding[] }>(bindingsIn()))?.items ?? []) {
    const path = `${bindingsIn(metadata.namespace)}/${metadata.name}`;
    await api.patch(path, { metadata: { finalizers: null } });
    await api.delete(path);
  }
}

/** A control plane and an account that stories take turns on. Once Mooring is installed, it stays. */
export class AwsStoryLab {
  /** What Mooring and the controllers logged during the latest story. */
  lastLogs = '';
  /** Whether the latest story took a controller's finalizer off a Service. */
  lastStripped = false;
  private release?: Release;
  private second?: ControlPlane;

  private constructor(
    private readonly plane: ControlPlane,
    private readonly aws: AwsLab,
    private readonly cluster: AwsCluster,
    private readonly atFirst: Inventory,
  ) {}

  static async start() {
    const aws = await startAwsLab();
    const [plane, cluster] = await Promise.all([
      ControlPlane.start(),
      aws.createCluster(LAB_VALUES.clusterName),
    ]);
    return new AwsStoryLab(plane, aws, cluster, await aws.inventory());
  }

  async play(scenario: AwsScenario, { withMooring }: { withMooring: boolean }): Promise<Score> {
    if (!withMooring && this.release) throw new Error('play the stories without Mooring first');
    const { plane, aws } = this;
    const mooring = withMooring ? await this.install(scenario) : undefined;
    const logStart = new Map(mooring?.replicas.map((replica) => [replica, replica.logs.length]));
    const settings = { ...aws.settings };
    const cluster = structuredClone(this.cluster);
    const secondPlane = async () => (this.second ??= await ControlPlane.start());

    const stage = await AwsStage.open({ plane, aws, cluster, mooring, secondPlane });
    try {
      await scenario.play(stage);
      const score = await stage.score();
      return scenario.letsGoEarly ? { ...score, outlivedService: [] } : score;
    } finally {
      const logs = mooring?.replicas.map((replica) => replica.logs.slice(logStart.get(replica))) ?? [];
      this.lastLogs = [...logs, stage.controllerLogs].join('');
      this.lastStripped = stage.team.hasStripped;
      await stage.close();
      for (const each of this.second ? [plane, this.second] : [plane]) {
        await emptyCluster(each);
        await removeBindings(each);
      }
      await new Person(aws, cluster).restore(this.atFirst);
      Object.assign(aws.settings, settings);
    }
  }

  async stop() {
    await this.release?.stop();
    await Promise.all([this.plane.stop(), this.second?.stop(), this.aws.close()]);
  }

  private async install({ isUnguarded }: AwsScenario) {
    const { plane, aws, cluster } = this;
    const values = { ...LAB_VALUES, conventions: ['aws'], aws: { vpcId: cluster.vpc.id, region: REGION } };
    this.release ??= await Release.install(plane, { values, cloudConfig: '', env: aws.env() });
    for (const replica of this.release.replicas) {
      if (isUnguarded) await replica.stop();
      else if (!replica.running) await replica.start();
    }
    // A guard whose watch lagged can have written a record for a Service of the last story.
    await emptyCluster(plane);
    return this.release;
  }
}
