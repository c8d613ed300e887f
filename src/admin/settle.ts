import { isConflict, type KubeApi } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import { fullName, isHeld, type Named, type Service } from '../kube/service.js';
import { deleteRecord } from '../record/api.js';
import { isInert, type LoadBalancerRecord } from '../record/record.js';
import { SetupError } from '../support/errors.js';
import { recordsNamed, requireRecords, type Stored } from './records.js';
import { findService } from './services.js';

/** `programName` is how the person called Mooring, for the advice in an error. */
export async function recordToSettle(
  api: KubeApi,
  named: Named,
  programName: string,
): Promise<LoadBalancerRecord> {
  const record = theUnverified(recordsNamed(await requireRecords(api), named), named, programName);
  requireLeft(await findService(api, record.spec.service), record);
  return record;
}

/** The delete names the version that was shown, so a record that has found work meanwhile survives it. */
export async function settle(api: KubeApi, record: LoadBalancerRecord): Promise<void> {
  await deleteRecord(api, record).catch((error: unknown) => {
    if (!isConflict(error)) throw cannot('delete the record', error);
    throw new SetupError('the record has changed since it was shown, and stays; run this again');
  });
}

function theUnverified(records: readonly Stored[], named: Named, programName: string): LoadBalancerRecord {
  const [latest] = records;
  if (!latest) throw new SetupError(`there is no record of ${fullName(named)}; see "${programName} status"`);
  const unverified = records.flatMap((each) =>
    !isInert(each) && each.status.phase === 'Unverified' ? each : [],
  );
  const [record] = unverified;
  if (!record) {
    const phase = isInert(latest) ? 'unreadable' : latest.status.phase;
    throw new SetupError(
      `record ${latest.uid} is ${phase}, and only an Unverified one can be settled; see "${programName} explain"`,
    );
  }
  if (unverified.length > 1) {
    const uids = unverified.map(({ uid }) => uid).join(', ');
    throw new SetupError(`${fullName(named)} has several Unverified records; name one of ${uids}`);
  }
  return record;
}

/**
 * The guard would give such a Service a blank record, which has forgotten every reason to spare a resource.
 * One that lives on as another type gets none, and may never be deleted.
 */
function requireLeft(service: Service | undefined, record: LoadBalancerRecord): void {
  if (service?.uid !== record.uid || !(service.terminating || service.isLoadBalancer || isHeld(service)))
    return;
  const holders = service.finalizers.length > 0 ? `, held by ${service.finalizers.join(', ')}` : '';
  throw new SetupError(
    `Service ${fullName(service)} still exists${holders}, and needs its record; settle it once the Service has gone`,
  );
}
