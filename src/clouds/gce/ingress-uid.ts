import type { KubeApi } from '../../kube/api.js';
import { attempt } from '../../kube/connect.js';
import type { Clock } from '../../support/clock.js';
import { messageOf } from '../../support/errors.js';
import type { Logger } from '../../telemetry/log.js';
import { clusterIdOf, CONFIG_MAPS, INGRESS_UID } from './cluster-id.js';

const WATCH_SECONDS = 20;
const SILENCE_MARGIN = 5000;
const FRESH_WITHIN = 60_000;
const PAUSE = 1000;

interface Tools {
  api: KubeApi;
  clock: Clock;
  log: Logger;
}

/** The ID by which Google Cloud's controllers know this cluster. Another controller can change it at any time. */
export class IngressUid {
  private id = '';
  private readAt = -Infinity;

  private constructor(private readonly tools: Tools) {}

  /** Reads the ID once. A missing ConfigMap is no error: the controller makes it with its first load balancer. */
  static async read(tools: Tools): Promise<IngressUid> {
    const ingressUid = new IngressUid(tools);
    await attempt(`read the ConfigMap kube-system/${INGRESS_UID}`, ingressUid.refresh());
    return ingressUid;
  }

  /** Empty while there is none, or the last read is old. No ID then counts as superseded. */
  current(): string {
    return this.tools.clock.monotonic() - this.readAt < FRESH_WITHIN ? this.id : '';
  }

  /** Keeps the ID up to date until the signal aborts. Never rejects. */
  async follow(signal: AbortSignal): Promise<void> {
    const { clock, log } = this.tools;
    while (!signal.aborted) {
      await this.watchOnce(signal).catch((error: unknown) => {
        if (!signal.aborted) log.warn({ error: messageOf(error) }, `cannot watch kube-system/${INGRESS_UID}`);
      });
      await clock.sleep(PAUSE, signal);
    }
  }

  /** An event only prompts a read, so there is no position to lose. */
  private async watchOnce(signal: AbortSignal): Promise<void> {
    await this.refresh();
    signal.throwIfAborted();
    const query = { fieldSelector: `metadata.name=${INGRESS_UID}`, timeoutSeconds: `${WATCH_SECONDS}` };
    const watch = new AbortController();
    const stop = (): void => watch.abort();
    signal.addEventListener('abort', stop);
    void this.tools.clock.sleep(WATCH_SECONDS * 1000 + SILENCE_MARGIN, watch.signal).then(stop);
    try {
      const events = this.tools.api.watch(CONFIG_MAPS, query, watch.signal);
      while (!(await events.next()).done) await this.refresh();
    } finally {
      signal.removeEventListener('abort', stop);
      stop();
    }
  }

  private async refresh(): Promise<void> {
    const { api, clock, log } = this.tools;
    const startedAt = clock.monotonic();
    const id = clusterIdOf(await api.get(`${CONFIG_MAPS}/${INGRESS_UID}`));
    if (id !== this.id) log.info({ from: this.id, to: id }, "the controller's cluster ID has changed");
    this.id = id;
    this.readAt = startedAt;
  }
}
