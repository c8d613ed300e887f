import { randomUUID } from 'node:crypto';
import { mkdtemp, rename, rm, writeFile } from 'node:fs/promises';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { renderCloudConf, type CloudConfOptions } from './cloud-conf.js';
import { alteredTarget, canAffect, forgedReply, htmlReply, matches } from './faults.js';
import type { Call, Fault, Matcher, RawReply } from './faults.js';
import { serveOnLoopback, type LoopbackServer } from './loopback.js';
import { Mounts, type Mount } from './mounts.js';
import type { Site } from './site.js';

/** Returning `'drop'` cuts the connection there and then. */
export type Hook = (call: Call) => void | 'drop' | Promise<void | 'drop'>;

export interface Injection {
  /** How many calls it has met. A scenario whose fault met none has proved nothing. */
  readonly hits: number;
  remove(): void;
}

/** A fault or a hook, with the calls that it applies to. */
class Rule<Action> implements Injection {
  hits = 0;
  private readonly removal = new AbortController();

  constructor(
    private readonly matcher: Matcher,
    readonly action: Action,
    private readonly times: number,
  ) {}

  /** Counts a hit if the rule applies to the call. */
  claims(call: Call): boolean {
    if (this.removal.signal.aborted || this.hits >= this.times || !matches(this.matcher, call)) return false;
    this.hits += 1;
    return true;
  }

  remove = (): void => this.removal.abort();

  readonly removed = new Promise((resolve) => this.removal.signal.addEventListener('abort', resolve));
}

const FORWARDED_HEADERS = ['accept', 'content-type', 'if-match', 'x-auth-token', 'x-subject-token'];
const RETURNED_HEADERS = ['content-type', 'date', 'retry-after', 'www-authenticate', 'x-subject-token'];

/**
 * One actor's way into a cloud, simulated or real: a reverse proxy that logs the actor's calls and
 * injects faults that no other actor sees.
 */
export class Gateway {
  /** In order of arrival. */
  readonly calls: Call[] = [];
  private readonly mounts: Mounts;
  private faults: Rule<Fault>[] = [];
  private hooks: Record<'before' | 'after', Rule<Hook>[]> = { before: [], after: [] };
  private server!: LoopbackServer;

  private constructor(
    private readonly cloud: Site,
    private readonly directory: string,
  ) {
    this.mounts = new Mounts(cloud.authUrl);
  }

  static async start(cloud: Site): Promise<Gateway> {
    const gateway = new Gateway(cloud, await mkdtemp(join(tmpdir(), 'lab-gateway-')));
    gateway.server = await serveOnLoopback((...exchange) => gateway.handle(...exchange));
    return gateway;
  }

  /** The cloud as seen through this gateway. */
  get site(): Site {
    return { ...this.cloud, authUrl: `${this.server.url}/identity/v3` };
  }

  cloudConf(options?: CloudConfOptions): string {
    return renderCloudConf(this.site, options);
  }

  /** Returns the path, which is the same each time. The swap is atomic, as a mounted Secret's is. */
  async writeCloudConf(options?: CloudConfOptions): Promise<string> {
    const path = join(this.directory, 'cloud.conf');
    const draft = `${path}.${randomUUID()}`;
    await writeFile(draft, this.cloudConf(options), { mode: 0o600 });
    await rename(draft, path);
    return path;
  }

  /** Where several faults match a call, the oldest wins. */
  inject(matcher: Matcher, fault: Fault, { times = Infinity } = {}): Injection {
    return add(
      this.faults,
      new Rule((call) => canAffect(fault, call) && matches(matcher, call), fault, times),
    );
  }

  /** Runs before the cloud hears of the call. Unless dropped, it is forwarded even if its sender has died. */
  before(matcher: Matcher, hook: Hook, { times = Infinity } = {}): Injection {
    return add(this.hooks.before, new Rule(matcher, hook, times));
  }

