import { randomUUID } from 'node:crypto';
import { hostname } from 'node:os';
import { Option, type Command } from 'commander';
import { pino } from 'pino';
import { Deadline } from '../admin/deadline.js';
import { serviceConventions, sourcesBesideServices, type CloudAccess } from '../conventions/convention.js';
import { Drain } from '../drain/drain.js';
import { findGuard, type GuardPlace } from '../drain/find-guard.js';
import type { Report } from '../drain/report.js';
import { chooseStore } from '../drain/store.js';
import { survey } from '../drain/survey.js';
import { planReport, type TallyOptions } from '../drain/tally.js';
import { Term } from '../drain/term.js';
import { undo } from '../drain/undo.js';
import { readClusterId, type Connection } from '../kube/connect.js';
import { Election } from '../kube/lease.js';
import { MODES, type Mode } from '../kube/policy.js';
import { systemClock as clock } from '../support/clock.js';
import { duration, flag, listOf, oneOf, text } from '../support/flags.js';
import { listed } from '../support/text.js';
import { withAudit } from './audit.js';
import { defaultConcurrency, providerOf, requireClusterName } from './clouds.js';
import { kubeconfigFlags, newCommand, outputFlag, withCluster, yesFlag } from './command.js';
import { printPlan, printResult } from './drain-text.js';
import { clearProgress, showProgress } from './progress.js';
import { readInstall, settingsFlags, settingsOf, type Installed, type SettingsFlags } from './settings.js';
import { confirmByName, narrated, print } from './terminal.js';

interface Flags extends SettingsFlags {
  dryRun?: boolean;
  yes?: boolean;
  undo?: boolean;
  timeout: number;
  controllerGrace?: number;
  mode?: Mode;
  loadBalancerClasses?: string[];
  trustSettings?: boolean;
  output?: 'json';
}

/** Any error exits with 1 too, and says as little about the cloud. */
const EXIT: Record<Report['result'], number> = { clean: 0, unknown: 1, remains: 2 };

/** As `serve` has them, but for the resync: it is how the drain's guard learns that the last user of something has gone. */
const DEFAULTS = {
  controllerGrace: 120_000,
  settle: 600_000,
  leaseDuration: 15_000,
  resync: 5000,
};

/** The report says all that the log would. */
const log = pino({ level: 'silent' });

export const drainCommand = (): Command =>
  newCommand('drain', {
    description:
      'before a cluster is deleted: delete its LoadBalancer Services, and confirm that nothing is left',
    options: [
      ...kubeconfigFlags(),
      ...settingsFlags(),
      new Option('--dry-run', 'show what would go and what would stay, and write nothing'),
      yesFlag(),
      new Option('--undo', 'take new LoadBalancer Services again; nothing deleted comes back').conflicts(
        'dryRun',
      ),
      flag('--timeout <duration>', 'how long to keep trying', duration(1000), '30m'),
      flag(
        '--controller-grace <duration>',
        "the controller's time to clean up (default: the install's, or 2m)",
        duration(),
      ),
      flag('--mode <mode>', `${MODES.join(', ')} (default: the install's, or enforce)`, oneOf(MODES)),
      flag(
        '--load-balancer-classes <list>',
        "also drain Services of these classes (default: the install's)",
        listOf(text),
      ),
      new Option(
        '--trust-settings',
        'go on though nothing shows that the cluster, its name and the project match',
      ),
      outputFlag(),
    ],
    examples: ['--dry-run', '--cluster-name prod --cloud-config cloud.conf --yes', '--undo'],
  })
    .addHelpText(
      'after',
      "\nExit codes: 0 nothing of the cluster's remains, 1 could not tell, 2 something remains.",
    )
    .action((flags: Flags, command: Command) =>
      narrated(flags, () =>
        withCluster(flags, (connection) =>
          flags.undo ? lift(flags, connection) : drain(command, connection),
        ).finally(clearProgress),
      ),
    );

const guardOf = ({ api }: Connection, install: Installed | undefined): Promise<GuardPlace> =>
  install ? Promise.resolve({ ...install, mode: install.settings.mode }) : findGuard(api);

async function lift(flags: Flags, connection: Connection): Promise<object> {
  const { api } = connection;
  const undone = await undo(api, clock, (await readInstall(api, flags)) !== undefined);
  print(undone.wasFrozen ? 'New LoadBalancer Services are taken again.' : 'There was no freeze.');
  if (undone.released.length > 0) print(`Took Mooring's finalizer off ${listed(undone.released)}.`);
  return undone;
}

async function drain(command: Command, connection: Connection): Promise<Report> {
  const { api, context, server } = connection;
  const chosen = await settingsOf<Flags>(command);
  const { flags } = chosen;
  requireClusterName(flags);
  // Whoever's the credentials are, the install's mode and its Lease count.
  const install = chosen.install ?? (await readInstall(api, flags));
  const guard = await guardOf(connection, install);
  const { controllerGrace, settle, leaseDuration } = install?.settings ?? DEFAULTS;
  const concurrency = install?.settings.concurrency ?? defaultConcurrency(flags);

  let term: Term | undefined;
  const writeGate = (): string | undefined => (term ? term.whyNotWrite() : 'the drain has not begun');
  const provider = providerOf(flags);
  const liveName = await provider.readClusterName?.({ api, clock, log });
  const access = ending(await chosen.openCloud({ clock, log, writeGate, liveName }));
  const following = new AbortController();
  void liveName?.follow(following.signal);
  try {
    const options: TallyOptions = {
      ...{ ...access, api, clock, provider },
      about: { context, server, clusterName: flags.clusterName ?? context },
      store: await chooseStore(api),
      settings: {
        ...{ settle, concurrency, resync: DEFAULTS.resync, maxHold: undefined, maxReadAge: flags.maxReadAge },
        clusterId: await readClusterId(api),
        mode: flags.mode ?? guard.mode ?? 'enforce',
        controllerGrace: flags.controllerGrace ?? controllerGrace,
        namespaces: [],
        loadBalancerClasses: flags.loadBalancerClasses ?? install?.settings.loadBalancerClasses ?? [],
        isTemporary: true,
      },
      installedName: install?.settings.clusterName,
      trustsSettings: flags.trustSettings ?? false,
      onProgress: showProgress,
    };
    if (flags.dryRun) return conclude(planReport(await survey(options), options));

    const deadline = new Deadline(clock, flags.timeout);
    const identity = `drain_${hostname()}_${randomUUID()}`;
    const election = new Election({ ...guard, api, clock, log, identity, duration: leaseDuration });
    const [conventions, sources] = [serviceConventions(access), sourcesBesideServices(access)];
    const approve = async (plan: Report): Promise<void> => {
      printPlan(plan);
      await confirmByName(plan.clusterName, flags);
    };
    return conclude(
      await withAudit('drain', connection, (audit) => {
        term = new Term({ ...options, conventions, sources, election, deadline, audit, log });
        const hasWebhook = guard.mode !== undefined;
        return new Drain({
          ...options,
          term,
          deadline,
          hasWebhook,
          approve,
          audit,
          log,
          onStep: print,
        }).run();
      }),
    );
  } finally {
    following.abort();
    await access.cloud.close();
  }
}

const ending = (access: CloudAccess): CloudAccess => ({
  ...access,
  clusterNames: () => ({ ...access.clusterNames(), isEnding: true }),
});

function conclude(report: Report): Report {
  if (report.stage === 'plan') printPlan(report);
  else printResult(report);
  process.exitCode = EXIT[report.result];
  return report;
}
