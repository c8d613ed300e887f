/** Workload identity. Google's library would send this request through the proxy, and wait for ever. */
import { Agent, request } from 'undici';
import { z } from 'zod';
import type { Clock } from '../../support/clock.js';
import { describeNetworkFailure } from '../network-failure.js';
import type { Tokens } from './tokens.js';

const PATH = '/computeMetadata/v1/instance/service-accounts/default/token';

/** The server hands out the same token until about this long before its end. */
const MARGIN = 180_000;

const TokenSchema = z.object({ access_token: z.string().min(1), expires_in: z.number() });

export interface MetadataServer {
  host: string;
  timeout: number;
  clock: Clock;
}

export function fromMetadataServer({ host, timeout, clock }: MetadataServer): Tokens {
  let held: { token: string; until: number } | undefined;
  let asking: Promise<string> | undefined;

  const ask = async (): Promise<string> => {
    const dispatcher = new Agent();
    let cause: string;
    try {
      const options = {
        dispatcher,
        headers: { 'metadata-flavor': 'Google' },
        signal: AbortSignal.timeout(timeout),
      };
      const { statusCode, body } = await request(`http://${host}${PATH}`, options);
      const reply = statusCode === 200 ? TokenSchema.safeParse(await body.json()).data : undefined;
      if (reply) {
        held = { token: reply.access_token, until: clock.monotonic() + reply.expires_in * 1000 - MARGIN };
        return held.token;
      }
      cause = `HTTP ${statusCode}`;
    } catch (error) {
      const isLate = error instanceof Error && error.name === 'TimeoutError';
      cause = isLate ? `no answer in ${timeout / 1000} s` : describeNetworkFailure(error);
    } finally {
      await dispatcher.destroy();
    }
    throw new Error(`no token from the metadata server (${cause}); check the Pod's workload identity`);
  };

  return {
    get: () =>
      held && clock.monotonic() < held.until
        ? Promise.resolve(held.token)
        : (asking ??= ask().finally(() => (asking = undefined))),
    discard: () => (held = undefined),
  };
}
