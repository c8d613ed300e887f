import type { Command } from 'commander';
import { failure, skipped, unlessUnreadable, warning, type Check } from '../doctor/check.js';
import { checkCloud } from '../doctor/cloud.js';
import { checkCluster } from '../doctor/cluster.js';
import { checkIngressUid, checkRecorded } from '../doctor/gce.js';
import { checkInstall } from '../doctor/install.js';
import { checkNodes } from '../doctor/nodes.js';
import { checkProofs } from '../doctor/proofs.js';
import { checkOwnRights } from '../doctor/rbac.js';
import { excusingNoStamp } from '../doctor/webhook.js';
import { isInert, type LoadBalancerRecord } from '../record/record.js';
import type { KubeApi } from '../kube/api.js';
import { isHeld, wantsLoadBalancer, type Service } from '../kube/service.js';
import { findInstall, type Install } from '../admin/install.js';
import { listRecords, type Records } from '../admin/records.js';
import { readSecret, secretAt } from '../admin/secrets.js';
import { listServices } from '../admin/services.js';
import { systemClock as clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { covers } from '../support/policy.js';
import { installFlags, newCommand, outputFlag, withCluster, type ClusterFlags } from './command.js';
import {
  credentialFile,
  credentialFlag,
  namesCredential,
  openForDoctor,
  openAsMounted,
  withPaths,
  type OpenCloud,
} from './doctor-cloud.js';
import { dnsLabel, flag } from './flags.js';
import { installedFlags } from './installed.js';
import { cloudFlags, isOnGce, type CloudFlags } from './providers.js';
import type { ServeFlags } from './serve-flags.js';
import { print, printJson, printTable, type Cell, type Colour } from './terminal.js';

interface Flags extends ClusterFlags, CloudFlags {
  name: string;
  probeNamespace?: string;
  output?: 'json';
}

/** What the cluster has told the checks of the cloud. It has told them nothing if it cannot be read. */
interface Findings {
  checks: Check[];
  installed?: Partial<ServeFlags>;
  mount?: { origin: string; mountPath: string; files: Record<string, string> };
  services?: Service[];
  records?: Records;
  clusterOffset?: number;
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
  }).action(async (flags: Flags, command: Command) => {
    const findings = await withCluster(flags, ({ api }) => examineCluster(api, flags)).catch(
      (error: unknown): Findings => ({
        checks: [failedWith('cluster', error, 'check --kubeconfig and --context')],
      }),
    );
    const given = Object.entries(flags).filter(([key]) => command.getOptionValueSource(key) !== 'default');
    const settings = { ...flags, ...findings.installed, ...Object.fromEntries(given) };
    const ofClouds = await examineClouds(settings, findings);
    const stampsNothing =
      ofClouds.some(({ name }) => name === 'controller') && !settings.conventions.includes('ch-k8s-lbaas');
    const checks = [
      ...(stampsNothing ? findings.checks.map(excusingNoStamp) : findings.checks),
      ...ofClouds,
      ...(isOnGce(settings) ? await examineGce(flags, findings) : []),
    ];

    const healthy = checks.every(({ result }) => result !== 'failed');
    if (flags.output === 'json') printJson({ healthy, checks });
    else printChecks(checks);
    if (!healthy) process.exitCode = 1;
  });

/** Mooring's own errors end in their fix, after a semicolon. */
function failedWith(name: string, error: unknown, otherwise: string): Check {
  const [, cause = messageOf(error), fix = otherwise] = /^(.*); (.*)$/s.exec(messageOf(error)) ?? [];
  return failure(name, cause, fix);
}

async function examineCluster(api: KubeApi, flags: Flags): Promise<Findings> {
  const cluster = await checkCluster(api);
  const [services, records] = await Promise.all([listServices(api), listRecords(api)]);
  const { checks, ...rest } = await findInstall(api, flags)
    .then((install) => examineInstall(api, install, flags, { services, records }))
    .catch((error: unknown): Findings => ({
      checks: [failedWith('install', error, "correct the chart's values")],
    }));
  const proofs = Array.isArray(records) ? [checkProofs(binding(records))] : [];
  return {
    checks: [cluster, ...checks, await checkNodes(api), ...proofs],
    services,
    records,
    clusterOffset: api.clockOffset(),
    ...rest,
  };
}

