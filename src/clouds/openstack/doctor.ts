import { failure, ok, skipped, warning, type Check } from '../../support/check.js';
import { messageOf } from '../../support/errors.js';
import { proxyFromEnvironment } from '../../support/proxy.js';
import type { ConnectOptions } from '../provider.js';
import { Transport, type TransportOptions } from '../transport.js';
import type { Endpoints } from './collections.js';
import type { Config } from './config/load.js';
import { discover, readExtensions } from './discovery.js';
import { fetchToken } from './keystone.js';
import type { Send } from './rest.js';

/** Each with what is lost without it. */
const EXTENSIONS = [
  { alias: 'standard-attr-description', isVital: true, loss: "no floating IP bears the controller's mark" },
  { alias: 'standard-attr-timestamp', isVital: true, loss: 'no floating IP can be proven by its age' },
  { alias: 'standard-attr-tag', isVital: false, loss: 'nothing can be tagged, so "keep" cannot work' },
  { alias: 'revision-if-match', isVital: false, loss: 'a delete cannot be made conditional' },
];

export function openStackChecks(config: Config, options: ConnectOptions): Promise<Check[]> {
  const transport = new Transport(options, proxyFromEnvironment(options.env), config.tls);
  return examine(transport, config, options).finally(() => transport.close());
}

async function examine(transport: Transport, config: Config, { clock }: TransportOptions): Promise<Check[]> {
  const token = await fetchToken(transport, config, clock);
  const send: Send = (request) => transport.send({ ...request, headers: { 'x-auth-token': token.secret } });
  const { endpoints } = await discover(token, config, send);
  return [
    judgeEndpoints(endpoints, config),
    await readExtensions(endpoints.neutron, send).then(judgeExtensions, (error: unknown) =>
      warning('extensions', messageOf(error), 'check that Neutron is up, and can be reached from here'),
    ),
  ];
}

function judgeEndpoints({ neutron, loadBalancing }: Endpoints, { whyDisabled }: Config): Check {
  if (!('missing' in loadBalancing))
    return ok('endpoints', `Neutron at ${neutron}, ${loadBalancing.api} at ${loadBalancing.root}`);
  if (whyDisabled !== undefined) return skipped('endpoints', loadBalancing.missing);
  return failure(
    'endpoints',
    `${loadBalancing.missing}, so every deletion would wait`,
    "set the region and the endpoint type to the controller's, or register Octavia in Keystone",
  );
}

function judgeExtensions(aliases: readonly unknown[]): Check {
  const missing = EXTENSIONS.filter(({ alias }) => !aliases.includes(alias));
  if (missing.length === 0)
    return ok('extensions', 'Neutron has descriptions, timestamps, tags and If-Match');
  return (missing.some(({ isVital }) => isVital) ? failure : warning)(
    'extensions',
    `Neutron lacks ${missing.map(({ alias, loss }) => `${alias} (${loss})`).join(', ')}`,
    "ask the cloud's operator to enable that, or to upgrade Neutron",
  );
}
