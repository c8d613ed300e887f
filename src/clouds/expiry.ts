/** Tells of a credential's expiry while there is still time to replace it. */
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { timestamp } from '../support/values.js';
import type { Logger } from '../telemetry/log.js';
import type { Cloud } from './cloud.js';

const DAY = 86_400_000;
const INTERVAL = 10 * 60_000;

/** Keep in step with the chart's alert. */
export const isExpiringSoon = (expiresAt: number, now: number): boolean => expiresAt - now < 14 * DAY;

export const AFTER_EXPIRY =
  'after that, deleted LoadBalancer Services wait, and a cloud controller that shares the credential stops too';

export class ExpiryWatch {
  /** It outlasts a failed login, which is how an expired credential shows. */
  expiresAt: number | undefined;
  private warned: { about: string; at: number } | undefined;

  constructor(
    private readonly cloud: Cloud,
    private readonly clock: Clock,
    private readonly log: Logger,
  ) {}

  async run(signal: AbortSignal): Promise<void> {
    while (!signal.aborted) {
      await this.check();
      await this.clock.sleep(INTERVAL, signal);
    }
    this.expiresAt = undefined;
  }

  async check(): Promise<void> {
    // The guard reports a failed login.
    const session = await this.cloud.connect().catch(() => undefined);
    try {
      if (session) this.expiresAt = await session.credentialExpiry?.();
    } catch (error) {
      // The last answer may have been about a credential that has since been replaced.
      this.expiresAt = undefined;
      this.warnDaily(
        { problem: messageOf(error) },
        "there will be no warning before the cloud's credential expires",
      );
    }
    if (this.expiresAt !== undefined && isExpiringSoon(this.expiresAt, this.clock.now())) {
      this.warnDaily(
        { expiresAt: timestamp(this.expiresAt) },
        `replace the cloud's credential before it expires: ${AFTER_EXPIRY}`,
      );
    }
  }

  private warnDaily(facts: object, about: string): void {
    const at = this.clock.monotonic();
    if (this.warned?.about === about && at - this.warned.at < DAY) return;
    this.warned = { about, at };
    this.log.warn(facts, about);
  }
}
