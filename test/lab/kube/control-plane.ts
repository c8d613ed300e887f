import { generateKeyPairSync, randomUUID } from 'node:crypto';
import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { freePort } from '../net.js';
import { eventually } from '../wait.js';
import { KubeClient, type Connection } from './client.js';
import { LabProcess, scratchDirectory, type Outcome, type RunOptions } from './process.js';
import { tools, type Tools } from './tools.js';

const START_TIMEOUT = 120_000;

export interface ControlPlaneOptions {
  apiServerArgs?: string[];
}

/**
 * A real etcd, kube-apiserver and kube-controller-manager on loopback. There is no kubelet, so no Pod runs;
 * whatever lives in the API (RBAC, admission, finalizers, Helm releases) is real.
 */
export class ControlPlane {
  /** Acts as a cluster administrator, as do `kubeconfig`, `kubectl` and `helm`. */
  api!: KubeClient;
  kubeconfig!: string;
  connection!: Connection;

  private readonly scratch = scratchDirectory();
  private readonly adminToken = randomUUID();
  private readonly processes = new Set<LabProcess>();
  private apiServer?: LabProcess;

  private constructor(
    readonly tools: Tools,
    readonly port: number,
    private readonly etcdUrl: string,
    private readonly options: ControlPlaneOptions,
  ) {}

  static async start(options: ControlPlaneOptions = {}): Promise<ControlPlane> {
    const plane = new ControlPlane(await tools(), await freePort(), await loopbackUrl(), options);
    try {
      plane.writeCredentials();
      await plane.startEtcd();
      await plane.startApiServer();
      plane.kubeconfig = plane.writeKubeconfig();
      await plane.startControllerManager();
      return plane;
    } catch (error) {
      await plane.stop();
      throw error;
    }
  }

  get url(): string {
    return `https://127.0.0.1:${this.port}`;
  }

  /** For files that should go when the control plane does. */
  get directory(): string {
    return this.scratch.path;
  }

  kubectl(...args: string[]): Promise<Outcome> {
    return this.spawn('kubectl', args).exited;
  }

  helm(...args: string[]): Promise<Outcome> {
    return this.spawn('helm', args).exited;
  }

  /** For a command that blocks, reads standard input, or needs another environment. */
  spawn(tool: keyof Tools, args: string[], options: RunOptions = {}): LabProcess {
    // A home of its own keeps the user's clusters, plugins and proxy out, and the lab's caches out of theirs.
    const env = { PATH: process.env.PATH, HOME: this.directory, KUBECONFIG: this.kubeconfig, ...options.env };
    const child = new LabProcess(this.tools[tool], args, { ...options, env });
    this.processes.add(child);
    void child.exited.then(() => this.processes.delete(child));
    return child;
  }

  /** The path of a kubeconfig with that ServiceAccount's rights. `server` may name a TCP proxy. */
  async kubeconfigFor(namespace: string, serviceAccount: string, server = this.url): Promise<string> {
    const { status } = await this.api.create<{ status: { token: string } }>(
      `/api/v1/namespaces/${namespace}/serviceaccounts/${serviceAccount}/token`,
      { spec: { expirationSeconds: 7 * 24 * 3600 } },
    );
    return this.writeKubeconfig({ ...this.connection, server, token: status.token }, namespace);
  }

  /** As in a crash: open connections are cut. */
  async stopApiServer(): Promise<void> {
    await this.apiServer?.kill();
  }

