import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { isDeepStrictEqual } from 'node:util';
import type { V1Deployment, V1Service } from '@kubernetes/client-node';
import { freePort } from '../net.js';
import type { ControlPlane } from './control-plane.js';
import { Hooks } from './hooks.js';
import { succeeded } from './process.js';
import { Replica, type ReplicaOptions } from './replica.js';
import { ServiceProxy } from './service-proxy.js';
import type { Files } from './volume.js';

export const CHART = fileURLToPath(new URL('../../../charts/mooring', import.meta.url));

const RELEASE_NAME = 'mooring';

export const HELMS = ['helm', 'helm4'] as const;

export type Values = Record<string, unknown>;

export interface ReleaseOptions extends ReplicaOptions {
  /** An earlier release's chart to install, to go with its `program`. */
  chart?: string;
  /** The text of cloud.conf, or every file of the `cloud-config` Secret. Without it, there is no such Secret. */
  cloudConfig?: string | Files;
  /** Must include `clusterName`. */
  values: Values;
  /** More flags for `helm install`. */
  flags?: string[];
  /** Created if need be. The default is kube-system. */
  namespace?: string;
  /** False makes the replicas but leaves them stopped. */
  start?: boolean;
  /** The default is Helm 3. */
  helm?: (typeof HELMS)[number];
}

/**
 * The chart, installed by real Helm. The lab plays the Deployment and Job controllers, the kubelet and
 * kube-proxy, from the objects as they are stored, so that a wrong flag, port, selector or permission fails a test.
 */
export class Release {
  replicas: Replica[] = [];
  readonly namespace: string;
  /** What Helm printed at install. */
  notes = '';
  private readonly retired: Replica[] = [];
  private deployment?: V1Deployment;
  private proxy?: ServiceProxy;

  private constructor(
    private readonly plane: ControlPlane,
    private readonly options: ReleaseOptions,
  ) {
    this.namespace = options.namespace ?? 'kube-system';
  }

  static async install(plane: ControlPlane, options: ReleaseOptions): Promise<Release> {
    const release = new Release(plane, options);
    try {
      const namespace = { metadata: { name: release.namespace } };
      if (!(await plane.api.find(`/api/v1/namespaces/${release.namespace}`))) {
        await plane.api.create('/api/v1/namespaces', namespace);
      }
      if (options.cloudConfig !== undefined) await release.setCloudConfig(options.cloudConfig);
      // The lab listens on the Service's own port, and 443 would need root.
      const port = `--set=service.port=${await freePort()}`;
      release.notes = await release.helm(
        ['install', RELEASE_NAME, options.chart ?? CHART, port, ...(options.flags ?? [])],
        options.values,
      );
      await release.rollOut(options.start);
      return release;
    } catch (error) {
      await release.stop();
      throw error;
    }
  }

  /** Of every replica that there has been. */
  get logs(): string {
    return [...this.retired, ...this.replicas].map(({ name, logs }) => `--- ${name}\n${logs}`).join('');
  }

  /** Running replicas see the new files a moment later. */
  async setCloudConfig(content: string | Files): Promise<void> {
    const secrets = `/api/v1/namespaces/${this.namespace}/secrets`;
    const stringData = typeof content === 'string' ? { 'cloud.conf': content } : content;
    const secret = { metadata: { name: 'cloud-config' }, stringData };
    const exists = await this.plane.api.find(`${secrets}/cloud-config`);
    await (exists
      ? this.plane.api.replace(`${secrets}/cloud-config`, secret)
      : this.plane.api.create(secrets, secret));
  }

  /** Merges `values` over the earlier ones. `flags` go to Helm. */
  async upgrade(values: Values = {}, ...flags: string[]): Promise<void> {
    await this.helm(['upgrade', RELEASE_NAME, CHART, '--reuse-values', ...flags], values);
    await this.rollOut();
  }

  async rollback(): Promise<void> {
    await this.helm(['rollback', RELEASE_NAME]);
    await this.rollOut();
  }

  /** As `kubectl rollout restart`. */
  async restart(): Promise<void> {
    const deployment = `deployment/${this.deployment!.metadata!.name}`;
    await succeeded(this.plane.kubectl('rollout', 'restart', deployment, `--namespace=${this.namespace}`));
    await this.rollOut();
  }

  /** Returns what the test's Pod printed. */
  test(): Promise<string> {
    return this.helmWithHooks('test');
  }

