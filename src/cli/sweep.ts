import type { Command } from 'commander';
import { pino } from 'pino';
import { readClusterId, type Connection } from '../kube/connect.js';
import { allNames } from '../ownership/unit.js';
import { systemClock as clock } from '../support/clock.js';
import { SetupError } from '../support/errors.js';
import type { Audit } from '../record/audit.js';
import { survivingCluster } from '../sweep/gone-cluster.js';
import { readPlan } from '../sweep/plan.js';
import { deletable, remainingOrphans, type Report } from '../sweep/report.js';
import { NO_ID, type ScanOptions } from '../sweep/scan.js';
import { Sweep } from '../sweep/sweep.js';
import { withAudit } from './audit.js';
import { newCommand, withCluster } from './command.js';
import { requireClusterName } from './clouds.js';
import { ownSettings, settingsOf } from './settings.js';
import { clearProgress, showProgress } from './progress.js';
import { adoptFrom, listClusters } from './sweep-clusters.js';
import { sweepFlags, type SweepFlags } from './sweep-flags.js';
import { counted } from '../support/text.js';
import { printFindings, printSummary } from './sweep-table.js';
import { confirm, printJson, remark } from './terminal.js';

/** Any error exits with 1 too, and says as little about the cloud. */
const EXIT = { clean: 0, couldNotTell: 1, orphans: 2 };

/** The report says all that the log would. */
const log = pino({ level: 'silent' });

export const sweepCommand = (): Command =>
  newCommand('sweep', {
    description: 'find leaked cloud resources, explain them, and delete them on request',
    options: sweepFlags(),
    examples: [
      '',
      '--cluster-name prod --cloud-config cloud.conf',
      '--cluster-name prod -o json > plan.json',
      '--cluster-name prod --delete --include-untagged --plan plan.json',
      '--list-clusters',
      '--cluster-id ID --cluster-gone --delete',
      '--cluster-name old --cluster-gone -o json > plan.json',
    ],
  })
    .addHelpText(
      'after',
      '\nExit codes: 0 clean, 1 could not tell, 2 orphans remain or allocation runs away.',
    )
    .action(run);

async function run(given: SweepFlags, command: Command): Promise<void> {
  requireOneJob(given);
  // An install that answers is a live cluster's: its name and its project say nothing about one that is gone.
  const settings = given.clusterGone
    ? ownSettings(given)
    : await settingsOf<SweepFlags>(command, { needsOnlyCredentials: given.listClusters });
  const { flags } = settings;
  const { clusterId: goneId, adopt: oldId } = flags;
  if (!flags.listClusters && !flags.clusterGone) requireClusterName(flags);
  if (flags.delete && flags.namespace !== undefined)
    remark('Warning: -n does not narrow a sweep, which covers every namespace. A --plan does.');
  const plan = flags.plan === undefined ? undefined : await readPlan(flags.plan);
  const mayWrite = flags.delete === true || oldId !== undefined;
  const writeGate = (): string | undefined => (mayWrite ? undefined : 'this sweep only reports');
  const access = await settings.openCloud({ clock, log, writeGate });
  const base = { ...access, clock, maxReadAge: flags.maxReadAge, onProgress: showProgress };

  try {
    if (flags.listClusters) {
      await listClusters(base, flags, clock.now());
    } else if (flags.clusterGone) {
      const cluster = await survivingCluster({ ...flags, goneId }, remark);
      const goneNames = allNames({ current: flags.clusterName, former: flags.formerClusterNames });
      const gone = goneId === undefined ? { clusterId: NO_ID, goneNames } : { clusterId: goneId };
      await withAudit('sweep', undefined, (audit) =>
        sweep({ ...base, ...gone, cluster, audit }, plan, flags),
      ).finally(() => cluster?.api.close());
    } else {
      await withCluster(flags, async (connection) => {
        const clusterId = await readClusterId(connection.api);
        const options = { ...base, clusterId, cluster: { ...connection, id: clusterId } };
        if (oldId !== undefined) return adoptFrom(oldId, options, flags);
        await withAudit('sweep', flags.delete ? connection : undefined, (audit) =>
          sweep({ ...options, audit }, plan, flags),
        );
      });
    }
  } finally {
    clearProgress();
    await access.cloud.close();
  }
}

function requireOneJob(flags: SweepFlags): void {
  if (flags.clusterGone && (flags.clusterId ?? flags.clusterName) === undefined) {
    throw new SetupError(
      '--cluster-gone needs --cluster-id or --cluster-name; --list-clusters shows those in the cloud',
    );
  }
  if (!flags.clusterGone && flags.clusterId !== undefined) {
    throw new SetupError(
      '--cluster-id needs --cluster-gone; sweep a cluster that exists through its kubeconfig',
    );
  }
  if (flags.clusterGone && flags.install) {
    throw new SetupError("--cluster-gone takes nothing from a live cluster's install; drop --install");
  }
  const sweeping = { '--delete': flags.delete, '--plan': flags.plan, '--cluster-gone': flags.clusterGone };
  const jobs = [
    flags.listClusters && '--list-clusters',
    flags.adopt && '--adopt',
    Object.entries(sweeping).find(([, value]) => value)?.[0],
  ].filter(Boolean);
  if (jobs.length > 1)
    throw new SetupError(`${jobs.join(' and ')} do not go together; run one after the other`);
}

async function sweep(
  options: ScanOptions & { cluster: Connection | undefined; audit: Audit },
  plan: Report | undefined,
  flags: SweepFlags,
): Promise<void> {
  const { minAge, maxDeletes, deleteTimeout } = flags;
  // A cluster with no ID has tagged nothing. Each of its orphans needs a plan instead.
  const includeUntagged = flags.includeUntagged === true || options.goneNames !== undefined;
  const limits = { minAge, maxDeletes, deleteTimeout, includeUntagged };
  const scanned = await Sweep.scan({ ...options, ...limits, plan, log });
  const { report } = scanned;
  if (!flags.output) printFindings(report, flags);

  const doomed = flags.delete ? deletable(report) : [];
  if (doomed.length > 0) {
    if (!flags.yes && process.stdin.isTTY) {
      const reserve = report.findings.filter(({ hold }) => hold?.reason === 'OverCap');
      for (const { kind, id, name, address, hold } of [...doomed, ...reserve])
        remark(
          `${hold ? 'In place of one that stays' : 'To delete'}: ${kind} ${name ?? address ?? ''} (${id})`,
        );
    }
    await confirm(
      `Delete ${counted(doomed.length, 'orphan')}? A released address cannot be had back.`,
      flags,
      options.cluster,
    );
    await scanned.deleteOrphans();
  }

  if (flags.output) printJson(report);
  else printSummary(report, flags);
  const isClean = remainingOrphans(report).length === 0 && report.runaways.length === 0;
  process.exitCode = report.complete ? (isClean ? EXIT.clean : EXIT.orphans) : EXIT.couldNotTell;
}
