import { createHash } from 'node:crypto';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { htmlReply } from '../../openstack/faults.js';
import { serveOnLoopback, type LoopbackServer } from '../../openstack/loopback.js';
import {
  matches,
  Rule,
  TEST,
  type Call,
  type Fault,
  type Hook,
  type Injection,
  type Matcher,
} from './faults.js';
import { Region, type Settings } from './region.js';
import { Store } from './store.js';
import { Throttle } from './throttle.js';
import { matchesGlob, Refusal, serviceOf, success, throttled, VERSIONS, type Api } from './wire.js';
import type { Xml } from './xml.js';

export const REGION = 'us-east-2';
const UNKNOWN = 'unknown';
const HOUR_MS = 3_600_000;

/** The one endpoint that every client uses. It tells callers apart by access key ID, and checks no signature. */
export class Layer {
  /** Every request, oldest first. */
  readonly calls: Call[] = [];
  readonly settings: Settings = { lingerMs: 200, lateMs: 0, pageSize: Infinity, throttles: false };
  private server!: LoopbackServer;
  private readonly regions = new Map<string, Region>();
  private readonly callers = new Map<string, string>();
  private readonly policies = new Map<string, string[] | undefined>();
  private readonly throttle = new Throttle();
  private faults: Rule<Fault>[] = [];
  private hooks = { before: [] as Rule<Hook>[], after: [] as Rule<Hook>[] };

  constructor(
    private readonly motoUrl: string,
    readonly account: string,
  ) {}

  get url(): string {
    return this.server.url;
  }

  /** Any name is a caller from here on. It is also the caller's token for AssumeRoleWithWebIdentity. */
  credentials(caller: string): { accessKeyId: string; secretAccessKey: string } {
    const accessKeyId = `LAB${createHash('sha1').update(caller).digest('hex').slice(0, 17).toUpperCase()}`;
    this.callers.set(accessKeyId, caller);
    return { accessKeyId, secretAccessKey: 'not-a-secret' };
  }

  /** Refuses the caller all but these IAM actions, such as `ec2:Describe*`. Undefined allows everything again. */
  allowOnly(caller: string, actions: string[] | undefined): void {
    this.policies.set(caller, actions);
  }

  callsOf(matcher: Matcher): Call[] {
    return this.calls.filter((call) => matches(matcher, call));
  }

  /** Where several faults match a call, the oldest wins. */
  inject(matcher: Matcher, fault: Fault, { times = Infinity } = {}): Injection {
    return add(this.faults, new Rule(matcher, fault, times));
  }

  /** Runs before the cloud hears of the call. Unless dropped, it takes effect even if its sender has died. */
  before(matcher: Matcher, hook: Hook, { times = Infinity } = {}): Injection {
    return add(this.hooks.before, new Rule(matcher, hook, times));
  }

  /** Runs once the call has been answered, before its sender hears so. */
  after(matcher: Matcher, hook: Hook, { times = Infinity } = {}): Injection {
    return add(this.hooks.after, new Rule(matcher, hook, times));
  }

  /** Removes every fault and hook. */
  heal(): void {
    for (const rule of [...this.faults, ...this.hooks.before, ...this.hooks.after]) rule.remove();
    this.faults = [];
    this.hooks = { before: [], after: [] };
  }

  protected region(name = REGION): Region {
    if (!this.regions.has(name))
      this.regions.set(name, new Region(new Store(this.motoUrl, this.account, name), this.settings));
    return this.regions.get(name)!;
  }

  protected async listen(): Promise<void> {
    this.server = await serveOnLoopback((...exchange) => this.handle(...exchange));
  }

  /** Rejects if a hook threw, or moto failed. */
  async close(): Promise<void> {
    this.heal();
    await this.server.close();
  }