  /** Returns what the hook printed. */
  async uninstall(): Promise<string> {
    const printed = await this.helmWithHooks('uninstall');
    await Promise.all(this.replicas.map((replica) => replica.stop()));
    await this.stop();
    return printed;
  }

  /** So that the API server's next call needs a new TLS handshake. */
  async closeConnections(): Promise<void> {
    await this.proxy?.closeConnections();
  }

  /** Kills the replicas, and leaves the release installed. */
  async stop(): Promise<void> {
    await Promise.all(this.replicas.map((replica) => replica.remove()));
    await this.stopProxy();
  }

  /** Makes the replicas match the stored Deployment. A new one is ready before an old one stops. */
  async rollOut(start = true): Promise<void> {
    const previous = this.deployment?.spec?.template;
    [this.deployment] = await this.stored<V1Deployment>('/apis/apps/v1', 'deployments');
    const { template, replicas: wanted = 1 } = this.deployment.spec!;
    await this.routeService(template.metadata?.labels ?? {});

    const outdated = this.replicas.slice(isDeepStrictEqual(previous, template) ? wanted : 0);
    const missing = wanted - (this.replicas.length - outdated.length);
    const { env, apiServer, program } = this.options;
    const add = async () => {
      const replica = new Replica(this.plane, this.namespace, template.spec!, { env, apiServer, program });
      this.replicas.push(replica);
      if (start) await replica.start();
    };
    for (const [index, old] of outdated.entries()) {
      if (index < missing) await add();
      await old.stop();
      await old.remove();
      this.replicas = this.replicas.filter((replica) => replica !== old);
      this.retired.push(old);
    }
    await Promise.all(Array.from({ length: wanted - this.replicas.length }, add));
  }

  private async routeService(podLabels: Record<string, string>): Promise<void> {
    const [service] = await this.stored<V1Service>('/api/v1', 'services');
    if (service === undefined) return this.stopProxy();
    const { clusterIP, ports, selector = {} } = service.spec!;
    if (!Object.entries(selector).every(([key, value]) => podLabels[key] === value)) {
      throw new Error("the Service does not select the Deployment's Pods");
    }
    const { port, targetPort = port } = ports![0];
    const address = { host: clusterIP!, port };
    if (isDeepStrictEqual(this.proxy?.address, address)) return;
    await this.stopProxy();
    this.proxy = await ServiceProxy.start(address, () =>
      this.replicas
        .filter((replica) => replica.ready && replica.exposes(targetPort))
        .map((replica) => ({ host: replica.podIP, port: replica.port(targetPort) })),
    );
  }

  private async stopProxy(): Promise<void> {
    await this.proxy?.stop();
    this.proxy = undefined;
  }

  private stored<T>(root: string, resource: string): Promise<T[]> {
    const query = `labelSelector=app.kubernetes.io/instance=${RELEASE_NAME}`;
    return this.plane.api.list<T>(`${root}/namespaces/${this.namespace}/${resource}?${query}`);
  }

  private helm(args: string[], values?: Values): Promise<string> {
    const flags = [`--namespace=${this.namespace}`, ...(values ? ['--values=-'] : [])];
    const input = JSON.stringify(values);
    return succeeded(this.plane.spawn(this.options.helm ?? 'helm', [...args, ...flags], { input }).exited);
  }

  private async helmWithHooks(command: string): Promise<string> {
    const { env, apiServer, program } = this.options;
    const hooks = new Hooks(this.plane, this.namespace, { env, apiServer, program });
    const printed = () => hooks.outcomes.map(({ output }) => output).join('');
    let isRunning = true;
    const meanwhile = async (work: () => Promise<void>) => {
      for (; isRunning; await delay(100)) await work();
    };
    try {
      await Promise.all([
        this.helm([command, RELEASE_NAME]).finally(() => (isRunning = false)),
        meanwhile(() => hooks.runPending()),
        meanwhile(() => this.followScaleDown()),
      ]);
    } catch (cause) {
      throw new Error(`${(cause as Error).message}\n${printed()}`, { cause });
    } finally {
      isRunning = false;
    }
    return printed();
  }

  private async followScaleDown(): Promise<void> {
    const [deployment] = await this.stored<V1Deployment>('/apis/apps/v1', 'deployments');
    const surplus = this.replicas.slice(deployment?.spec?.replicas ?? 0);
    await Promise.all(surplus.map((replica) => replica.stop()));
  }
}
