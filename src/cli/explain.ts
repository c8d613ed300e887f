import type { Command } from 'commander';
import { danglingDns, label, type Entry } from '../record/record.js';
import type { KubeApi } from '../kube/api.js';
import { explain, type Explanation } from '../admin/explanation.js';
import { findInstall } from '../admin/install.js';
import { asTree } from '../admin/tree.js';
import { systemClock as clock } from '../support/clock.js';
import type { Mode } from '../kube/policy.js';
import { clusterFlags, newCommand, outputFlag, resolve, withCluster, type ClusterFlags } from './command.js';
import { serviceName, type ServiceName } from '../support/flags.js';
import { installedFlags } from './installed.js';
import { age } from './sweep-table.js';
import { print, printJson, printTable, programName, type Cell } from './terminal.js';

const MOST_EVENTS = 15;

export const explainCommand = (): Command =>
  newCommand('explain', {
    description: "show a Service's cloud resources, the evidence for each, and what deleting it would do",
    options: [...clusterFlags("the Service's namespace (default: the context's)"), outputFlag()],
    examples: ['svc/web -n shop'],
  })
    .argument('<service>', "NAME, svc/NAME, NAMESPACE/NAME, or a record's name", serviceName)
    .action((service: ServiceName, flags: ClusterFlags & { output?: 'json' }) =>
      withCluster(flags, async (connection) => {
        const named = resolve(service, flags, connection);
        const explanation = await explain(connection.api, named, await installedMode(connection.api));
        if (flags.output === 'json') printJson(explanation);
        else printExplanation(explanation, clock.now());
      }),
    );

/** Most people may not read the Deployment. The explanation is then worded for any mode. */
const installedMode = (api: KubeApi): Promise<Mode | undefined> =>
  findInstall(api, { name: 'mooring' })
    .then(({ deployment }) => deployment && installedFlags(deployment).mode)
    .catch(() => undefined);

function printExplanation(explanation: Explanation, now: number): void {
  const { resources, unmatchedAddresses, onDeletion, events, otherRecords } = explanation;
  printTable(heading(explanation, now).filter(([, value]) => value));
  section('Resources:', [
    ...asTree(resources).map(({ node, branch }) => resourceRow(node, branch)),
    ...unmatchedAddresses.map((address) => [
      `address ${address}`,
      '-',
      'not found',
      'seen only in its status',
    ]),
  ]);
  section(
    explanation.service === 'live' ? 'If it is deleted:' : 'As it is being deleted:',
    onDeletion.map((line) => [line]),
  );
  section(
    'Events:',
    events.slice(-MOST_EVENTS).map(({ time, type, reason, message }) => {
      return [age(time, now), { text: reason, colour: type === 'Warning' ? 'yellow' : undefined }, message];
    }),
  );
  section(
    'Other Services of this name still have records:',
    otherRecords.map((uid) => [`${programName} explain ${uid}`]),
  );
}

function heading(explanation: Explanation, now: number): string[][] {
  const { uid, namespace, name, service, held, source, phase, reason, since } = explanation;
  const named = [namespace, name].filter(Boolean).join('/');
  const state = [phase, reason].filter(Boolean).join(', ');
  const isHidden = source === 'service' && phase === null && held;
  return [
    ['Service:', `${named} (${service}${held ? ', held by Mooring' : ''})`],
    ['Address:', explanation.addresses.join(', ')],
    ['DNS:', dnsOf(explanation)],
    ['Record:', source === 'record' ? (uid ?? '') : ''],
    ['Source:', isHidden ? 'the Service and its Events, since you may not read its record' : ''],
    ['State:', state && since ? `${state}, for ${age(since, now)}` : state],
    ['Waits for:', explanation.blockedBy ?? ''],
    ['Message:', explanation.message],
  ];
}

function dnsOf({ service, phase, hostnames, addresses }: Explanation): string {
  const isLeaving = service !== 'live' || (phase ?? 'Active') !== 'Active';
  const warning = isLeaving ? danglingDns({ hostnames, addresses: [...addresses] }) : undefined;
  return warning ?? hostnames.join(', ');
}

function resourceRow(entry: Entry, branch: string): Cell[] {
  const { id, verdict, gone, reason, message, deletingSince } = entry;
  const isWorrying = !gone && ['unknown', 'unproven', 'foreign'].includes(verdict);
  const progress = gone ? ', gone' : deletingSince ? ', deleting' : '';
  return [
    branch + label(entry),
    id,
    { text: verdict + progress, colour: isWorrying ? 'yellow' : undefined },
    `${reason}: ${message}`,
  ];
}

function section(title: string, rows: readonly Cell[][]): void {
  if (rows.length === 0) return;
  print();
  print(title);
  printTable(rows, '  ');
}
