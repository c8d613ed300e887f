import { request as httpRequest, type IncomingMessage } from 'node:http';
import { Agent, request as httpsRequest, type RequestOptions } from 'node:https';
import { createInterface } from 'node:readline';
import { text } from 'node:stream/consumers';
import type { KubeConfig } from '@kubernetes/client-node';
import { z } from 'zod';
import { FIELD_MANAGER } from '../support/names.js';
import { RemoteClock } from '../support/remote-clock.js';
import type { ExecPlugin } from './exec-plugin.js';
import { checkServerIdentity } from './server-identity.js';

const REQUEST_TIMEOUT = 15_000;

const StatusSchema = z.object({
  kind: z.literal('Status'),
  message: z.string().default(''),
  details: z.object({ name: z.string().optional(), kind: z.string().optional() }).optional(),
});
type Status = z.infer<typeof StatusSchema>;

/** The API server's refusal. A failure to reach it is a plain Error. */
export class KubeError extends Error {
  constructor(
    readonly code: number,
    readonly status: Status | undefined,
  ) {
    super(status?.message ?? `the API server answered ${code}`);
  }
}

export const isRefusal = (error: unknown, ...codes: number[]): boolean =>
  error instanceof KubeError && codes.includes(error.code);

export const isConflict = (error: unknown): boolean => isRefusal(error, 409);

const ConnectionFailure = z.object({
  code: z.enum([
    'ABORT_ERR',
    'EAI_AGAIN',
    'ECONNREFUSED',
    'ECONNRESET',
    'EHOSTUNREACH',
    'ENETUNREACH',
    'EPIPE',
    'ETIMEDOUT',
  ]),
});

/** The API server is busy, failing or out of reach. A refusal, or a certificate that is not trusted, will not pass. */
export function isTransient(error: unknown): boolean {
  if (error instanceof KubeError) return error.code === 429 || error.code >= 500;
  return error instanceof Error && (ConnectionFailure.safeParse(error).success || isTransient(error.cause));
}

/** A 404 can also be about the object's namespace, or come from a proxy. Neither says that the object is gone. */
export function isGone(error: unknown, path: string): boolean {
  if (!(error instanceof KubeError) || error.code !== 404) return false;
  const { kind, name } = error.status?.details ?? {};
  return path.replace(/\/status$/, '').endsWith(`/${kind ?? ''}/${name ?? ''}`);
}

const PATCH_TYPES = {
  merge: 'application/merge-patch+json',
  strategic: 'application/strategic-merge-patch+json',
  json: 'application/json-patch+json',
  apply: 'application/apply-patch+yaml',
};

type Query = Record<string, string>;

interface Call {
  method: string;
  path: string;
  query?: Query;
  body?: unknown;
  contentType?: string;
  signal?: AbortSignal;
}

/** Without strict validation, a field that an outdated CRD lacks is dropped in silence. */
const WRITE: Query = { fieldManager: FIELD_MANAGER, fieldValidation: 'Strict' };

/**
 * JSON to and from the API server, unparsed: callers check it with zod. The client library supplies
 * the address and the credentials. Its generated calls have no deadline and open a connection each.
 */
export class KubeApi {
  private readonly agent = new Agent({ keepAlive: true, timeout: 30_000, checkServerIdentity });
  private readonly serverClock = new RemoteClock();

  constructor(
    private readonly config: KubeConfig,
    private readonly plugin?: ExecPlugin,
  ) {}

  /** How far the API server's clock is ahead of this machine's. 0 if that is slight, or not known. */
  clockOffset(): number {
    return this.serverClock.offset ?? 0;
  }

  /** Undefined when the object does not exist. */
  async get(path: string, within?: number): Promise<unknown> {
    try {
      return await this.call({ method: 'GET', path }, within);
    } catch (error) {
      if (isGone(error, path)) return undefined;
      throw error;
    }
  }

