import type { Command } from 'commander';
import { runChecks } from '../doctor/doctor.js';
import type { Check } from '../support/check.js';
import { systemClock as clock } from '../support/clock.js';
import { dnsLabel, flag } from '../support/flags.js';
import { cloudFlags, connectOptions, openCloud, providerOf, rightsOf, type CloudFlags } from './clouds.js';
import { installFlags, newCommand, outputFlag, withCluster, type ClusterFlags } from './command.js';
import { installedFlags } from './installed.js';
import { print, printJson, printTable, troubleLog, type Cell, type Colour } from './terminal.js';

interface Flags extends ClusterFlags, CloudFlags {
  name: string;
  probeNamespace?: string;
  output?: 'json';
}

export const doctorCommand = (): Command =>
  newCommand('doctor', {
    description: 'check the cluster, the install and the cloud, and say how to mend what is wrong',
    options: [
      ...installFlags(),
      ...cloudFlags(),
      flag('--probe-namespace <name>', 'where to dry-run a Service, to see the webhook answer', dnsLabel),
      outputFlag(),
    ],
    examples: ['', '--cloud-config cloud.conf --cluster-name prod'],
  }).action(run);

async function run(flags: Flags, command: Command): Promise<void> {
  const log = troubleLog.child({}, { level: 'silent' });
  const tools = { clock, log, writeGate: () => 'doctor changes nothing', readsOnce: true };
  const given = Object.entries(flags).filter(([key]) => command.getOptionValueSource(key) !== 'default');
  const checks = await runChecks<CloudFlags>({
    ...{ flags, installedFlags, providerOf, rightsOf, openCloud },
    given: Object.fromEntries(given),
    withApi: (work) => withCluster(flags, ({ api }) => work(api)),
    connectOptions: (settings) => connectOptions(settings, tools),
  });

  const healthy = checks.every(({ result }) => result !== 'failed');
  if (flags.output === 'json') printJson({ healthy, checks });
  else printChecks(checks);
  if (!healthy) process.exitCode = 1;
}

const COLOURS: Record<Check['result'], Colour | undefined> = {
  ok: 'green',
  skipped: undefined,
  warning: 'yellow',
  failed: 'red',
};

function printChecks(checks: readonly Check[]): void {
  printTable(
    checks.flatMap((check): Cell[][] => [
      [{ text: check.result, colour: COLOURS[check.result] }, check.name, check.message],
      ...('fix' in check ? [['', '', `Fix: ${check.fix}`]] : []),
    ]),
  );
  const count = (wanted: Check['result']): number => checks.filter(({ result }) => result === wanted).length;
  print();
  print(
    `${count('ok')} ok, ${count('failed')} failed, ${count('warning')} with a warning, ${count('skipped')} skipped.`,
  );
}
