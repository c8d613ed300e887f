import type { Command } from 'commander';
import { deleteRecord } from '../record/api.js';
import { isInert, label, unmatchedAddresses, type LoadBalancerRecord } from '../record/record.js';
import { isConflict } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import { fullName, isHeld, type Named, type Service } from '../kube/service.js';
import { recordsNamed, requireRecords, type Stored } from '../admin/records.js';
import { findService } from '../admin/services.js';
import { SetupError } from '../support/errors.js';
import {
  clusterFlags,
  newCommand,
  outputFlag,
  resolve,
  withCluster,
  yesFlag,
  type ClusterFlags,
} from './command.js';
import { serviceName, type ServiceName } from './flags.js';
import { confirm, narrated, print, printTable, programName } from './terminal.js';

interface Flags extends ClusterFlags {
  yes?: boolean;
  output?: 'json';
}

export const settleCommand = (): Command =>
  newCommand('settle', {
    description: 'delete an Unverified record that you have looked into; nothing in the cloud changes',
    options: [...clusterFlags("the Service's namespace (default: the context's)"), outputFlag(), yesFlag()],
    examples: ['svc/web -n shop'],
  })
    .argument('<service>', "NAME, svc/NAME, NAMESPACE/NAME, or a record's name", serviceName)
    .action((service: ServiceName, flags: Flags) => narrated(flags, () => run(service, flags)));

const run = (service: ServiceName, flags: Flags): Promise<object> =>
  withCluster(flags, async (connection) => {
    const named = resolve(service, flags, connection);
    const record = theUnverified(recordsNamed(await requireRecords(connection.api), named), named);
    requireLeft(await findService(connection.api, record.spec.service), record);
    printLeftBehind(record);
    await confirm(`Delete record ${record.uid}?`, flags, connection);
    // The delete names the version shown, so a record that has found work meanwhile survives it.
    await deleteRecord(connection.api, record).catch((error: unknown) => {
      if (!isConflict(error)) throw cannot('delete the record', error);
      throw new SetupError('the record has changed since it was shown, and stays; run this again');
    });
    print(`Deleted record ${record.uid}. "${programName} sweep" finds what is left, if it is an orphan.`);
    const { namespace, name } = record.spec.service;
    const resources = record.status.resources
      .filter(({ gone }) => !gone)
      .map(({ kind, id, address, verdict }) => ({ kind, id, address, verdict }));
    return { uid: record.uid, namespace, name, resources, unmatchedAddresses: unmatchedAddresses(record) };
  });

function theUnverified(records: readonly Stored[], named: Named): LoadBalancerRecord {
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

function printLeftBehind(record: LoadBalancerRecord): void {
  const present = record.status.resources.filter(({ gone }) => !gone);
  print(`Settling the record of ${fullName(record.spec.service)} leaves these as they are, unwatched:`);
  printTable(
    [
      ...present.map((entry) => [label(entry), entry.id, `${entry.verdict}: ${entry.message}`]),
      ...unmatchedAddresses(record).map((address) => [`address ${address}`, '-', 'never found in the cloud']),
    ],
    '  ',
  );
  print(
    `Without the record, a sweep may delete them. First run "${programName} keep" on any address that must stay.`,
  );
}
