import { pino } from 'pino';
import { openGce } from '../../../../src/clouds/gce/connect.js';
import { IngressUid } from '../../../../src/clouds/gce/ingress-uid.js';
import { gce } from '../../../../src/conventions/gce/index.js';
import { Guard } from '../../../../src/guard/guard.js';
import type { Settings } from '../../../../src/guard/settings.js';
import { Audit } from '../../../../src/record/audit.js';
import { connect, readClusterId } from '../../../../src/kube/connect.js';
import { systemClock as clock } from '../../../../src/support/clock.js';
import { PROJECT, REGION } from '../../../lab/gce/index.js';
import { clientOptions } from '../../../support/gce/client.js';
import type { Mooring, Setting } from './stage.js';

const SETTINGS: Omit<Settings, 'clusterId'> = {
  mode: 'enforce',
  namespaces: [],
  loadBalancerClasses: [],
  controllerGrace: 5000,
  settle: 300,
  resync: 500,
  maxHold: undefined,
  maxReadAge: 10_000,
  concurrency: 4,
};

/** The real guard, convention and client in the test's own process, with no webhook and an injected token. */
export class InProcess implements Mooring {
  logs = '';
  private ingressUid?: IngressUid;
  private end?: () => Promise<void>;

  constructor(private readonly setting: Omit<Setting, 'mooring'>) {}

  knows(clusterId: string) {
    return this.ingressUid?.current() === clusterId;
  }

  async restart() {
    await this.stop();
    const { plane, simulator, networkProject: gceNetworkProject } = this.setting;
    const log = pino({ base: null }, { write: (line) => void (this.logs += line) });
    const { api } = connect({ kubeconfig: plane.kubeconfig });
    const cloud = await openGce(clientOptions(simulator, { gceNetworkProject, log }));
    const ingressUid = (this.ingressUid = await IngressUid.read({ api, clock, log }));
    const convention = gce({
      region: REGION,
      project: PROJECT,
      networkProject: gceNetworkProject ?? PROJECT,
    });
    const clusterNames = () => ({ current: ingressUid.current() || undefined, former: [] });
    const settings = { ...SETTINGS, clusterId: await readClusterId(api) };

    const life = new AbortController();
    const audit = new Audit({ by: 'guard', log, clock, history: undefined });
    const guard = new Guard({
      api,
      cloud,
      conventions: [convention],
      clusterNames,
      settings,
      clock,
      log,
      audit,
    });
    const running = [ingressUid.follow(life.signal), guard.run(life.signal)];
    this.end = async () => {
      life.abort();
      await Promise.all([cloud.close(), ...running]);
      api.close();
    };
  }

  async stop() {
    await this.end?.();
    this.end = undefined;
  }
}
