import type { Dispatcher } from 'undici';
import type { Clock } from '../support/clock.js';
import { CloudError, Unconfirmed, type Deletion, type WriteGate } from './cloud.js';
import { describeNetworkFailure, wasCut } from './network-failure.js';
import type { ProxyChoice } from '../support/proxy.js';
import { RateLimit } from './rate-limit.js';
import { RemoteClock } from '../support/remote-clock.js';
import { Routes, type TlsSettings } from './routes.js';

/** One absurd Retry-After must not stop all work for hours. */
const LONGEST_PAUSE = 30_000;

/** A service that fails this often in a row is down and not flaky. More tries would only multiply its load. */
const REREAD = { tries: 5, downAfter: 6, statuses: [500, 502, 503, 504] };

export interface TransportOptions {
  clock: Clock;
  writeGate: WriteGate;
  requestsPerSecond: number;
  /** How long a stretch of that rate may be spent at once. */
  burst?: number;
  /** For one request, from connecting to the last byte of the reply. */
  timeout: number;
}

export interface Request {
  /** How every message about this request starts: `Neutron: cannot list ports`. */
  failure: string;
  method: 'GET' | 'POST' | 'PUT' | 'DELETE';
  url: string;
  headers?: Record<string, string>;
  body?: unknown;
  /** For an API that takes every call as a POST of this text. `method` then says only what the call does. */
  form?: string;
  /** For a cloud that asks for a pause in its reply's body: how long one to make. */
  pauseAfter?: (reply: Reply) => number;
  /** A login changes nothing in the cloud. Anything else but a GET must pass the write gate. */
  isLogin?: boolean;
  /** Asked after the write gate. A no throws, and `unlessWithdrawn` makes an outcome of that. */
  isStillJustified?: () => boolean;
  /** Whose clock the reply's `Date` header tells. */
  service?: string;
}

export interface Reply {
  status: number;
  headers: Record<string, string | string[] | undefined>;
  /** The text, in reply to a form. Otherwise undefined unless it is JSON. */
  body: unknown;
}

export const failed = (request: Pick<Request, 'failure'>, cause: string): CloudError =>
  new CloudError(`${request.failure}: ${cause}`);

/** A gateway that lost its server's answer to a delete does not know what the server did. */
export const deleteFailed = ({ status }: Reply, error: CloudError): CloudError =>
  status === 502 || status === 504 ? new Unconfirmed(error.message) : error;

const WITHDRAWN = 'the reason to delete it has to be checked again';
class Withdrawn extends CloudError {}

/** Unlike a timeout or a refused connection, this fails at once and seldom fails again. */
class Cut extends CloudError {}

/** Ends a delete of any number of writes at the first that is no longer justified. */
export async function unlessWithdrawn(deletion: Promise<Deletion>): Promise<Deletion> {
  try {
    return await deletion;
  } catch (error) {
    if (error instanceof Withdrawn) return { outcome: 'later', why: WITHDRAWN };
    throw error;
  }
}

/** HTTP to a cloud. It never repeats a write, and never follows a redirect: that would hand the token on. */
export class Transport {
  private readonly closing = new AbortController();
  private readonly rateLimit: RateLimit;
  private readonly clocks = new Map<string, RemoteClock>();
  /** A service that has never answered counts as down. */
  private readonly failuresInARow = new Map<string | undefined, number>();
  private routes: Routes;

  constructor(
    private readonly options: TransportOptions,
    private readonly proxyFor: ProxyChoice,
    tls: TlsSettings,
  ) {
    this.rateLimit = new RateLimit(options.requestsPerSecond, options.clock, options.burst);
    this.routes = new Routes(tls, proxyFor);
  }

  /** Gives the whole reply, whatever its status, or throws a CloudError. */
  async send(request: Request): Promise<Reply> {
    // A verdict rests on a dozen reads, so without this a cloud that fails a few of them would never give one.
    for (let tries = 1; ; tries++) {
      const reply = await this.sendOnce(request).catch((error: unknown) => {
        if (error instanceof Cut) return error;
        throw error;
      });
      const isCut = reply instanceof Cut;
      const failures =
        !isCut && reply.status < 500 ? 0 : (this.failuresInARow.get(request.service) ?? Infinity) + 1;
      this.failuresInARow.set(request.service, failures);
      const mayPass =
        isCut || (REREAD.statuses.includes(reply.status) && reply.headers['retry-after'] === undefined);
      if (request.method === 'GET' && mayPass && tries < REREAD.tries && failures < REREAD.downAfter)
        continue;
      if (isCut) throw reply;
      return reply;
    }
  }

  pause(duration: number): void {
    this.rateLimit.pause(duration);
  }

