import { createVerify, generateKeyPairSync, randomUUID } from 'node:crypto';
import type { IncomingMessage } from 'node:http';
import { serveOnLoopback, type LoopbackServer } from '../openstack/loopback.js';
import { list, type ListingOptions } from './listing.js';
import { MEMBER_VERBS, Members } from './members.js';
import {
  COLLECTIONS,
  LINK_BASE,
  Model,
  notFound,
  Refusal,
  timestamp,
  type Fields,
  type Row,
} from './model.js';

export const PROJECT = 'shop';
export const HOST_PROJECT = 'shop-network';
export const REGION = 'us-central1';
export const ZONE = `${REGION}-a`;
/** The account whose token Mooring uses. */
export const MOORING = 'Mooring';

export interface Call {
  /** Whose token it carried. */
  actor: string | undefined;
  method: string;
  /** From `projects/` on. */
  path: string;
  query: URLSearchParams;
  status: number;
  reply: unknown;
}

export interface Match {
  actor?: string;
  method?: string;
  path?: RegExp;
}

export type Fault =
  | { kind: 'error'; status: number; reason: string }
  | { kind: 'reply'; status: number; body: unknown }
  /** The write is accepted, and its operation ends `DONE` with this code. */
  | { kind: 'failed operation'; code: string }
  /** The write is accepted, and its operation runs until the fault is lifted. It then fails with any code given. */
  | { kind: 'slow operation'; code?: string };

export interface Injection {
  hits: number;
  lift(): void;
}

type Injected = Injection & { match: Match; fault: Fault; lifted: Promise<void> };

const ROUTE =
  /^projects\/([^/]+)\/(aggregated|global|(?:regions|zones)\/[^/]+)\/(?<key>[^/]+)(?:\/(?<name>[^/]+)(?:\/(?<verb>[^/]+))?)?$/;

/** The Compute v1 REST API and Google's token endpoint on loopback, as far as load balancers need them. */
export class ComputeSimulator {
  /** Changes made here are a person's, by hand. */
  readonly model = new Model();
  readonly calls: Call[] = [];
  readonly deletions: { row: Row; by: string; time: number }[] = [];
  readonly options: ListingOptions & { inUse: 'in the reply' | 'in the operation' } = {
    pageSize: 500,
    unreachable: [],
    inUse: 'in the reply',
  };
  readonly quotas = { STATIC_ADDRESSES: 50_000, IN_USE_ADDRESSES: 50_000 };

  private server!: LoopbackServer;
  private readonly members = new Members(this.model);
  private readonly actors = new Map<string, string>();
  private readonly publicKeys = new Map<string, string>();
  private readonly operations = new Map<string, object>();
  private readonly injected = new Set<Injected>();

  static async start(): Promise<ComputeSimulator> {
    const simulator = new ComputeSimulator();
    simulator.server = await serveOnLoopback((request, body, response) => {
      const { status, reply } = simulator.answer(request, body.toString());
      response.writeHead(status, { 'content-type': 'application/json' }).end(JSON.stringify(reply));
    });
    return simulator;
  }

  get endpoint(): string {
    return `${this.server.url}/compute/v1`;
  }

  tokenFor(actor: string): string {
    const token = `ya29.${randomUUID()}`;
    this.actors.set(token, actor);
    return token;
  }

  expireTokensOf(actor: string): void {
    for (const [token, each] of this.actors) if (each === actor) this.actors.delete(token);
  }

  /** The text of a new service account key, whose token_uri is here. It revokes the actor's earlier key. */
  keyFor(actor: string): string {
    const { publicKey, privateKey } = generateKeyPairSync('rsa', { modulusLength: 2048 });
    const email = `${actor}@${PROJECT}.example`;
    this.publicKeys.set(email, publicKey.export({ type: 'spki', format: 'pem' }).toString());
    return JSON.stringify({
      type: 'service_account',
      client_email: email,
      private_key: privateKey.export({ type: 'pkcs8', format: 'pem' }),
      token_uri: `${this.server.url}/token`,
    });
  }

  inject(match: Match, fault: Fault): Injection {
    let release!: () => void;
    const lifted = new Promise<void>((resolve) => (release = resolve));
    const lift = () => {
      this.injected.delete(injected);
      release();
    };
    const injected: Injected = { match, fault, lifted, hits: 0, lift };
    this.injected.add(injected);
    return injected;
  }

  stop(): Promise<void> {
    return this.server.close();
  }

  private answer({ method = '', url = '', headers }: IncomingMessage, body: string) {
    const { pathname, searchParams: query } = new URL(url, this.server.url);
    if (pathname === '/token') return this.exchange(new URLSearchParams(body).get('assertion') ?? '');

    const actor = this.actors.get(headers.authorization?.replace('Bearer ', '') ?? '');
    const call: Call = {
      actor,
      method,
      path: pathname.replace('/compute/v1/', ''),
      query,
      status: 200,
      reply: {},
    };
    this.calls.push(call);
    const injected = this.faultFor(call);
    const fault = injected?.fault;
    try {
      if (actor === undefined) throw new Refusal(401, 'authError', 'Invalid Credentials');
      if (fault?.kind === 'error') throw new Refusal(fault.status, fault.reason, 'An injected fault.');
      if (fault?.kind === 'reply') return Object.assign(call, { status: fault.status, reply: fault.body });
      return Object.assign(call, { reply: this.route(call, body, injected) });
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      const { status, reason, message } = error;
      const reply = { error: { code: status, message, errors: [{ message, domain: 'global', reason }] } };
      return Object.assign(call, { status, reply });
    }
  }