  private async handle(request: IncomingMessage, body: Buffer, response: ServerResponse): Promise<void> {
    const call = this.describe(request, body);
    if (!call) return void response.writeHead(404).end();
    this.calls.push(call);
    if (await this.isDroppedBy('before', call)) return void response.destroy();

    const rule = this.faults.find((each) => each.claims(call));
    const fault = rule?.action;
    call.fault = fault?.kind;
    if (fault?.kind === 'hang') return rule?.removed.then(() => void response.destroy());

    const { status, headers, body: text } = await this.reply(call, fault);
    if ((await this.isDroppedBy('after', call)) || fault?.kind === 'lost-reply')
      return void response.destroy();
    call.status = status;
    const half = text.slice(0, text.length / 2);
    const sent = fault?.kind === 'half-xml' ? half : text;
    response.writeHead(status, { ...headers, 'content-length': Buffer.byteLength(sent) });
    if (fault?.kind === 'cut-short') response.write(half, () => response.destroy());
    else response.end(sent);
  }

  private describe({ headers }: IncomingMessage, body: Buffer): Call | undefined {
    const { Action: action, Version, ...params } = Object.fromEntries(new URLSearchParams(body.toString()));
    const api = (Object.keys(VERSIONS) as Api[]).find((each) => VERSIONS[each] === Version);
    if (!api || !action) return undefined;
    const [, key = '', region = REGION] =
      headers.authorization?.match(/Credential=([^/]*)\/\d+\/([^/]+)/) ?? [];
    const caller = params.WebIdentityToken?.trim() ?? this.callers.get(key) ?? UNKNOWN;
    return { caller, api, action, params, region, time: Date.now() };
  }

  private async isDroppedBy(moment: 'before' | 'after', call: Call): Promise<boolean> {
    for (const rule of this.hooks[moment])
      if (rule.claims(call) && (await rule.action(call)) === 'drop') return true;
    return false;
  }

  private async reply(call: Call, fault: Fault | undefined) {
    const headers = { 'content-type': 'text/xml' };
    if (fault?.kind === 'html') return htmlReply(fault.status ?? 200);
    if (fault?.kind === 'empty') return { status: 200, headers, body: '' };
    try {
      if (fault?.kind === 'error') throw new Refusal(fault.code, fault.message ?? 'injected', fault.status);
      if (fault?.kind === 'throttle') throw throttled(call.api);
      return { status: 200, headers, body: String(await this.answer(call)) };
    } catch (error) {
      if (!(error instanceof Refusal)) throw error;
      call.code = error.code;
      return { status: error.status, headers, body: String(error.toXml(call.api)) };
    }
  }

  private async answer(call: Call): Promise<Xml> {
    const { caller, api, action } = call;
    const isEc2 = api === 'ec2';
    if (caller === UNKNOWN)
      throw new Refusal(
        isEc2 ? 'AuthFailure' : 'InvalidClientTokenId',
        'The access key is invalid',
        isEc2 ? 401 : 403,
      );
    if (action === 'AssumeRoleWithWebIdentity') {
      const { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey } = this.credentials(caller);
      const Expiration = new Date(Date.now() + HOUR_MS).toISOString();
      return success(call, {
        Credentials: { AccessKeyId, SecretAccessKey, SessionToken: 'lab', Expiration },
      });
    }

    const needed = `${serviceOf(api)}:${action}`;
    const isGranted = this.policies.get(caller)?.some((glob) => matchesGlob(glob, needed)) ?? true;
    if (!isGranted && action !== 'GetCallerIdentity') {
      const message = `User: arn:aws:iam::${this.account}:user/${caller} is not authorized to perform: ${needed}`;
      throw new Refusal(isEc2 ? 'UnauthorizedOperation' : 'AccessDenied', message, 403);
    }
    if (this.settings.throttles && caller !== TEST && !this.throttle.admits(call, call.time))
      throw throttled(api);
    return this.region(call.region).answer(call, caller === TEST);
  }
}

function add<T>(rules: Rule<T>[], rule: Rule<T>): Injection {
  rules.push(rule);
  return rule;
}
