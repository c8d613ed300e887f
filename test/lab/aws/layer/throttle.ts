import { isWrite, type Query } from './wire.js';

/** AWS's published limits: a burst, and then so many a second. */
const LIMITS = {
  'elb read': [40, 10],
  'elbv2 read': [40, 10],
  'ec2 read': [100, 20],
  'ec2 whole read': [50, 10],
  'ec2 write': [50, 5],
} as Record<string, [burst: number, perSecond: number] | undefined>;

/** The account's token buckets, which all callers share. */
export class Throttle {
  private readonly buckets = new Map<string, { tokens: number; at: number }>();

  admits(query: Query, now: number): boolean {
    const isWhole = query.api === 'ec2' && Object.keys(query.params).length === 0;
    const name = `${query.api} ${isWrite(query) ? 'write' : isWhole ? 'whole read' : 'read'}`;
    if (!LIMITS[name]) return true;
    const [burst, perSecond] = LIMITS[name];
    const last = this.buckets.get(name) ?? { tokens: burst, at: now };
    const tokens = Math.min(burst, last.tokens + ((now - last.at) / 1000) * perSecond);
    this.buckets.set(name, { tokens: tokens >= 1 ? tokens - 1 : tokens, at: now });
    return tokens >= 1;
  }
}