  /** Runs once the call has taken effect, before its sender hears so. */
  after(matcher: Matcher, hook: Hook, { times = Infinity } = {}): Injection {
    return add(this.hooks.after, new Rule(matcher, hook, times));
  }

  /** Removes every fault and hook. */
  heal(): void {
    for (const rule of [...this.faults, ...this.hooks.before, ...this.hooks.after]) rule.remove();
    this.faults = [];
    this.hooks = { before: [], after: [] };
  }

  /** Rejects if a hook threw. */
  async close(): Promise<void> {
    this.heal();
    await rm(this.directory, { recursive: true, force: true });
    await this.server.close();
  }

  private async handle(request: IncomingMessage, body: Buffer, response: ServerResponse): Promise<void> {
    const url = new URL(this.server.url + request.url);
    const mount = this.mounts.resolve(url.pathname);
    if (!mount) return respond(response, htmlReply(404));

    const call = describe(request, url, body, mount);
    this.calls.push(call);
    if (await this.isDroppedBy('before', call)) return void response.destroy();

    const rule = this.faults.find((each) => each.claims(call));
    const fault = rule?.action;
    if (fault) call.fault = fault.kind;
    if (fault?.kind === 'hang') {
      await rule?.removed;
      return void response.destroy();
    }

    let reply = forgedReply(fault, call);
    if (!reply) {
      call.forwarded = true;
      const target = alteredTarget(fault, call) ?? call.path + url.search;
      reply = await forward(request, body, mount.upstream + target).catch(() => htmlReply(502));
      reply.body = this.mounts.rewrite(reply, mount, this.server.url);
    }
    call.status = reply.status;
    if (call.forwarded && (await this.isDroppedBy('after', call))) return void response.destroy();
    return fault?.kind === 'cut-short' ? respondInPart(response, reply) : respond(response, reply);
  }

  private async isDroppedBy(stage: 'before' | 'after', call: Call): Promise<boolean> {
    for (const rule of this.hooks[stage]) {
      if (rule.claims(call) && (await rule.action(call)) === 'drop') return true;
    }
    return false;
  }
}

function add<Action>(rules: Rule<Action>[], rule: Rule<Action>): Injection {
  rules.push(rule);
  return rule;
}

function describe(request: IncomingMessage, url: URL, body: Buffer, mount: Mount): Call {
  return {
    time: Date.now(),
    service: mount.service,
    endpoint: mount.endpoint,
    method: request.method ?? 'GET',
    path: url.pathname.slice(mount.prefix.length),
    query: url.searchParams,
    ifMatch: request.headers['if-match'],
    body: body.length > 0 && mount.service !== 'identity' ? JSON.parse(body.toString()) : undefined,
    forwarded: false,
  };
}

function pickHeaders(names: string[], read: (name: string) => unknown): Record<string, string> {
  return Object.fromEntries(names.filter(read).map((name) => [name, String(read(name))]));
}

async function forward(request: IncomingMessage, body: Buffer, url: string): Promise<RawReply> {
  const reply = await fetch(url, {
    method: request.method,
    headers: pickHeaders(FORWARDED_HEADERS, (name) => request.headers[name]),
    body: body.length > 0 ? body.toString() : undefined,
    redirect: 'manual',
  });
  const headers = pickHeaders(RETURNED_HEADERS, (name) => reply.headers.get(name));
  return { status: reply.status, headers, body: await reply.text() };
}

function respond(response: ServerResponse, { status, headers, body }: RawReply): void {
  response.writeHead(status, headers).end(body);
}

function respondInPart(response: ServerResponse, { status, headers, body }: RawReply): void {
  // An empty reply is complete with its headers, so those are what gets lost.
  if (body === '') return void response.destroy();
  response.writeHead(status, { ...headers, 'content-length': Buffer.byteLength(body) });
  response.write(body.slice(0, body.length / 2), () => response.destroy());
}
