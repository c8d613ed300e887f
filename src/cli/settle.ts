import { Option, type Command } from 'commander';
import { recordsToSettle, recordToSettle, settle } from '../admin/settle.js';
import { conventionOf } from '../admin/services.js';
import type { Connection } from '../kube/connect.js';
import { fullName } from '../kube/service.js';
import { KEEP_TAG } from '../ownership/tags.js';
import { label, unmatchedAddresses, type LoadBalancerRecord } from '../record/record.js';
import { SERVICE_READERS } from './clouds.js';
import {
  clusterFlags,
  namespaceOf,
  newCommand,
  outputFlag,
  resolve,
  withCluster,
  yesFlag,
  type ClusterFlags,
} from './command.js';
import { messageOf, SetupError } from '../support/errors.js';
import { serviceName, type ServiceName } from '../support/flags.js';
import { counted } from '../support/text.js';
import { confirm, narrated, print, printTable, programName, remark } from './terminal.js';

interface Flags extends ClusterFlags {
  all?: boolean;
  allNamespaces?: boolean;
  yes?: boolean;
  output?: 'json';
}

export const settleCommand = (): Command =>
  newCommand('settle', {
    description: 'delete an Unverified record that you have looked into; nothing in the cloud changes',
    options: [
      ...clusterFlags("the Service's namespace (default: the context's)"),
      new Option('--all', 'every Unverified record in the namespace'),
      new Option('-A, --all-namespaces', 'look in every namespace').conflicts('namespace'),
      outputFlag(),
      yesFlag(),
    ],
    examples: ['svc/web -n shop', '--all -A'],
  })
    .argument('[service]', "NAME, svc/NAME, NAMESPACE/NAME, or a record's name", serviceName)
    .action((service: ServiceName | undefined, flags: Flags) => {
      if (Boolean(service) === Boolean(flags.all)) {
        throw new SetupError('either name a Service, or pass --all for every Unverified record');
      }
      return narrated(flags, () =>
        withCluster(flags, (connection) =>
          service ? settleOne(service, flags, connection) : settleAll(flags, connection),
        ),
      );
    });

async function settleOne(service: ServiceName, flags: Flags, connection: Connection): Promise<object> {
  const named = flags.allNamespaces ? service : resolve(service, flags, connection);
  const record = await recordToSettle(connection.api, named, programName, SERVICE_READERS);
  await review([record], `record ${record.uid}`, flags, connection);
  await settle(connection.api, record);
  print(`Deleted record ${record.uid}. ${afterwards}`);
  return summaryOf(record);
}

/** One record that has to stay does not stop the others. */
async function settleAll(flags: Flags, connection: Connection): Promise<object> {
  const namespace = flags.allNamespaces ? undefined : namespaceOf(flags, connection);
  const { records, refusals } = await recordsToSettle(connection.api, namespace, SERVICE_READERS);
  const refuse = (why: string): void => {
    remark(`mooring: ${why}`);
    process.exitCode = 1;
  };
  refusals.forEach(refuse);
  if (records.length === 0) {
    print(`There is nothing to settle in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`);
    return { items: [] };
  }

  await review(records, counted(records.length, 'record'), flags, connection);
  const items: object[] = [];
  for (const record of records) {
    await settle(connection.api, record).then(
      () => items.push(summaryOf(record)),
      (error: unknown) => refuse(`${fullName(record.spec.service)}: ${messageOf(error)}`),
    );
  }
  print(`Deleted ${counted(items.length, 'record')}. ${afterwards}`);
  return { items };
}

const afterwards = `"${programName} sweep" shows which of the resources have leaked.`;

async function review(
  records: readonly LoadBalancerRecord[],
  what: string,
  flags: Flags,
  connection: Connection,
): Promise<void> {
  records.forEach(printLeftBehind);
  const first = records.some((record) => conventionOf(undefined, record, SERVICE_READERS)?.howToKeep)
    ? `put the tag ${KEEP_TAG} on whatever must stay`
    : `run "${programName} keep" on any address that must stay`;
  print(`Without the record, a sweep may delete them. First ${first}.`);
  await confirm(`Delete ${what}?`, flags, connection);
}

function summaryOf(record: LoadBalancerRecord): object {
  const { namespace, name } = record.spec.service;
  const resources = record.status.resources
    .filter(({ gone }) => !gone)
    .map(({ kind, id, address, verdict }) => ({ kind, id, address, verdict }));
  return { uid: record.uid, namespace, name, resources, unmatchedAddresses: unmatchedAddresses(record) };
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
}
