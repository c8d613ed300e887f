import type { Command } from 'commander';
import { recordToSettle, settle } from '../admin/settle.js';
import { fullName } from '../kube/service.js';
import { label, unmatchedAddresses, type LoadBalancerRecord } from '../record/record.js';
import {
  clusterFlags,
  newCommand,
  outputFlag,
  resolve,
  withCluster,
  yesFlag,
  type ClusterFlags,
} from './command.js';
import { serviceName, type ServiceName } from '../support/flags.js';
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
    const record = await recordToSettle(connection.api, named, programName);
    printLeftBehind(record);
    await confirm(`Delete record ${record.uid}?`, flags, connection);
    await settle(connection.api, record);
    print(`Deleted record ${record.uid}. "${programName} sweep" finds what is left, if it is an orphan.`);
    const { namespace, name } = record.spec.service;
    const resources = record.status.resources
      .filter(({ gone }) => !gone)
      .map(({ kind, id, address, verdict }) => ({ kind, id, address, verdict }));
    return { uid: record.uid, namespace, name, resources, unmatchedAddresses: unmatchedAddresses(record) };
  });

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
