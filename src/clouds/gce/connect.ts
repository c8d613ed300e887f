import type { Cloud } from '../cloud.js';
import { proxyFromEnvironment } from '../../support/proxy.js';
import type { ConnectOptions } from '../provider.js';
import { Transport } from '../transport.js';
import { ComputeApi } from './api.js';
import { Operations } from './operations.js';
import { GceSession } from './session.js';
import { chooseCredential, readSettings, type GceFlags } from './settings.js';
import { openTokens, type Tokens } from './tokens.js';

export interface GceOptions extends GceFlags, ConnectOptions {
  /** Stands in for the credential that the flags would choose. */
  tokens?: Tokens;
}

/** Rejects with a SetupError if the configuration is unusable. The network is first touched by a read. */
export async function openGce(options: GceOptions): Promise<Cloud> {
  const { env, clock, log, timeout } = options;
  const settings = readSettings(options);
  const proxyFor = proxyFromEnvironment(env);
  const host = env.GCE_METADATA_HOST || '169.254.169.254';
  const tokens =
    options.tokens ??
    (await openTokens(chooseCredential(options, env), { proxyFor, timeout, clock, host }, options.readsOnce));
  const transport = new Transport(options, proxyFor, { rejectUnauthorized: true });
  const api = new ComputeApi(settings.endpoint, transport, tokens);
  const session = new GceSession(settings, api, new Operations(api, clock), log);
  return { connect: () => Promise.resolve(session), close: () => transport.close() };
}
