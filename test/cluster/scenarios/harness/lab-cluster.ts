import { readFileSync } from 'node:fs';
import { isDeepStrictEqual } from 'node:util';
import { gunzipSync } from 'node:zlib';
import { ControlPlane, Release, type Values } from '../../../lab/kube/index.js';
import { eventually } from '../../../lab/wait.js';

/** Octavia's timestamps name no zone, and would be read hours wrong here if taken for local time. */
const FAR_FROM_UTC = { TZ: 'Pacific/Auckland' };

/** A control plane that is used again and again. Once Mooring is installed, it stays. */
export class LabCluster {
  release?: Release;

  private constructor(readonly plane: ControlPlane) {}

  static async start() {
    return new LabCluster(await ControlPlane.start());
  }

  async stop() {
    await this.release?.stop();
    await this.plane.stop();
  }

  /** Undoes whatever the last scenario did to the release. */
  async install(values: Values, cloudConfig: string) {
    if (!this.release) {
      return (this.release = await Release.install(this.plane, { values, cloudConfig, env: FAR_FROM_UTC }));
    }
    const { release } = this;
    const isMounted = () =>
      release.replicas.every(
        (replica) => readFileSync(replica.path('/etc/config/cloud.conf'), 'utf8') === cloudConfig,
      );
    const hadOtherCloud = !isMounted();
    if (hadOtherCloud) {
      await release.setCloudConfig(cloudConfig);
      await eventually(isMounted);
    }
    const { service, ...installed } = await this.installedValues();
    if (!isDeepStrictEqual(values, installed))
      await release.upgrade({ ...values, service }, '--reset-values');
    for (const replica of release.replicas) {
      replica.resume();
      if (hadOtherCloud || !replica.running) await replica.restart();
    }
    return release;
  }

  /** Read from Helm's own Secret, which is far quicker than asking Helm. */
  private async installedValues(): Promise<Values> {
    const path = '/api/v1/namespaces/kube-system/secrets?labelSelector=owner=helm,status=deployed';
    const [secret] = await this.plane.api.list<{ data: { release: string } }>(path);
    return JSON.parse(gunzipSync(Buffer.from(atob(secret.data.release), 'base64')).toString()).config;
  }
}