async function examineInstall(
  api: KubeApi,
  install: Install,
  flags: Flags,
  { services, records }: { services: Service[]; records: Records },
): Promise<Findings> {
  const { deployment } = install;
  if (!deployment) {
    return {
      checks: [checkNoInstall(install, services), await unlessUnreadable('rbac', checkOwnRights(api))],
    };
  }
  const settings = installedFlags(deployment);
  const probeNamespace = flags.probeNamespace ?? settings.namespaces[0] ?? 'default';
  const checks = await checkInstall({ api, clock, install, deployment, settings, records, probeNamespace });

  // The Pod's paths and identity mean nothing here, and its choice of entry is for its own file.
  const own = { ...withPaths(settings, () => undefined), cloud: undefined, gceWorkloadIdentity: undefined };
  const secret = secretAt(deployment, credentialFile(settings) ?? '');
  if (namesCredential(flags) || !secret) return { checks, installed: own };
  const origin = `Secret ${install.namespace}/${secret.name}`;
  try {
    const files = await readSecret(api, install.namespace, secret.name);
    return { checks, installed: settings, mount: { origin, mountPath: secret.mountPath, files } };
  } catch (error) {
    const message = `${origin} cannot be read, so your own are checked instead: ${messageOf(error)}`;
    const fix = `run doctor as a cluster administrator, or pass a copy as ${credentialFlag(settings)}`;
    return { checks: [...checks, warning('credentials', message, fix)], installed: own };
  }
}

function checkNoInstall({ name, namespace, configurations }: Install, services: readonly Service[]): Check {
  const absence = `there is no Deployment ${namespace}/${name}`;
  const held = services.filter(isHeld).length;
  if (held === 0 && configurations.length === 0) {
    return skipped('install', `${absence}, so the webhook, certificate and leader are not checked`);
  }
  return failure(
    'install',
    `${absence}, but ${held > 0 ? `Mooring's finalizer is on ${held} of the Services` : 'its webhooks are there'}`,
    'pass --name if it has another; otherwise install it again, or finish with "mooring uninstall"',
  );
}

async function examineClouds(
  settings: CloudFlags,
  { installed, mount, services, records, clusterOffset }: Findings,
): Promise<Check[]> {
  // A person's machine is not asked for a metadata server unless they say so.
  if (isOnGce(settings) && !namesCredential(settings) && !process.env.GOOGLE_APPLICATION_CREDENTIALS) {
    const fix = 'pass --gce-token-file or --gce-key-file; in a Pod, pass --gce-workload-identity';
    return [warning('credentials', 'there are none here, so Google Cloud is not checked', fix)];
  }
  const origin = mount?.origin ?? credentialFile(settings) ?? "this machine's cloud settings";
  let clouds: OpenCloud[];
  try {
    clouds = await (mount ? openAsMounted(settings, mount) : openForDoctor(settings));
  } catch (error) {
    if (!mount) return [failedWith('credentials', error, `correct ${origin}`)];
    const fix = `correct ${origin}; if it relies on a file that only the Pod has, pass ${credentialFlag(settings)}`;
    return [failure('credentials', messageOf(error), fix)];
  }

  const { namespaces = [], loadBalancerClasses = [], mode = 'enforce' } = installed ?? {};
  const policy = { clusterId: '', mode, namespaces, loadBalancerClasses };
  const facts = {
    origin,
    services: services?.filter((service) => wantsLoadBalancer(service) && covers(policy, service)),
    records: binding(records),
    clusterOffset,
  };
  const checking = clouds.map((open) => checkCloud({ ...open, ...facts }).finally(() => open.cloud.close()));
  return (await Promise.all(checking)).flat();
}

const binding = (records: Records | undefined): LoadBalancerRecord[] =>
  Array.isArray(records) ? records.flatMap((record) => (isInert(record) ? [] : record)) : [];

/** These need the cluster alone, so they also judge an install whose identity only its Pods have. */
async function examineGce(flags: Flags, { services, records }: Findings): Promise<Check[]> {
  if (!services) return [];
  return [
    await unlessUnreadable(
      'ingress-uid',
      withCluster(flags, ({ api }) => checkIngressUid(api)),
    ),
    ...checkRecorded(services, binding(records)),
  ];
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
