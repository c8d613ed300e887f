import { setMaxListeners } from 'node:events';
import { isDeepStrictEqual } from 'node:util';
import type { KubeClient, KubeObject } from '../../kube/client.js';
import { connect } from '../../occm/kubeconfig.js';
import { Cluster } from '../../occm/stand-in/cluster.js';
import { WorkQueue } from '../../occm/stand-in/work-queue.js';
import { Account } from './account.js';
import type { Running, Settings } from './options.js';

const intent = (service: KubeObject) => [service.metadata.annotations, service.spec];

/** What each stand-in has: its connections, its queues and its log, all of which end together. */
export class StandIn implements Running {
  readonly api: KubeClient;
  readonly cluster: Cluster;
  readonly account: Account;
  private readonly life = new AbortController();
  private readonly synced = new Map<string, unknown>();
  private log = '';

  constructor(settings: Settings) {
    setMaxListeners(0, this.signal);
    this.api = connect(settings.kubeconfig);
    this.cluster = new Cluster(this.api, this.signal);
    this.account = new Account(settings, this.signal);
  }

  get signal(): AbortSignal {
    return this.life.signal;
  }

  queue(workers: number, work: (key: string) => Promise<void>): WorkQueue {
    return new WorkQueue(workers, this.signal, (key) =>
      work(key).catch((error) => {
        this.log += `${key}: ${error}\n`;
        throw error;
      }),
    );
  }

  noteSynced(service: KubeObject): void {
    this.synced.set(service.metadata.uid, intent(service));
  }

  /** A change that sets off no pass leaves it as much in step as it was. */
  noteIgnored(old: KubeObject | undefined, current: KubeObject): void {
    if (!old || this.hasSynced(old)) this.noteSynced(current);
  }

  hasSynced(service: KubeObject): boolean {
    return isDeepStrictEqual(this.synced.get(service.metadata.uid), intent(service));
  }

  logs(): string {
    return this.log;
  }

  async kill(): Promise<void> {
    this.life.abort();
  }
}
