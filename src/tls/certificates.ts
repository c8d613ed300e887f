import { isConflict, KubeError, type KubeApi } from '../kube/api.js';
import type { Clock } from '../support/clock.js';
import { messageOf, SetupError } from '../support/errors.js';
import type { Logger } from '../telemetry/log.js';
import { CaBundles } from './ca-bundles.js';
import { FileSource } from './file-source.js';
import { handoverDelay, type Identity } from './rotation.js';
import { SecretSource } from './secret-source.js';
import type { Source, Watchable } from './source.js';
import { validityOf, type KeyPair } from './x509.js';

/** Watches report changes. This catches the passing of time, and whatever a watch missed. */
const RECHECK = 60_000;
const RETRY = 2_000;
/** The least time between two looks, so that a quarrel with another writer stays slow. */
const PACE = 200;

export interface Certificates {
  current(): KeyPair;
  /** Of the certificate being served, in milliseconds since the epoch. */
  expiresAt(): number;
  onChange(listener: (current: KeyPair) => void): void;
}

export interface CertificateOptions {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  /** Of the Service and both webhook configurations. The Secret is `<name>-tls`. */
  name: string;
  namespace: string;
  /** Serve the files here instead, and touch no Secret. */
  tlsDir?: string | undefined;
  signal: AbortSignal;
}

/**
 * Resolves once there is a certificate to serve and its CA is published, then keeps both right until the
 * signal aborts. It waits out an API server that is down, and rejects with the signal's reason if that aborts
 * first. Every replica runs this: each write is conditional, so they need no leader.
 */
export async function startCertificates(options: CertificateOptions): Promise<Certificates> {
  const { clock, log, signal, tlsDir } = options;
  const source = tlsDir === undefined ? new SecretSource(options) : new FileSource(tlsDir);
  for (;;) {
    signal.throwIfAborted();
    try {
      return await Keeper.start(source, options);
    } catch (error) {
      if (error instanceof SetupError) throw error;
      if (error instanceof KubeError && error.code === 401) {
        throw new SetupError('the API server rejected the credentials: check --kubeconfig');
      }
      await clock.sleep(retryDelay(error, log), signal);
    }
  }
}

function retryDelay(error: unknown, log: Logger): number {
  // A conflict only means that another replica was quicker.
  if (isConflict(error)) return 0;
  log.warn({ error: messageOf(error) }, 'could not bring the webhook certificate up to date; will retry');
  return RETRY;
}

interface Synced {
  identity: Identity;
  bundles: string[][];
}

async function sync(source: Source, caBundles: CaBundles | undefined, clock: Clock): Promise<Synced> {
  // Bundles first. The other way round, a CA that was made between the two reads would be dropped as a stranger.
  const published = (await caBundles?.read()) ?? [];
  const identity = await source.load();
  if (caBundles === undefined || identity.authorities.length === 0) return { identity, bundles: [] };
  return { identity, bundles: await caBundles.correct(published, identity, clock.now()) };
}

class Keeper implements Certificates {
  private readonly listeners: ((current: KeyPair) => void)[] = [];
  private trusted?: { authorities: string; since: number };
  private nap = new AbortController();

  private constructor(
    private serving: Identity,
    private readonly source: Source,
    private readonly caBundles: CaBundles | undefined,
    private readonly options: CertificateOptions,
  ) {}

  static async start(source: Source, options: CertificateOptions): Promise<Keeper> {
    const { api, clock, log, name, signal } = options;
    const { hasAuthority } = await source.check();
    const caBundles = hasAuthority ? new CaBundles(api, log, name) : undefined;
    const configurations = caBundles?.objects ?? [];
    for (const configuration of configurations) await configuration.requireAccess();

    const { identity } = await sync(source, caBundles, clock);
    const keeper = new Keeper(identity, source, caBundles, options);
    signal.addEventListener('abort', () => keeper.nap.abort(), { once: true });
    for (const subject of [source, ...configurations]) void keeper.wakeOnChanges(subject);
    void keeper.run();
    return keeper;
  }

  current(): KeyPair {
    return { cert: this.serving.cert, key: this.serving.key };
  }

  expiresAt(): number {
    return validityOf(this.serving.cert).until;
  }

  onChange(listener: (current: KeyPair) => void): void {
    this.listeners.push(listener);
  }

  private async run(): Promise<void> {
    const { clock, log, signal } = this.options;
    while (!signal.aborted) {
      // Made before the look, so that a change during it cuts the next nap short.
      this.nap = new AbortController();
      const delay = await this.sync().catch((error: unknown) =>
        signal.aborted ? 0 : retryDelay(error, log),
      );
      await Promise.all([clock.sleep(delay, this.nap.signal), clock.sleep(PACE, signal)]);
    }
  }

  /** Returns how long until the next look. */
  private async sync(): Promise<number> {
    const { clock, log } = this.options;
    const { identity: next, bundles } = await sync(this.source, this.caBundles, clock);

    const authorities = next.authorities.join('');
    if (this.trusted?.authorities !== authorities) this.trusted = { authorities, since: clock.monotonic() };
    const trustedFor = clock.monotonic() - this.trusted.since;
    const delay = handoverDelay({ serving: this.serving, next, bundles, trustedFor, now: clock.now() });
    if (delay > 0) return delay;

    const changed = next.cert !== this.serving.cert;
    this.serving = next;
    if (changed) {
      log.info({ expiresAt: new Date(this.expiresAt()).toISOString() }, 'serving a new webhook certificate');
      for (const listener of this.listeners) listener(this.current());
    }
    return RECHECK;
  }

  private async wakeOnChanges(subject: Watchable): Promise<void> {
    const { clock, log, signal } = this.options;
    while (!signal.aborted) {
      await subject
        .watch(() => this.nap.abort(), signal)
        .catch((error: unknown) => log.debug({ error: messageOf(error) }, 'a certificate watch ended'));
      await clock.sleep(RETRY, signal);
      // Nothing reports what was deleted while no watch was open.
      this.nap.abort();
    }
  }
}
