import type { ServiceConvention } from '../conventions/convention.js';
import { isConflict, type KubeApi } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import { fullName, isHeld, type Service } from '../kube/service.js';
import { deleteRecord } from '../record/api.js';
import { isInert, type LoadBalancerRecord } from '../record/record.js';
import { SetupError } from '../support/errors.js';
import type { ServiceName } from '../support/flags.js';
import { unique } from '../support/values.js';
import { recordsNamed, requireRecords, type Stored } from './records.js';
import { findService, interpreted, listServices } from './services.js';

/** `programName` is how the person called Mooring, for the advice in an error. With no namespace, any will do. */
export async function recordToSettle(
  api: KubeApi,
  { namespace, name }: ServiceName,
  programName: string,
  conventions: readonly ServiceConvention[],
): Promise<LoadBalancerRecord> {
  const records = await requireRecords(api);
  const places = namespace === undefined ? namespacesIn(records) : [namespace];
  const named = unique(places.flatMap((place) => recordsNamed(records, { namespace: place, name })));
  const wanted = namespace === undefined ? name : fullName({ namespace, name });
  const record = theUnverified(named, wanted, programName);
  const refusal = whyNeeded(await findService(api, record.spec.service), record, conventions);
  if (refusal) throw new SetupError(refusal);
  return record;
}

/** Every Unverified record of the namespace, or of all, and why some of them must stay. */
export async function recordsToSettle(
  api: KubeApi,
  namespace: string | undefined,
  conventions: readonly ServiceConvention[],
): Promise<{ records: LoadBalancerRecord[]; refusals: string[] }> {
  const unverified = (await requireRecords(api))
    .filter(isUnverified)
    .filter(({ spec }) => spec.service.namespace === (namespace ?? spec.service.namespace));
  const services = new Map((await listServices(api, namespace)).map((service) => [service.uid, service]));
  const refusalOf = (record: LoadBalancerRecord): string | undefined =>
    whyNeeded(services.get(record.uid), record, conventions);
  return {
    records: unverified.filter((record) => !refusalOf(record)),
    refusals: unverified.flatMap((record) => refusalOf(record) ?? []),
  };
}

const isUnverified = (record: Stored): record is LoadBalancerRecord =>
  !isInert(record) && record.status.phase === 'Unverified';

const namespacesIn = (records: readonly Stored[]): string[] =>
  unique(records.flatMap((record) => (isInert(record) ? [] : record.spec.service.namespace)));

/** The delete names the version that was shown, so a record that has found work meanwhile survives it. */
export async function settle(api: KubeApi, record: LoadBalancerRecord): Promise<void> {
  await deleteRecord(api, record).catch((error: unknown) => {
    if (!isConflict(error)) throw cannot('delete the record', error);
    throw new SetupError('the record has changed since it was shown, and stays; run this again');
  });
}

function theUnverified(records: readonly Stored[], named: string, programName: string): LoadBalancerRecord {
  const [latest] = records;
  if (!latest) throw new SetupError(`there is no record of ${named}; see "${programName} status"`);
  const unverified = records.filter(isUnverified);
  const [record] = unverified;
  if (!record) {
    const phase = isInert(latest) ? 'unreadable' : latest.status.phase;
    throw new SetupError(
      `record ${latest.uid} is ${phase}, and only an Unverified one can be settled; see "${programName} explain"`,
    );
  }
  if (unverified.length > 1) {
    const uids = unverified.map(({ uid, spec }) => `${uid} (${fullName(spec.service)})`).join(', ');
    throw new SetupError(`${named} has several Unverified records; name one of ${uids}`);
  }
  return record;
}

/**
 * The guard would give such a Service a blank record, which has forgotten every reason to spare a resource.
 * One that lives on with no load balancer gets none, and may never be deleted.
 */
function whyNeeded(
  found: Service | undefined,
  record: LoadBalancerRecord,
  conventions: readonly ServiceConvention[],
): string | undefined {
  const [service] = interpreted(found ? [found] : [], [record], conventions);
  if (service?.uid !== record.uid || !(service.terminating || service.isLoadBalancer || isHeld(service)))
    return undefined;
  const holders = service.finalizers.length > 0 ? `, held by ${service.finalizers.join(', ')}` : '';
  return `Service ${fullName(service)} still exists${holders}, and needs its record; settle it once the Service has gone`;
}
