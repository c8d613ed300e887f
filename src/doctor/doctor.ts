/** Runs every check. The cluster comes first, because the install says how to reach the cloud. */
import { findInstall, type Deployment } from '../admin/install.js';
import { readMountedSecret, withFilesOf, type MountedSecret } from '../admin/mounted-secret.js';
import { listRecords, type Records } from '../admin/records.js';
import { listServices } from '../admin/services.js';
import type { CloudDoctor, CloudProvider, ConnectOptions } from '../clouds/provider.js';
import { interpreterOf, serviceConventions, type CloudAccess } from '../conventions/convention.js';
import type { KubeApi } from '../kube/api.js';
import type { Node } from '../kube/node.js';
import { covers, type Policy } from '../kube/policy.js';
import type { Right } from '../kube/rights.js';
import { wantsLoadBalancer, type Service } from '../kube/service.js';
import { isInert, type LoadBalancerRecord } from '../record/record.js';
import { failure, skipped, unlessUnreadable, warning, type Check } from '../support/check.js';
import { messageOf } from '../support/errors.js';
import { checkCloud } from './cloud.js';
import { checkCluster } from './cluster.js';
import { findController, type Controller } from './controller.js';
import { checkGuardReads } from './guard-reads.js';
import { checkInstall, checkNoInstall, type InstallSettings } from './install.js';
import { checkNodes } from './nodes.js';
import { checkProofs } from './proofs.js';
import { checkOwnRights } from './rbac.js';
import { checkRecorded } from './recorded.js';
import { checkRestore } from './restore.js';
import { excusingNoStamp } from './webhook.js';

export interface DoctorOptions<Flags> {
  withApi<Result>(work: (api: KubeApi) => Promise<Result>): Promise<Result>;
  flags: Flags & { name: string; namespace?: string; probeNamespace?: string };
  /** The flags that the person gave. They outrank the install's, which outrank the defaults. */
  given: Partial<Flags>;
  installedFlags(deployment: Deployment): Flags & InstallSettings;
  providerOf(flags: Flags): CloudProvider<Flags>;
  /** What the guard needs in the cluster for the cloud and its conventions. */
  rightsOf(flags: Flags): Right[];
  connectOptions(flags: Flags): ConnectOptions;
  openCloud(flags: Flags, options: ConnectOptions): Promise<CloudAccess>;
}

/** What the checks of the cloud need from the cluster. Only `checks` is there if the cluster cannot be read. */
interface ClusterResults<Flags> {
  checks: Check[];
  installed?: Flags & InstallSettings;
  /** With no install: what the cloud's controller runs with. */
  controllers?: Partial<Flags>;
  secret?: MountedSecret;
  services?: Service[];
  nodes?: Node[];
  records?: LoadBalancerRecord[];
  clusterOffset?: number;
}

export async function runChecks<Flags extends object>(options: DoctorOptions<Flags>): Promise<Check[]> {
  const cluster = await options
    .withApi((api) => examineCluster(api, options))
    .catch((error: unknown): ClusterResults<Flags> => ({
      checks: [failedWith('cluster', error, 'check --kubeconfig and --context')],
    }));
  const flags = { ...options.flags, ...cluster.controllers, ...cluster.installed, ...options.given };
  const { doctor } = options.providerOf(flags);
  const { checks: ofCloud, stampsNothing } = await examineCloud(flags, doctor, cluster, options);
  const checks = [...(stampsNothing ? cluster.checks.map(excusingNoStamp) : cluster.checks), ...ofCloud];
  if (!cluster.services) return checks;
  return [
    ...checks,
    ...(await options.withApi(async (api) => (await doctor.clusterChecks?.(api)) ?? [])),
    ...checkGuardReads(cluster.installed ? (cluster.records ?? []) : [], doctor.fixForRead),
    ...checkRecorded(doctor.expectedKinds, cluster.services, cluster.records ?? []),
  ];
}

/** Mooring's own errors end in their fix, after a semicolon. */
function failedWith(name: string, error: unknown, otherwise: string): Check {
  const [, cause = messageOf(error), fix = otherwise] = /^(.*); (.*)$/s.exec(messageOf(error)) ?? [];
  return failure(name, cause, fix);
}

async function examineCluster<Flags>(
  api: KubeApi,
  options: DoctorOptions<Flags>,
): Promise<ClusterResults<Flags>> {
  const cluster = await checkCluster(api);
  const [services, stored] = await Promise.all([listServices(api), listRecords(api)]);
  const install = await examineInstall(api, options, services, stored).catch((error: unknown) => ({
    checks: [failedWith('install', error, "correct the chart's values")],
  }));
  const records = Array.isArray(stored) ? stored.flatMap((each) => (isInert(each) ? [] : each)) : undefined;
  const { check: ofNodes, nodes } = await checkNodes(api);
  const checks = [
    cluster,
    ...install.checks,
    ofNodes,
    ...(records ? [checkProofs(records), ...checkRestore(records)] : []),
  ];
  return { ...install, checks, services, nodes, records, clusterOffset: api.clockOffset() };
}

