import { CloudClient } from './client.js';
import { Gateway } from './gateway.js';
import { emptyProject, takeInventory, type Inventory } from './inventory.js';
import { authRequest, type LoginMethod } from './logins.js';
import type { Port } from './resources.js';
import { boot, NODE, portOf, type Server } from './servers.js';
import { Session } from './session.js';
import type { AccountName, Site, TenantName } from './site.js';

/** For those who only look on, such as the judge. Behind a gateway, a 500 is a fault that a test wants to see. */
const REREADS = 20;

export type PendingFault = 'hold' | 'fail';

/** What the simulator and the real lab each provide; the rest of a LabCloud is plain HTTP. */
export interface Backend {
  site: Site;
  setPendingFault(fault: PendingFault, key: string, isOn: boolean): void;
  clearPendingFaults(): void;
  stop(): Promise<void>;
}

export interface LabCloud extends Site {
  /** A user's client. It goes straight to the cloud, unless it is given a gateway. */
  as(account?: AccountName, options?: { login?: LoginMethod; via?: Gateway; rereads?: number }): CloudClient;
  /** A new gateway, for one actor. It closes with the cloud. */
  gateway(): Promise<Gateway>;
  /** Keeps a load balancer in PENDING_* until the returned function is called. `key`: ID, name or `all`. */
  hold(key: string): () => void;
  /** Makes its pending operations end in ERROR until the returned function is called. */
  fail(key: string): () => void;
  inventory(project?: TenantName): Promise<Inventory>;
  /** A Node's port as it is now, in the demo project. */
  nodePort(machine?: Server): Promise<Port>;
  /** Lifts every fault, in the gateways too, and empties both tenants' projects. */
  clear(): Promise<void>;
  stop(): Promise<void>;
}

export async function openLabCloud(backend: Backend): Promise<LabCloud> {
  const { site } = backend;
  const gateways: Gateway[] = [];

  const as: LabCloud['as'] = (
    account = 'demo',
    { login = 'password', via, rereads = via ? 0 : REREADS } = {},
  ) => {
    const { authUrl, region, publicNetworkId } = via?.site ?? site;
    const { networkId, subnetId } = site.accounts[account === 'admin' ? 'demo' : account];
    const auth = authRequest(site.accounts[account], login);
    const session = new Session({ authUrl, region, auth, rereads });
    return new CloudClient(session, { publicNetworkId, networkId, subnetId });
  };
  const tenants = { demo: as('demo'), other: as('other') };

  const pendingFault = (fault: PendingFault) => (key: string) => {
    backend.setPendingFault(fault, key, true);
    return () => backend.setPendingFault(fault, key, false);
  };

  // Made first, so that no other port can be given the node's address.
  await boot(tenants.demo, NODE);

  return {
    ...site,
    as,
    async gateway() {
      const gateway = await Gateway.start(site);
      gateways.push(gateway);
      return gateway;
    },
    hold: pendingFault('hold'),
    fail: pendingFault('fail'),
    inventory: (project = 'demo') => takeInventory(tenants[project]),
    async nodePort(machine = NODE) {
      const port = await portOf(tenants.demo, machine);
      if (!port) throw new Error(`${machine.name} has no port`);
      return port;
    },
    async clear() {
      for (const gateway of gateways) gateway.heal();
      backend.clearPendingFaults();
      await Promise.all(Object.values(tenants).map(emptyProject));
      await boot(tenants.demo, NODE);
    },
    async stop() {
      try {
        await Promise.all(gateways.map((gateway) => gateway.close()));
      } finally {
        await backend.stop();
      }
    },
  };
}