  private async sendOnce(request: Request): Promise<Reply> {
    // A delete rests on the reads just before it, so it goes now or not at all.
    if (request.method !== 'DELETE') await this.rateLimit.turn(this.closing.signal);
    else if (!this.rateLimit.jump()) throw failed(request, 'the cloud has asked for a pause');
    if (this.closing.signal.aborted) throw failed(request, 'the client is closed');

    const { clock, timeout } = this.options;
    const done = new AbortController();
    const deadline = clock.sleep(timeout, done.signal).then(() => {
      throw failed(request, `no answer in ${timeout / 1000} s`);
    });
    const start = clock.monotonic();
    const progress = { isSent: false };
    try {
      const reply = await Promise.race([this.exchange(request, done.signal, progress), deadline]);
      this.obeyRetryAfter(reply);
      const pause = request.pauseAfter?.(reply);
      if (pause) this.pause(pause);
      this.readDate(request, reply, clock.monotonic() - start);
      return reply;
    } catch (error) {
      const failure = error instanceof CloudError ? error : failed(request, describeNetworkFailure(error));
      if (progress.isSent && request.method === 'DELETE') throw new Unconfirmed(failure.message);
      throw wasCut(error) ? new Cut(failure.message) : failure;
    } finally {
      // Without a reason, each abort would make an exception and its stack trace.
      done.abort('done');
    }
  }

  clockOffset(service: string): number | undefined {
    return this.clocks.get(service)?.offset;
  }

  useTls(tls: TlsSettings): void {
    void this.routes.close();
    this.routes = new Routes(tls, this.proxyFor);
  }

  async close(): Promise<void> {
    this.closing.abort();
    await this.routes.destroy();
  }

  private exchange(request: Request, abandoned: AbortSignal, progress: { isSent: boolean }): Promise<Reply> {
    const url = new URL(request.url);
    return new Promise((resolve, reject) => {
      const chunks: Buffer[] = [];
      let head = { status: 0, headers: {} };
      let isAnswered = false;
      this.routes.to(url).dispatch(toDispatch(request, url), {
        // Runs once the connection stands, just before the first byte. Connecting can outlast a lease.
        onRequestStart: (controller) => {
          const refusal = abandoned.aborted ? failed(request, 'abandoned') : this.refusalOf(request);
          if (refusal !== undefined) controller.abort(refusal);
          else progress.isSent = true;
          abandoned.addEventListener('abort', () => {
            if (!isAnswered) controller.abort(failed(request, 'abandoned'));
          });
        },
        onResponseStart: (_, status, headers) => (head = { status, headers }),
        onResponseData: (_, chunk) => chunks.push(chunk),
        onResponseEnd: () => {
          isAnswered = true;
          const text = Buffer.concat(chunks).toString();
          resolve({ ...head, body: request.form === undefined ? parseJson(text) : text });
        },
        onResponseError: (_, error) => reject(error),
      });
    });
  }

  private refusalOf(request: Request): CloudError | undefined {
    if (request.method === 'GET' || request.isLogin) return undefined;
    const refusal = this.options.writeGate();
    if (refusal !== undefined) return failed(request, refusal);
    return request.isStillJustified?.() === false ? new Withdrawn(WITHDRAWN) : undefined;
  }

  /** An error page may come from a proxy, which has a clock of its own. */
  private readDate({ service }: Request, { status, headers }: Reply, took: number): void {
    if (service === undefined || status >= 300) return;
    const remote = this.clocks.get(service) ?? new RemoteClock();
    this.clocks.set(service, remote);
    const end = this.options.clock.now();
    remote.observe(headers.date, end - took, end);
  }

  private obeyRetryAfter({ status, headers }: Reply): void {
    const value = headers['retry-after'];
    if ((status !== 429 && status !== 503) || typeof value !== 'string') return;
    const pause = /^\d+$/.test(value) ? Number(value) * 1000 : Date.parse(value) - this.options.clock.now();
    if (pause > 0) this.rateLimit.pause(Math.min(pause, LONGEST_PAUSE));
  }
}

function toDispatch({ method, headers, body, form }: Request, url: URL): Dispatcher.DispatchOptions {
  const target = { origin: url.origin, path: url.pathname + url.search };
  if (form !== undefined) return { ...target, method: 'POST', headers, body: form };
  const hasBody = body !== undefined;
  return {
    method,
    ...target,
    headers: {
      accept: 'application/json',
      'user-agent': 'mooring',
      ...(hasBody && { 'content-type': 'application/json' }),
      ...headers,
    },
    body: hasBody ? JSON.stringify(body) : null,
  };
}

function parseJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return undefined;
  }
}
