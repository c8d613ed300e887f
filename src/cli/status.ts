import { Option, type Command } from 'commander';
import { readClusterId } from '../kube/connect.js';
import { requireRecords } from '../admin/records.js';
import { interpreted, listServices } from '../admin/services.js';
import { allStatuses, type ServiceStatus } from '../admin/service-status.js';
import { systemClock as clock } from '../support/clock.js';
import { listed } from '../support/text.js';
import { SERVICE_READERS } from './clouds.js';
import { clusterFlags, newCommand, outputFlag, withCluster, type ClusterFlags } from './command.js';
import { age } from './sweep-table.js';
import { printJson, printTable, programName, remark, type Cell } from './terminal.js';

interface Flags extends ClusterFlags {
  allNamespaces?: boolean;
  output?: 'json';
}

export const statusCommand = (): Command =>
  newCommand('status', {
    description: 'list every record, stuck ones first, with what blocks each and for how long',
    options: [
      ...clusterFlags("show only this namespace's Services"),
      new Option('-A, --all-namespaces', 'show every namespace (the default)'),
      outputFlag(),
    ],
    examples: ['', '-n shop -o json'],
  }).action((flags: Flags) =>
    withCluster(flags, async ({ api }) => {
      const namespace = flags.allNamespaces ? undefined : flags.namespace;
      // Records first: one made after the Services were listed would seem to have lost its Service.
      const records = await requireRecords(api);
      const [services, clusterId] = await Promise.all([listServices(api, namespace), readClusterId(api)]);
      const items = allStatuses(records, interpreted(services, records, SERVICE_READERS), clusterId).filter(
        (summary) => namespace === undefined || summary.namespace === namespace,
      );
      if (flags.output === 'json') printJson({ items });
      else if (items.length === 0)
        remark(`No records found${namespace ? ` in namespace ${namespace}` : ''}.`);
      else printStatuses(items);
    }),
  );

function printStatuses(statuses: readonly ServiceStatus[]): void {
  const now = clock.now();
  const row = (status: ServiceStatus): Cell[] => [
    status.namespace ?? '-',
    status.name ?? status.uid,
    listed(status.addresses, 2) || '-',
    status.service,
    { text: status.phase, colour: status.blockedBy === null ? undefined : 'yellow' },
    status.reason,
    age(status.since, now),
    status.blockedBy ?? '-',
  ];
  printTable([
    ['NAMESPACE', 'NAME', 'ADDRESS', 'SERVICE', 'PHASE', 'REASON', 'FOR', 'WAITS FOR'],
    ...statuses.map(row),
  ]);
  const [first] = statuses;
  if (first?.blockedBy) {
    remark(`For the details: ${programName} explain ${first.namespace ?? ''}/${first.name ?? first.uid}`);
  }
}
