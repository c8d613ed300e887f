/** Works out which addresses and Services `keep` is about, before it changes any. */
import { serviceConventions, type CloudAccess } from '../conventions/convention.js';
import type { KubeApi } from '../kube/api.js';
import { fullName, type Named, type Service } from '../kube/service.js';
import { SetupError } from '../support/errors.js';
import { unique } from '../support/values.js';
import { addressUsers, isUserOf, type AddressUser } from './keep-services.js';
import { findAddress, type Address } from './keep.js';
import { findService, listServices } from './services.js';

export interface KeepRequest {
  addresses: readonly string[];
  services: readonly Named[] | 'all';
  /** Where to look for other Services that use the addresses. */
  namespace: string | undefined;
}

export interface KeepTargets {
  addresses: Address[];
  named: AddressUser[];
  /** The named Services, and the others that have or ask for one of the addresses. */
  users: AddressUser[];
  /** Why an address of a Service cannot be tagged, as when it is private or ephemeral. */
  untaggable: string[];
}

/** An address alone can be tagged with no cluster, or with no right to list its Services. */
export async function findKeepTargets(
  request: KeepRequest,
  access: CloudAccess,
  api: KubeApi | undefined,
): Promise<KeepTargets> {
  const { named, known } = api ? await readServices(request, access, api) : { named: [], known: [] };
  const ofServices = named.flatMap(({ addresses }) => addresses);
  const addresses: Address[] = [];
  const untaggable: string[] = [];
  for (const address of unique([...request.addresses, ...ofServices])) {
    const found = await findAddress(access, address);
    if (!('missing' in found)) addresses.push(found);
    else if (request.addresses.includes(address)) throw new SetupError(found.missing);
    else untaggable.push(found.missing);
  }
  const others = known.filter(
    (user) => !named.includes(user) && addresses.some(({ resource }) => isUserOf(user, resource)),
  );
  return { addresses, named, users: [...named, ...others], untaggable };
}

async function readServices(
  { services, namespace }: KeepRequest,
  access: CloudAccess,
  api: KubeApi,
): Promise<{ named: AddressUser[]; known: AddressUser[] }> {
  const conventions = serviceConventions(access);
  if (services === 'all') {
    const known = await addressUsers(api, await listServices(api), conventions);
    return { named: known, known };
  }
  const asked = await Promise.all(services.map((each) => requireLoadBalancer(api, each)));
  const listed = await listServices(api, namespace).catch(() => []);
  const byUid = new Map([...listed, ...asked].map((service) => [service.uid, service]));
  const known = byUid.size > 0 ? await addressUsers(api, [...byUid.values()], conventions) : [];
  const unserved = asked.find(({ uid }) => !known.some(({ service }) => service.uid === uid));
  if (unserved)
    throw new SetupError(`Service ${fullName(unserved)} has a controller that Mooring does not cover`);
  const named = known.filter(({ service }) => asked.some(({ uid }) => uid === service.uid));
  return { named, known };
}

async function requireLoadBalancer(api: KubeApi, named: Named): Promise<Service> {
  const service = await findService(api, named);
  if (!service)
    throw new SetupError(
      `there is no Service ${fullName(named)}; check the name and -n, or give the address`,
    );
  if (!service.isLoadBalancer) throw new SetupError(`Service ${fullName(named)} is not of type LoadBalancer`);
  return service;
}
