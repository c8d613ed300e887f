import type { Cloud } from '../cloud.js';
import { KeyedLock } from '../keyed-lock.js';
import { proxyFromEnvironment } from '../../support/proxy.js';
import type { ConnectOptions } from '../provider.js';
import { Transport } from '../transport.js';
import { LiveConfig } from './config/live.js';
import type { ConfigLocation } from './config/load.js';
import { Logins } from './logins.js';
import { Members } from './members.js';

export type OpenStackOptions = ConfigLocation & ConnectOptions;

/** Rejects with a SetupError if the configuration is unusable. The network is first touched by `connect`. */
export function openOpenStack(options: OpenStackOptions): Promise<Cloud> {
  return Promise.resolve(options).then(assemble);
}

function assemble(options: OpenStackOptions): Cloud {
  const { env, clock, log } = options;
  const config = new LiveConfig(options, clock, log);
  const transport = new Transport(options, proxyFromEnvironment(env), config.current.tls);
  const dependencies = { transport, portLock: new KeyedLock(), members: new Members(), clock, log };
  let logins = new Logins(config.current, dependencies);

  return {
    connect() {
      if (!options.readsOnce && config.refresh()) {
        transport.useTls(config.current.tls);
        logins = new Logins(config.current, dependencies);
      }
      return logins.session();
    },
    whyDisabled: config.current.whyDisabled,
    close: () => transport.close(),
  };
}