  async startApiServer(): Promise<void> {
    this.apiServer = this.spawn('kube-apiserver', [
      `--etcd-servers=${this.etcdUrl}`,
      '--bind-address=127.0.0.1',
      '--advertise-address=127.0.0.1',
      `--secure-port=${this.port}`,
      `--cert-dir=${this.directory}`,
      '--endpoint-reconciler-type=none',
      // With cluster IPs on loopback, a webhook that is registered by Service is dialled on this machine.
      '--service-cluster-ip-range=127.96.0.0/16',
      '--service-node-port-range=30000-65535',
      `--token-auth-file=${this.file('tokens.csv')}`,
      '--authorization-mode=RBAC',
      '--service-account-issuer=https://kubernetes.default.svc',
      `--service-account-key-file=${this.file('service-account.key')}`,
      `--service-account-signing-key-file=${this.file('service-account.key')}`,
      ...(this.options.apiServerArgs ?? []),
    ]);
    // The server writes its own certificate, and then its key.
    await whileAlive(this.apiServer, () => readFileSync(this.file('apiserver.key')));
    const ca = readFileSync(this.file('apiserver.crt'), 'utf8');
    this.connection ??= { server: this.url, ca, token: this.adminToken };
    this.api ??= new KubeClient(this.connection);
    await whileAlive(this.apiServer, () => this.api.get('/readyz'));
  }

  async restartApiServer(): Promise<void> {
    await this.stopApiServer();
    await this.startApiServer();
  }

  async stop(): Promise<void> {
    this.api?.close();
    await Promise.all([...this.processes].map((child) => child.kill()));
    await this.scratch.remove();
  }

  private async startEtcd(): Promise<void> {
    const peerUrl = await loopbackUrl();
    const etcd = this.spawn('etcd', [
      `--data-dir=${this.file('etcd')}`,
      `--listen-client-urls=${this.etcdUrl}`,
      `--advertise-client-urls=${this.etcdUrl}`,
      `--listen-peer-urls=${peerUrl}`,
      `--initial-advertise-peer-urls=${peerUrl}`,
      `--initial-cluster=default=${peerUrl}`,
      '--logger=zap',
      '--log-level=error',
      // A lone member with throwaway data need wait neither for an election nor for the disk.
      '--heartbeat-interval=10',
      '--election-timeout=100',
      '--unsafe-no-fsync',
    ]);
    await whileAlive(etcd, async () => (await fetch(`${this.etcdUrl}/health`)).ok);
  }

  private async startControllerManager(): Promise<void> {
    const manager = this.spawn('kube-controller-manager', [
      `--kubeconfig=${this.kubeconfig}`,
      '--secure-port=0',
      '--leader-elect=false',
      '--controllers=namespace,garbagecollector,serviceaccount,clusterrole-aggregation',
      '--kube-api-qps=200',
      '--kube-api-burst=400',
    ]);
    await whileAlive(manager, async () => {
      const edit = await this.api.get('/apis/rbac.authorization.k8s.io/v1/clusterroles/edit');
      return Array.isArray(edit.rules);
    });
  }

  private writeCredentials(): void {
    const { privateKey } = generateKeyPairSync('ec', { namedCurve: 'P-256' });
    writeFileSync(this.file('service-account.key'), privateKey.export({ type: 'sec1', format: 'pem' }));
    writeFileSync(this.file('tokens.csv'), `${this.adminToken},admin,admin,system:masters\n`);
  }

  private writeKubeconfig({ server, ca, token } = this.connection, namespace = 'default'): string {
    const path = this.file(`kubeconfig-${randomUUID().slice(0, 8)}`);
    const config = {
      apiVersion: 'v1',
      kind: 'Config',
      'current-context': 'lab',
      clusters: [{ name: 'lab', cluster: { server, 'certificate-authority-data': btoa(ca) } }],
      users: [{ name: 'lab', user: { token } }],
      contexts: [{ name: 'lab', context: { cluster: 'lab', user: 'lab', namespace } }],
    };
    writeFileSync(path, JSON.stringify(config), { mode: 0o600 });
    return path;
  }

  private file(name: string): string {
    return join(this.directory, name);
  }
}

const loopbackUrl = async (): Promise<string> => `http://127.0.0.1:${await freePort()}`;

function whileAlive(child: LabProcess, check: () => unknown): Promise<unknown> {
  return eventually(check, { timeout: START_TIMEOUT, signal: child.ended });
}