  private exchange(assertion: string) {
    const [header, payload, signature] = assertion.split('.');
    const { iss, scope } = JSON.parse(Buffer.from(payload, 'base64url').toString());
    const key = this.publicKeys.get(iss);
    const isSigned =
      key && createVerify('RSA-SHA256').update(`${header}.${payload}`).verify(key, signature, 'base64url');
    if (!isSigned || !/\/auth\/compute( |$)/.test(scope))
      return { status: 400, reply: { error: 'invalid_grant' } };
    return { status: 200, reply: { access_token: this.tokenFor(iss.split('@')[0]), expires_in: 3599 } };
  }

  private faultFor(call: Call): Injected | undefined {
    const injected = [...this.injected].find(
      ({ match: { actor = call.actor, method = call.method, path } }) =>
        actor === call.actor && method === call.method && (path?.test(call.path) ?? true),
    );
    if (injected) injected.hits += 1;
    return injected;
  }

  private route(call: Call, body: string, injected: Injected | undefined): unknown {
    const { method, query } = call;
    const [, project, scope, key, name, verb] = ROUTE.exec(call.path) ?? [];
    const path = verb ? call.path.slice(0, -verb.length - 1) : call.path;
    if (path === `projects/${PROJECT}/zones`) return { kind: 'compute#zoneList', items: [{ name: ZONE }] };
    if (path === `projects/${PROJECT}/regions/${REGION}`) return this.region();
    if (!project || !(key in COLLECTIONS || key === 'operations'))
      throw new Refusal(404, 'notFound', 'Not Found');
    if (![PROJECT, HOST_PROJECT].includes(project)) throw notFound(`projects/${project}`);
    if (this.options.unreachable.includes(scope)) throw new Refusal(503, 'backendError', 'Unavailable.');

    if (method === 'GET' && !name) {
      const rows = this.model.all().filter(({ selfLink }) => selfLink.includes(`/projects/${project}/`));
      return list(rows, scope, key, query, this.options);
    }
    const existing = key === 'operations' ? this.operations.get(path) : this.model.find(path);
    if (name && !existing) throw notFound(path);
    if (verb && !(method === 'POST' && ['wait', 'listInstances', ...MEMBER_VERBS].includes(verb)))
      throw new Refusal(404, 'notFound', 'Not Found');
    // Compute too may end a wait before the operation is done.
    if (method === 'GET' || verb === 'wait') return existing;
    if (verb === 'listInstances') return this.members.list(existing as Row);

    if (method === 'DELETE' && this.options.inUse === 'in the reply') this.model.checkRemovable(path);
    return this.operate(`projects/${project}/${scope}`, injected, () => {
      if (verb) this.members.change(existing as Row, verb, this.parse(body));
      else if (method === 'POST') this.model.insert(path, this.parse(body));
      else if (method === 'PATCH' || method === 'PUT') this.model.update(path, this.parse(body));
      else this.deletions.push({ row: this.model.remove(path), by: call.actor!, time: Date.now() });
    });
  }

  /** Compute stores a link in one form, however it was written. No network is kept here, so a link to one stays as it is. */
  private parse(body: string): Fields {
    return JSON.parse(body, (_, value: unknown) => {
      if (typeof value !== 'string' || /\/(sub)?networks\//.test(value)) return value;
      if (value.startsWith('/zones/')) return `${LINK_BASE}projects/${PROJECT}${value}`;
      return value.replace(`${this.endpoint}/`, LINK_BASE);
    });
  }

  /** The quotas are reported, and not enforced. */
  private region(): object {
    const rows = this.model.all().filter(({ selfLink }) => selfLink.includes(`/regions/${REGION}/`));
    const external = rows.filter((row) => (row.addressType ?? row.loadBalancingScheme) !== 'INTERNAL');
    const quota = (metric: keyof typeof this.quotas, field: string) => {
      const usage = new Set(external.flatMap((row) => row[field] ?? [])).size;
      return { metric, limit: this.quotas[metric], usage };
    };
    const quotas = [quota('STATIC_ADDRESSES', 'address'), quota('IN_USE_ADDRESSES', 'IPAddress')];
    return { kind: 'compute#region', name: REGION, quotas };
  }

  /** No write is done when its reply leaves. */
  private operate(scopePath: string, injected: Injected | undefined, write: () => void): object {
    const name = `operation-${randomUUID()}`;
    const path = `${scopePath}/operations/${name}`;
    const running = { kind: 'compute#operation', name, status: 'RUNNING', selfLink: LINK_BASE + path };
    this.operations.set(path, running);

    const fault = injected?.fault;
    const attempt = () => {
      try {
        if (fault && 'code' in fault && fault.code) throw new Refusal(503, fault.code, 'An injected fault.');
        write();
        return {};
      } catch (error) {
        const { status, reason, message } = error as Refusal;
        const code = reason.replace(/(?<=[a-z])[A-Z]/g, '_$&').toUpperCase();
        return { httpErrorStatusCode: status, error: { errors: [{ code, message }] } };
      }
    };
    void Promise.resolve(fault?.kind === 'slow operation' ? injected?.lifted : undefined).then(() =>
      this.operations.set(path, { ...running, status: 'DONE', endTime: timestamp(), ...attempt() }),
    );
    return running;
  }
}
