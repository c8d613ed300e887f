import { Agent, ProxyAgent, type Dispatcher } from 'undici';
import type { ProxyChoice } from '../support/proxy.js';

const LARGEST_REPLY = 64 * 2 ** 20;

/** PEM text, not paths. */
export interface TlsSettings {
  /** Replaces the system's roots. */
  ca?: string;
  cert?: string;
  key?: string;
  rejectUnauthorized: boolean;
}

/** The connection pools for one set of TLS settings: one direct, and one for each proxy. */
export class Routes {
  private readonly pools = new Map<string | undefined, Dispatcher>();

  constructor(
    private readonly tls: TlsSettings,
    private readonly proxyFor: ProxyChoice,
  ) {}

  to(target: URL): Dispatcher {
    const proxy = this.proxyFor(target);
    const pool = this.pools.get(proxy) ?? this.open(proxy);
    this.pools.set(proxy, pool);
    return pool;
  }

  /** Lets the requests under way finish. */
  async close(): Promise<void> {
    await Promise.allSettled([...this.pools.values()].map((pool) => pool.close()));
  }

  async destroy(): Promise<void> {
    await Promise.allSettled([...this.pools.values()].map((pool) => pool.destroy()));
  }

  private open(proxy: string | undefined): Dispatcher {
    const limits = { maxResponseSize: LARGEST_REPLY };
    // The controller trusts any certificate in its CA file, an intermediate one too.
    const tls = { ...this.tls, allowPartialTrustChain: true };
    if (proxy === undefined) return new Agent({ ...limits, connect: tls });
    return new ProxyAgent({
      ...limits,
      uri: proxy,
      requestTls: tls,
      proxyTls: tls,
      // Many proxies allow a tunnel to port 443 only, so plain HTTP is forwarded instead.
      proxyTunnel: false,
    });
  }
}
