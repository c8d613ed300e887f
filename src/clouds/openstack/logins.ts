import type { Clock } from '../../support/clock.js';
import type { Logger } from '../../telemetry/log.js';
import { CloudError, type CloudSession } from '../cloud.js';
import type { KeyedLock } from '../keyed-lock.js';
import { failed, type Transport } from '../transport.js';
import { readCredentialExpiry } from './application-credential.js';
import { Collections } from './collections.js';
import type { Config } from './config/load.js';
import { discover } from './discovery.js';
import { fetchToken } from './keystone.js';
import type { Members } from './members.js';
import type { Send } from './rest.js';
import { OpenStackSession } from './session.js';

const FIRST_BACKOFF = 500;
const LONGEST_BACKOFF = 30_000;
const RENEWAL_MARGIN = 5 * 60_000;
/** A cloud with neutron-lbaas works as it is, and may never get Octavia. */
const LONGEST_LEGACY_RECHECK = 5 * 60_000;
/** A token that is rejected later than this was revoked or has expired; sooner, and the next will fare no better. */
const YOUNG_TOKEN = 60_000;

const backoff = (attempt: number, longest = LONGEST_BACKOFF): number =>
  Math.min(FIRST_BACKOFF * 2 ** (attempt - 1), longest);

export interface Dependencies {
  transport: Transport;
  portLock: KeyedLock;
  members: Members;
  clock: Clock;
  log: Logger;
}

/** Times are monotonic. */
interface Login {
  session: CloudSession;
  send: Send;
  startedAt: number;
  renewAt: number;
  expiresAt: number;
}

/** The logins made with one configuration. A changed one gets a new instance, and so a clean slate. */
export class Logins {
  private current: Login | undefined;
  private pending: Promise<CloudSession> | undefined;
  private holdOff: { error: CloudError; until: number } | undefined;
  private readonly inARow = { failures: 0, rejections: 0, withoutOctavia: 0 };

  constructor(
    private readonly config: Config,
    private readonly dependencies: Dependencies,
  ) {}

  async session(): Promise<CloudSession> {
    const now = this.now();
    if (this.current && now < this.current.renewAt) return this.current.session;
    if (this.holdOff && now < this.holdOff.until) return this.unexpiredOr(this.holdOff.error);
    this.pending ??= this.renew().finally(() => (this.pending = undefined));
    return this.pending;
  }

  private async renew(): Promise<CloudSession> {
    try {
      this.current = await this.logIn();
      this.inARow.failures = 0;
      return this.current.session;
    } catch (error) {
      if (!(error instanceof CloudError)) throw error;
      if (this.current)
        this.dependencies.log.warn({ problem: error.message }, 'cannot renew the cloud login');
      this.holdOff = { error, until: this.now() + backoff(++this.inARow.failures) };
      return this.unexpiredOr(error);
    }
  }

  /** An outage of Keystone alone stops no work while the last token lasts. */
  private unexpiredOr(error: CloudError): CloudSession {
    if (this.current && this.now() < this.current.expiresAt) return this.current.session;
    throw error;
  }

  private async logIn(): Promise<Login> {
    const { transport, portLock, members, clock, log } = this.dependencies;
    const token = await fetchToken(transport, this.config, clock);
    const startedAt = this.now();
    const send = this.sender(token.secret);
    const { scope, endpoints } = await discover(token, this.config, send);
    log.debug(scope, 'logged in to OpenStack');

    // The catalog comes with the token, so only a new login notices that Octavia is back in it.
    this.inARow.withoutOctavia = scope.api === 'octavia' ? 0 : this.inARow.withoutOctavia + 1;
    const longest = scope.api === 'neutron-lbaas' ? LONGEST_LEGACY_RECHECK : LONGEST_BACKOFF;
    const recheck = scope.api === 'octavia' ? Infinity : backoff(this.inARow.withoutOctavia, longest);
    const useful = Math.max(token.lifetime - RENEWAL_MARGIN, token.lifetime / 2, FIRST_BACKOFF);
    const api = {
      send,
      scope,
      collections: new Collections(endpoints),
      cascades: scope.api === 'octavia' && this.config.cascades,
      credentialExpiry: () => readCredentialExpiry(transport, this.config.keystone, token),
      clockOffset: transport.clockOffset.bind(transport),
    };
    return {
      session: new OpenStackSession(api, portLock, members, log),
      send,
      startedAt,
      renewAt: startedAt + Math.min(useful, recheck),
      expiresAt: startedAt + token.lifetime,
    };
  }

  private sender(secret: string): Send {
    const send: Send = async (request) => {
      const headers = { ...request.headers, 'x-auth-token': secret };
      const reply = await this.dependencies.transport.send({ ...request, headers });
      if (reply.status !== 401) return reply;
      const error = failed(request, 'HTTP 401 Unauthorized; the token was not accepted');
      // A late 401 for an older token says nothing about the current one.
      if (this.current?.send === send) this.drop(this.current, error);
      throw error;
    };
    return send;
  }

  /** The first rejection earns a new login at once. Further ones back off, as failed logins do. */
  private drop(login: Login, error: CloudError): void {
    this.current = undefined;
    if (this.now() - login.startedAt > YOUNG_TOKEN) this.inARow.rejections = 0;
    const earlier = this.inARow.rejections++;
    if (earlier > 0) this.holdOff = { error, until: this.now() + backoff(earlier) };
  }

  private now(): number {
    return this.dependencies.clock.monotonic();
  }
}
