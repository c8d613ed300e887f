import { randomUUID } from 'node:crypto';
import { once } from 'node:events';
import { hostname } from 'node:os';
import type { Command } from 'commander';
import { ExpiryWatch } from '../clouds/expiry.js';
import { sharingListings } from '../clouds/shared-listings.js';
import { serviceConventions, sourcesBesideServices } from '../conventions/convention.js';
import { exportGuard } from '../guard/gauges.js';
import { Guard } from '../guard/guard.js';
import { requireRecordApi } from '../record/api.js';
import { Audit } from '../record/audit.js';
import { HistoryWriter } from '../record/history-writer.js';
import type { Settings } from '../guard/settings.js';
import { connect, readClusterId } from '../kube/connect.js';
import { Election } from '../kube/lease.js';
import { systemClock as clock } from '../support/clock.js';
import { MODE_LABEL } from '../support/names.js';
import { exportSweep, exportSweepAge } from '../sweep/gauges.js';
import type { Limits } from '../sweep/holds.js';
import { sweepPeriodically, type Schedule } from '../sweep/periodic.js';
import type { Report } from '../sweep/report.js';
import { createHealthServer } from '../telemetry/health.js';
import { createLogger, type Logger } from '../telemetry/log.js';
import { Metrics } from '../telemetry/metrics.js';
import { newCommand } from './command.js';
import { close, listen, shedConnections } from './listen.js';
import { defaultConcurrency, openCloud, providerOf, requireClusterName } from './clouds.js';
import { serveFlags, type ServeFlags } from './serve-flags.js';
import { startWebhook } from './serve-webhook.js';
import { onNextSignal } from './signals.js';

export const serveCommand = (): Command =>
  newCommand('serve', {
    description: 'run the admission webhooks, the guard and the periodic sweep',
    options: serveFlags(),
    examples: ['--cluster-name prod --cloud-config cloud.conf --no-webhook'],
  }).action(serve);

async function serve(flags: ServeFlags): Promise<void> {
  const log = createLogger(flags.logLevel);
  const { api, namespace: ownNamespace } = connect(flags);
  const namespace = flags.namespace ?? ownNamespace ?? 'kube-system';
  const { name, leaseDuration: duration } = flags;
  const identity = `${hostname()}_${randomUUID()}`;
  const labels = { [MODE_LABEL]: flags.mode };
  const election = new Election({ api, clock, log, namespace, name, identity, duration, labels });

  // These last for one term as leader.
  let guard: Guard | undefined;
  let report: Report | undefined;
  let wholeAt: number | undefined;
  const metrics = new Metrics();
  metrics.gauge('mooring_leader', '1 on the replica that runs the guard.', [], () => [
    [{}, Number(election.isLeader())],
  ]);
  exportGuard(metrics, () => guard, clock);
  exportSweepAge(metrics, () => wholeAt, flags.sweepInterval, clock);

  const history = new HistoryWriter({
    api,
    clock,
    bounds: { maxAge: flags.historyMaxAge, maxEntries: flags.historyMaxEntries },
    onFailure: (error) => {
      metrics.historyFailures.inc();
      log.error(
        { error, unwritten: history.unwritten, dropped: history.dropped },
        'cannot write the history',
      );
    },
  });

  const writeGate = (): string | undefined => {
    if (flags.mode === 'audit') return 'audit mode writes nothing to the cloud';
    if (!election.isLeader()) return 'this replica is not the leader';
    return guard?.cluster.isFresh() ? undefined : 'the view of the cluster is out of date';
  };
  requireClusterName(flags);
  const liveName = await providerOf(flags).readClusterName?.({ api, clock, log });
  const opened = await openCloud(flags, { clock, log, writeGate, metrics, liveName });
  const access = { ...opened, cloud: sharingListings(opened.cloud) };
  exportSweep(metrics, () => report, access.conventions);
  const expiry = new ExpiryWatch(access.cloud, clock, log);
  metrics.gauge(
    'mooring_credential_expiry_timestamp_seconds',
    "When the cloud's credential expires.",
    [],
    () => (expiry.expiresAt === undefined ? [] : [[{}, expiry.expiresAt / 1000]]),
  );
  const conventions = serviceConventions(access);
  const sources = sourcesBesideServices(access);

  // A --max-hold of 0 reads as "off", as it does in most tools.
  const settings: Settings = {
    ...flags,
    maxHold: flags.maxHold || undefined,
    concurrency: flags.concurrency ?? defaultConcurrency(flags),
    clusterId: await readClusterId(api),
  };
  await requireRecordApi(api);

  const stopping = new AbortController();
  const { signal } = stopping;
  const health = createHealthServer(() => !signal.aborted, metrics);
  const webhook = flags.webhook
    ? await startWebhook({ ...flags, namespace }, { api, clock, log, metrics, settings, conventions, signal })
    : undefined;
  await listen(health, flags.bindAddress, flags.metricsPort, '--metrics-port');
  onNextSignal(() => stopping.abort());
  log.info(
    { mode: flags.mode, clusterId: settings.clusterId, clusterName: flags.clusterName, identity },
    'serving',
  );

  const schedule: Omit<Schedule, 'startedAt'> = {
    ...sweepSettings(flags, log),
    ...access,
    maxReadAge: flags.maxReadAge,
    clusterId: settings.clusterId,
    cluster: { api, id: settings.clusterId, cached: () => guard?.cluster },
    clock,
    log,
    audit: new Audit({ by: 'sweep', log, clock, history }),
    isGuardBehind: () => guard?.isBehind() ?? false,
    onReport: (latest) => {
      if (latest.complete) [report, wholeAt] = [latest, clock.monotonic()];
    },
  };
  const audit = new Audit({ by: 'guard', log, clock, history });
  const following = liveName?.follow(signal);
  const leading = election.run(async (term) => {
    wholeAt = clock.monotonic();
    guard = new Guard({ ...access, api, conventions, sources, settings, clock, log, audit });
    await Promise.all([
      guard.run(term),
      expiry.run(term),
      history.trimPeriodically(term),
      schedule.interval > 0 && sweepPeriodically({ ...schedule, startedAt: guard.startedAt }, term),
    ]);
    guard = report = wholeAt = undefined;
  }, signal);
  await Promise.race([once(signal, 'abort'), leading]);

  log.info('shutting down');
  if (webhook) shedConnections(webhook);
  // Closing the cloud ends any hung request, so that the Lease can be given up at once.
  await Promise.all([leading, clock.sleep(flags.shutdownDelay), access.cloud.close()]);
  await Promise.all([webhook && close(webhook), close(health), history.close()]);
  api.close();
  await following;
}

function sweepSettings(flags: ServeFlags, log: Logger): Limits & Pick<Schedule, 'interval' | 'deletes'> {
  const { mode, sweepDelete = false } = flags;
  if (sweepDelete && mode !== 'enforce')
    log.warn({ mode }, 'the sweep only reports: it deletes in enforce mode alone');
  return {
    interval: flags.sweepInterval,
    deletes: sweepDelete && mode === 'enforce',
    includeUntagged: flags.sweepIncludeUntagged ?? false,
    minAge: flags.sweepMinAge,
    maxDeletes: flags.sweepMaxDeletes,
    deleteTimeout: flags.sweepDeleteTimeout,
  };
}
