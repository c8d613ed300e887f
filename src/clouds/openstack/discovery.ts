import { z } from 'zod';
import { CloudError, type Scope } from '../cloud.js';
import { failed, type Request } from '../transport.js';
import { findEndpoint, noEndpoint } from './catalog.js';
import type { Endpoints } from './collections.js';
import type { Config } from './config/load.js';
import type { Token } from './keystone.js';
import { describeReply } from './replies.js';
import type { Send } from './rest.js';

const ExtensionsSchema = z.object({ extensions: z.array(z.object({ alias: z.unknown() })) });

/** Works out what a token can see, and where. */
export async function discover(
  { project, catalog }: Token,
  config: Config,
  send: Send,
): Promise<{ scope: Scope; endpoints: Endpoints }> {
  const network = findEndpoint(catalog, 'network', config);
  if (network === undefined) throw new CloudError(`Keystone: ${noEndpoint('network', config)}`);
  const { root: neutron, region } = network;

  const found = (api: 'octavia' | 'neutron-lbaas', root: string): { scope: Scope; endpoints: Endpoints } => ({
    scope: { project, region, api },
    endpoints: { neutron, loadBalancing: { api, root } },
  });
  // Even with no region configured, both services must be in the same one.
  const beside = { interface: config.interface, region };
  const octavia = findEndpoint(catalog, 'load-balancer', beside);
  if (octavia) return found('octavia', octavia.root);
  if ((await readExtensions(neutron, send)).includes('lbaasv2')) return found('neutron-lbaas', neutron);

  const lack = `${noEndpoint('load-balancer', beside)}, and Neutron has no lbaasv2`;
  const missing = config.whyDisabled === undefined ? lack : `${lack}; ${config.whyDisabled}`;
  return { scope: { project, region }, endpoints: { neutron, loadBalancing: { missing } } };
}

export async function readExtensions(neutron: string, send: Send): Promise<unknown[]> {
  const request: Request = {
    failure: 'Neutron: cannot list extensions',
    method: 'GET',
    url: `${neutron}/extensions`,
  };
  const reply = await send(request);
  const extensions = ExtensionsSchema.safeParse(reply.body).data?.extensions;
  if (reply.status !== 200 || extensions === undefined) throw failed(request, describeReply(reply));
  return extensions.map(({ alias }) => alias);
}