async function examineInstall<Flags>(
  api: KubeApi,
  options: DoctorOptions<Flags>,
  services: readonly Service[],
  records: Records,
): Promise<ClusterResults<Flags>> {
  const install = await findInstall(api, options.flags);
  const { deployment } = install;
  if (!deployment) {
    const checks = [checkNoInstall(install, services), await unlessUnreadable('rbac', checkOwnRights(api))];
    const controller = await examineController(api, options);
    return { ...controller, checks: [...checks, ...controller.checks] };
  }
  const settings = options.installedFlags(deployment);
  const { doctor } = options.providerOf(settings);
  const checks = await checkInstall({
    ...{ api, install, deployment, settings, records },
    clock: options.connectOptions(settings).clock,
    cloudRights: options.rightsOf(settings),
    probeNamespace: options.flags.probeNamespace ?? settings.namespaces[0] ?? 'default',
  });

  const local = { ...settings, ...doctor.movePaths(settings, () => undefined), ...doctor.outsideThePod };
  const hasOwn = options.providerOf({ ...settings, ...options.given }).doctor.namesCredential(options.flags);
  if (hasOwn) return { checks, installed: local };
  try {
    const secret = await readMountedSecret(api, deployment, doctor.credentialFile(settings));
    return { checks, installed: secret ? settings : local, secret };
  } catch (error) {
    const message = `your own are checked instead, since ${messageOf(error)}`;
    const fix = `run doctor as a cluster administrator, or pass a copy as ${doctor.credentialFlag}`;
    return { checks: [...checks, warning('credentials', message, fix)], installed: local };
  }
}

async function examineController<Flags>(
  api: KubeApi,
  options: DoctorOptions<Flags>,
): Promise<ClusterResults<Flags>> {
  const { flags } = options;
  const { doctor } = options.providerOf(flags);
  if (!doctor.controller) return { checks: [] };
  const { check, clusterName, login } = await findController(api, doctor.controller).catch(
    (error: unknown): Controller => ({
      check: skipped('helm values', `the cloud's controller cannot be seen: ${messageOf(error)}`),
    }),
  );
  const hasOwn = doctor.namesCredential(flags) || doctor.findsCredential(options.connectOptions(flags).env);
  const borrowed = hasOwn ? undefined : login;
  const controllers = doctor.controller.flagsFor({ clusterName, path: borrowed?.path });
  return { checks: [check], controllers, secret: borrowed?.secret };
}

const NO_INSTALL: Omit<Policy, 'clusterId'> = { mode: 'enforce', namespaces: [], loadBalancerClasses: [] };

async function examineCloud<Flags>(
  flags: Flags,
  doctor: CloudDoctor<Flags>,
  { installed, secret, services, nodes = [], records = [], clusterOffset }: ClusterResults<Flags>,
  options: DoctorOptions<Flags>,
): Promise<{ checks: Check[]; stampsNothing?: boolean }> {
  const connecting = options.connectOptions(flags);
  const notChecked = doctor.whyNotChecked?.(flags, connecting.env);
  if (notChecked) return { checks: [notChecked] };

  const origin = secret?.origin ?? doctor.credentialFile(flags) ?? "this machine's cloud settings";
  const open = async (local: Flags): Promise<CloudAccess & { ownChecks?: () => Promise<Check[]> }> => ({
    ...(await options.openCloud(local, connecting)),
    ownChecks: doctor.cloudChecks?.(local, connecting),
  });
  let access: Awaited<ReturnType<typeof open>>;
  try {
    access = await (secret
      ? withFilesOf(secret, (move) => open({ ...flags, ...doctor.movePaths(flags, move) }))
      : open(flags));
  } catch (error) {
    if (!secret) return { checks: [failedWith('credentials', error, `correct ${origin}`)] };
    const fix = `correct ${origin}; if it relies on a file that only the Pod has, pass ${doctor.credentialFlag}`;
    return { checks: [failure('credentials', messageOf(error), fix)] };
  }

  const policy = { clusterId: '', ...(installed ?? NO_INSTALL) };
  const checks = await checkCloud({
    ...{ ...access, origin, nodes, records, clusterOffset, doctor },
    now: connecting.clock.now(),
    services: services
      ?.map(interpreterOf(access.conventions))
      .filter((service) => wantsLoadBalancer(service) && covers(policy, service)),
  }).finally(() => access.cloud.close());
  const conventions = serviceConventions(access);
  return { checks, stampsNothing: conventions.length > 0 && conventions.every((each) => each.isDisabled) };
}