  list(path: string, query: Query = {}): Promise<unknown> {
    return this.call({ method: 'GET', path, query });
  }

  create(path: string, body: unknown, query: Query = {}): Promise<unknown> {
    return this.call({ method: 'POST', path, query: { ...WRITE, ...query }, body });
  }

  replace(path: string, body: unknown): Promise<unknown> {
    return this.call({ method: 'PUT', path, query: WRITE, body });
  }

  patch(path: string, type: keyof typeof PATCH_TYPES, body: unknown): Promise<unknown> {
    return this.call({ method: 'PATCH', path, query: WRITE, body, contentType: PATCH_TYPES[type] });
  }

  /** With a resourceVersion, conflicts if the object has changed since. Succeeds if it is already gone. */
  async delete(path: string, resourceVersion?: string, uid?: string): Promise<void> {
    try {
      await this.call({ method: 'DELETE', path, body: { preconditions: { resourceVersion, uid } } });
    } catch (error) {
      if (!isGone(error, path)) throw error;
    }
  }

  /** Yields watch events. Returns only if the server ended the stream in good order. */
  async *watch(path: string, query: Query, signal: AbortSignal): AsyncGenerator {
    await this.plugin?.current();
    const response = await this.send({ method: 'GET', path, query: { ...query, watch: 'true' }, signal });
    try {
      const lines = createInterface({ input: response, crlfDelay: Infinity });
      response.once('close', () => lines.close());
      for await (const line of lines) yield JSON.parse(line);
      if (!response.complete) throw new Error('the watch was cut off');
    } finally {
      if (!response.complete) response.destroy();
    }
  }

  close(): void {
    this.agent.destroy();
  }

  private async call(call: Call, within = REQUEST_TIMEOUT): Promise<unknown> {
    // A person may have to log in first, which the deadline must not count.
    await this.plugin?.current();
    const timeout = new AbortController();
    const timer = setTimeout(() => timeout.abort(), within);
    try {
      return JSON.parse(await text(await this.send({ ...call, signal: timeout.signal })));
    } catch (error) {
      if (!timeout.signal.aborted) throw error;
      throw new Error(`the API server did not answer in ${within / 1000} s`, { cause: error });
    } finally {
      clearTimeout(timer);
    }
  }

  private async send({ method, path, query, body, contentType, signal }: Call): Promise<IncomingMessage> {
    const cluster = this.config.getCurrentCluster();
    if (cluster === null) throw new Error('the kubeconfig names no current cluster');
    const url = new URL(cluster.server.replace(/\/+$/, '') + path);
    url.search = new URLSearchParams(query).toString();

    const payload = body === undefined ? undefined : Buffer.from(JSON.stringify(body));
    const options: RequestOptions = {
      method,
      signal,
      // Like kubectl, trust any certificate in the kubeconfig's CA file, an intermediate one too.
      allowPartialTrustChain: true,
      headers: {
        accept: 'application/json',
        'user-agent': FIELD_MANAGER,
        ...(payload && {
          'content-type': contentType ?? 'application/json',
          'content-length': payload.length,
        }),
      },
    };
    this.plugin?.apply(options);
    await this.config.applyToHTTPSOptions(options);
    const isTls = url.protocol === 'https:';
    if (isTls && cluster.proxyUrl === undefined) options.agent = this.agent;

    const sentAt = Date.now();
    const response = await new Promise<IncomingMessage>((resolve, reject) => {
      (isTls ? httpsRequest : httpRequest)(url, options, resolve).on('error', reject).end(payload);
    });
    this.serverClock.observe(response.headers.date, sentAt, Date.now());
    const code = response.statusCode ?? 0;
    if (code >= 200 && code < 300) return response;
    if (code === 401) this.plugin?.expire();
    throw new KubeError(code, parseStatus(await text(response)));
  }
}

function parseStatus(body: string): Status | undefined {
  try {
    return StatusSchema.parse(JSON.parse(body));
  } catch {
    return undefined;
  }
}
