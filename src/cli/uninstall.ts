import type { Command } from 'commander';
import { isInert, label } from '../record/record.js';
import { fullName } from '../kube/service.js';
import { findInstall } from '../admin/install.js';
import { Deadline } from '../admin/deadline.js';
import { heldResources, listRecords, type Stored } from '../admin/records.js';
import { conventionOf } from '../admin/services.js';
import { uninstall } from '../admin/uninstall.js';
import { systemClock as clock } from '../support/clock.js';
import { SERVICE_READERS } from './clouds.js';
import { installFlags, newCommand, withCluster, yesFlag, type ClusterFlags } from './command.js';
import { duration, flag } from '../support/flags.js';
import { confirm, print, printTable, programName, remark } from './terminal.js';

interface Flags extends ClusterFlags {
  name: string;
  yes?: boolean;
  timeout: number;
}

export const uninstallCommand = (): Command =>
  newCommand('uninstall', {
    description: "remove the webhooks, stop the guard, and take Mooring's finalizer off every Service",
    options: [
      ...installFlags(),
      yesFlag(),
      flag('--timeout <duration>', 'how long to keep trying', duration(1000), '4m'),
    ],
    examples: ['-n kube-system --yes'],
  }).action((flags: Flags) =>
    withCluster(flags, async (connection) => {
      const { api } = connection;
      const deadline = new Deadline(clock, flags.timeout);
      const install = await deadline.retry(() => findInstall(api, flags));
      const question = `Stop Mooring (${fullName(install)}) and let go of every Service that it holds?`;
      await deadline.pausedFor(confirm(question, flags, connection));
      await uninstall({ api, clock, install, deadline, report: print });
      const records = await deadline.retry(() => listRecords(api));
      if (records === 'forbidden') remark('You may not list LoadBalancerRecords, so none is shown.');
      else printLeftovers(records === 'not installed' ? [] : records);
    }),
  );

function printLeftovers(records: readonly Stored[]): void {
  const rows = records.flatMap((record) => {
    if (isInert(record)) return [['-', 'Inert', record.uid, record.inert]];
    const { uid, spec, status } = record;
    // A record in teardown that lists nothing may not have seen the cloud yet.
    const isUnfinished = status.phase === 'Deleting' || status.phase === 'Unverified';
    const held = heldResources(record).map(label).join(', ') || (isUnfinished && status.message);
    return held ? [[fullName(spec.service), status.phase, uid, held]] : [];
  });
  if (rows.length === 0) {
    print('No record holds cloud resources.');
    return;
  }
  print();
  printTable([['SERVICE', 'PHASE', 'RECORD', 'STILL HOLDS'], ...rows.sort()]);
  print();
  print(
    'These records stay, and a reinstall picks them up. Until then, the sweep spares all that they list.',
  );
  if (records.some((record) => conventionOf(undefined, record, SERVICE_READERS)?.taggedKinds.length === 0))
    return;
  print(
    `Mooring's tags stay too. If you erase the records, "${programName} sweep --delete" cannot tell a kept address from a leak.`,
  );
}
