import { randomUUID } from 'node:crypto';
import { existsSync } from 'node:fs';
import { get } from 'node:http';
import { dirname, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import type { V1Container, V1EnvVar, V1PodSpec, V1Secret } from '@kubernetes/client-node';
import { loopbackAddress } from '../net.js';
import { eventually } from '../wait.js';
import type { ControlPlane } from './control-plane.js';
import { LabProcess, type Outcome } from './process.js';
import { mountVolume } from './volume.js';

export const PROGRAM = fileURLToPath(new URL('../../../dist/cli/main.js', import.meta.url));
/** As in the image, the folder that holds dist. */
const WORKING_DIRECTORY = join(dirname(PROGRAM), '../..');

/** The API server adds this to every stored Pod. A kubeconfig takes its place. */
const TOKEN_MOUNT = '/var/run/secrets/kubernetes.io/serviceaccount';

/** Far more often than a kubelet probes, so that tests do not wait. */
const PROBE_INTERVAL = 100;

export interface ReplicaOptions {
  /** Added to the Deployment's own, such as TZ. */
  env?: Record<string, string>;
  /** Where the program finds the API server, such as a TCP proxy on 127.0.0.1. */
  apiServer?: string;
  /** A script to run in place of the built program. */
  program?: string;
}

export type LogEntry = { level: string; msg: string } & Record<string, unknown>;

/** One Pod, as a process on this machine. Nothing restarts it unless a test does. */
export class Replica {
  readonly name = `mooring-${randomUUID().slice(0, 8)}`;
  readonly podIP = loopbackAddress();
  /** Everything that it has printed, over all its runs. */
  logs = '';
  /** The current or latest run. */
  process?: LabProcess;

  private readonly container: V1Container;
  private readonly removal = new AbortController();
  private mounted?: Promise<unknown>;
  private passesProbe = false;
  private terminating = false;

  constructor(
    private readonly plane: ControlPlane,
    private readonly namespace: string,
    readonly spec: V1PodSpec,
    /** Read at each start. */
    readonly options: ReplicaOptions,
  ) {
    this.container = spec.containers[0];
  }

  get running(): boolean {
    return this.process?.running ?? false;
  }

  /** Whether the Service sends it new connections. */
  get ready(): boolean {
    return this.running && this.passesProbe && !this.terminating;
  }

  /** The JSON lines among its logs. */
  get entries(): LogEntry[] {
    const completeLines = this.logs.split('\n').slice(0, -1);
    return completeLines.filter((line) => line.startsWith('{')).map((line) => JSON.parse(line));
  }

  exposes(port: string | number): boolean {
    return typeof port === 'number' || (this.container.ports ?? []).some(({ name }) => name === port);
  }

  /** The number of a container port, which may be given by name. */
  port(port: string | number): number {
    const number =
      typeof port === 'number'
        ? port
        : this.container.ports?.find(({ name }) => name === port)?.containerPort;
    if (number === undefined) throw new Error(`the container has no port named ${port}`);
    return number;
  }

  /** Where a path in the container is on this machine. */
  path(inContainer: string): string {
    return join(this.plane.directory, this.name, inContainer);
  }

  /** Resolves once it is ready. If it exits first, rejects with its last lines. */
  async start(): Promise<void> {
    const { ended } = await this.launch();
    await eventually(() => this.ready, { timeout: 60_000, signal: ended, what: `${this.name} to be ready` });
  }

  /** Starts it without waiting, for a start that is meant to fail. */
  async launch(): Promise<LabProcess> {
    const { env, apiServer, program = PROGRAM } = this.options;
    if (this.running) throw new Error(`${this.name} is already running`);
    if (!existsSync(program)) throw new Error(`${program} is missing: run "npm run build"`);
    await (this.mounted ??= this.mountVolumes());

    const account = this.spec.serviceAccountName ?? 'default';
    const variables = await Promise.all(
      (this.container.env ?? []).map(async (variable) => [variable.name, await this.valueOf(variable)]),
    );
    const [executable, ...command] = this.container.command ?? ['node', program];
    if (executable !== 'node') throw new Error(`the image has no ${executable}`);
    const args = (this.container.args ?? []).map((arg) => this.rewritePaths(arg));
    this.passesProbe = this.terminating = false;
    this.process = new LabProcess(process.execPath, [...command, ...args], {
      cwd: WORKING_DIRECTORY,
      env: {
        HOME: this.path('/'),
        HOSTNAME: this.name,
        MOORING_KUBECONFIG: await this.plane.kubeconfigFor(this.namespace, account, apiServer),
        ...Object.fromEntries(variables),
        ...env,
      },
      onOutput: (text) => (this.logs += text),
    });
    if (this.container.readinessProbe) void this.probeWhileRunning(this.process);
    return this.process;
  }

  /** As when a Pod is deleted: out of the Service, SIGTERM, and SIGKILL after the grace period. */
  async stop(): Promise<Outcome | undefined> {
    this.terminating = true;
    return this.process?.stop((this.spec.terminationGracePeriodSeconds ?? 30) * 1000);
  }

  async kill(): Promise<void> {
    await this.process?.kill();
  }

  /** It stays in the Service until its probe times out. */
  pause(): void {
    this.process?.signal('SIGSTOP');
  }

  resume(): void {
    this.process?.signal('SIGCONT');
  }

  async restart(): Promise<void> {
    await this.stop();
    await this.start();
  }

  /** Kills it for good. */
  async remove(): Promise<void> {
    this.removal.abort();
    await this.kill();
  }

  private mountVolumes(): Promise<unknown> {
    const wanted = (this.container.volumeMounts ?? []).filter(({ mountPath }) => mountPath !== TOKEN_MOUNT);
    const mounts = wanted.map(({ name, mountPath, subPath }) => {
      if (subPath) throw new Error(`the lab cannot mount the subPath of ${name}`);
      return mountVolume({
        api: this.plane.api,
        namespace: this.namespace,
        volume: this.spec.volumes!.find((volume) => volume.name === name)!,
        directory: this.path(mountPath),
        rewrite: (text) => this.rewritePaths(text),
        signal: this.removal.signal,
      });
    });
    return Promise.all(mounts);
  }

  /** Also used on mounted files, since a cloud.conf may name a CA file beside it. */
  private rewritePaths(text: string): string {
    const mountPaths = (this.container.volumeMounts ?? []).map(({ mountPath }) => mountPath);
    return text.replace(/(?<![\w./:-])\/[\w./-]+/g, (path) =>
      mountPaths.some((mountPath) => `${path}/`.startsWith(`${mountPath}/`)) ? this.path(path) : path,
    );
  }

  private async valueOf({ name, value = '', valueFrom }: V1EnvVar): Promise<string> {
    if (valueFrom === undefined) return this.rewritePaths(value);
    if (valueFrom.secretKeyRef) {
      const { name: secret, key } = valueFrom.secretKeyRef;
      const path = `/api/v1/namespaces/${this.namespace}/secrets/${secret}`;
      return atob((await this.plane.api.get<V1Secret>(path)).data![key]);
    }
    const fields: Record<string, string | undefined> = {
      'metadata.name': this.name,
      'metadata.namespace': this.namespace,
      'spec.serviceAccountName': this.spec.serviceAccountName,
      'status.podIP': this.podIP,
    };
    const field = fields[valueFrom.fieldRef?.fieldPath ?? ''];
    if (field === undefined) throw new Error(`the lab cannot resolve ${name}: ${JSON.stringify(valueFrom)}`);
    return field;
  }

  private async probeWhileRunning(run: LabProcess): Promise<void> {
    const { httpGet, timeoutSeconds = 1 } = this.container.readinessProbe!;
    const target = { host: this.podIP, port: this.port(httpGet!.port), path: httpGet!.path, agent: false };
    while (run.running) {
      const passed = await new Promise<boolean>((resolve) => {
        get({ ...target, signal: AbortSignal.timeout(timeoutSeconds * 1000) }, (response) => {
          resolve(response.resume().statusCode === 200);
        }).on('error', () => resolve(false));
      });
      if (run.running) this.passesProbe = passed;
      await delay(PROBE_INTERVAL);
    }
  }
}
