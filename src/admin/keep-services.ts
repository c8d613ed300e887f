/** The half of keeping an address that binds the cloud controller: its annotation on each Service that has the address. */
import type { Resource } from '../clouds/cloud.js';
import { keepWishOf, type ServiceConvention } from '../conventions/convention.js';
import { isConflict, type KubeApi } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import { changeMetadata } from '../kube/service-api.js';
import { fullName, type Service } from '../kube/service.js';
import { isTakenOver } from '../record/fates.js';
import { isAddressKind, isInert, type Entry } from '../record/record.js';
import { unique } from '../support/values.js';
import { listRecords } from './records.js';
import { findService } from './services.js';

/** A Service, and what it has or asks for. */
export interface AddressUser {
  service: Service;
  addresses: string[];
  pinned: string[];
  convention: ServiceConvention;
  /** Set if another cluster seems to use its load balancer. `atRisk` if the controller here would still release an address. */
  takenOver?: 'atRisk' | 'safe';
}

/** Only a record knows a detached address, or one behind a status that shows a hostname. */
export async function addressUsers(
  api: KubeApi,
  services: readonly Service[],
  conventions: readonly ServiceConvention[],
): Promise<AddressUser[]> {
  const records = await listRecords(api);
  const statuses = new Map(
    (Array.isArray(records) ? records : []).map((each) => [
      each.uid,
      isInert(each) ? undefined : each.status,
    ]),
  );
  return services.flatMap((service): AddressUser | [] => {
    const convention = conventions.find((each) => each.handles(service));
    if (!convention || !service.isLoadBalancer) return [];
    const status = statuses.get(service.uid);
    const recorded = (status?.resources ?? [])
      .filter(
        ({ kind, gone, proof, releasedByController }) =>
          isAddressKind(kind) && !gone && (proof ?? releasedByController),
      )
      .flatMap(({ address }) => address ?? []);
    const addresses = unique([...service.addresses, ...recorded]);
    const user = { service, addresses, pinned: convention.wishes(service).pinnedAddresses, convention };
    if (!status || !isTakenOver(status)) return user;
    return { ...user, takenOver: status.resources.some(isExposed) ? 'atRisk' : 'safe' };
  });
}

const isExposed = ({ kind, gone, releasedByController = 'Never' }: Entry): boolean =>
  isAddressKind(kind) && !gone && releasedByController !== 'Never';

/** The controller comes back to a detached address only if it is pinned. An annotation would keep its successor. */
export const isUserOf = ({ addresses, pinned }: AddressUser, { address = '', parent }: Resource): boolean =>
  pinned.includes(address) || (parent !== undefined && addresses.includes(address));

/** Once the controller has let a deleted Service go, a new annotation would make it build the load balancer again. */
const isPastAnnotating = ({ terminating, finalizers }: Service, convention: ServiceConvention): boolean =>
  terminating && !finalizers.some((finalizer) => convention.controllerFinalizers.includes(finalizer));

const MOST_CONFLICTS = 5;

/** A later Service of the same name is left alone. */
export async function setAnnotated(
  api: KubeApi,
  user: AddressUser,
  wanted: boolean,
): Promise<'changed' | 'unchanged' | 'too late'> {
  const { convention } = user;
  const key = convention.keepAnnotation;
  let service: Service | undefined = user.service;
  for (let conflicts = 0; key && service?.uid === user.service.uid; conflicts++) {
    if (keepWishOf(service, convention) === (wanted ? 'Honoured' : 'None')) return 'unchanged';
    if (isPastAnnotating(service, convention)) break;
    try {
      const annotations = { [key]: wanted ? 'true' : null };
      await changeMetadata(api, service, { finalizers: service.finalizers, annotations });
      return 'changed';
    } catch (error) {
      if (!isConflict(error) || conflicts >= MOST_CONFLICTS)
        throw cannot(`annotate Service ${fullName(service)}`, error);
      service = await findService(api, service);
    }
  }
  return 'too late';
}
