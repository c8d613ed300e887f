/** `keep` on a cloud where Mooring can keep nothing itself. It changes nothing, and succeeds only for what is kept already. */
import type { Account } from '../addresses/account.js';
import { takeInventory } from '../addresses/inventory.js';
import type { KeepRequest } from '../admin/keep-targets.js';
import { namedAs } from '../admin/past.js';
import { findService } from '../admin/services.js';
import { describeScope, type Resource } from '../clouds/cloud.js';
import { interpreterOf, type CloudAccess, type ServiceConvention } from '../conventions/convention.js';
import type { KubeApi } from '../kube/api.js';
import { readClusterId } from '../kube/connect.js';
import type { Mode } from '../kube/policy.js';
import { fullName } from '../kube/service.js';
import { SetupError } from '../support/errors.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { print, remark } from './terminal.js';

export interface AdviceOptions {
  access: CloudAccess;
  api: KubeApi;
  mode: Mode | undefined;
  howToKeep: NonNullable<ServiceConvention['howToKeep']>;
}

const isKept = ({ verdict, outcome }: Account): boolean => verdict === 'kept' && outcome === 'stays';

export async function adviseOnKeeping(request: KeepRequest, options: AdviceOptions): Promise<object> {
  const { access, api, howToKeep } = options;
  const accounts = await accountsFor(request, options);
  for (const account of accounts) {
    const { address, services, outlook } = account;
    const [name] = services;
    const of = name === undefined ? '' : ` of ${listed(services)}`;
    print(`${isKept(account) ? 'Already kept' : 'Not kept'}: ${address}${of}`);
    print(`  Outlook: ${outlook}.`);
    if (isKept(account)) continue;
    const service = name === undefined ? undefined : await findService(api, namedAs(name));
    print(`  To keep it: ${howToKeep(service && interpreterOf(access.conventions)(service))}.`);
  }
  if (accounts.length === 0) print('No Service has a load balancer.');
  if (!accounts.every(isKept)) {
    remark('mooring: nothing was changed, since Mooring cannot keep a load balancer on this cloud itself');
    process.exitCode = 1;
  }
  return {
    items: accounts.map((each) => ({
      kind: each.kind,
      id: each.id,
      address: each.address,
      kept: isKept(each),
    })),
    services: unique(accounts.filter(isKept).flatMap(({ services }) => services)),
  };
}

async function accountsFor(
  { addresses, services }: KeepRequest,
  { access, api, mode }: AdviceOptions,
): Promise<Account[]> {
  const cluster = { api, id: await readClusterId(api) };
  const narrowing = services !== 'all' && {
    isSought: ({ address = '' }: Resource) => addresses.includes(address),
    soughtUsers: services.map(fullName),
  };
  const { items, problems, scope } = (await takeInventory({ ...access, ...narrowing, cluster, mode }))
    .inventory;
  if (problems.length > 0) throw new SetupError(`not everything could be read: ${problems.join('; ')}`);
  if (services === 'all') return items.filter((item) => item.services.length > 0);
  return unique(
    [...addresses, ...services.map(fullName)].flatMap((wanted) => {
      const found = items.filter((item) => item.address === wanted || item.services.includes(wanted));
      if (found.length > 0) return found;
      throw new SetupError(
        `${describeScope(scope)} has no load balancer of ${wanted}; check the name and -n`,
      );
    }),
  );
}
