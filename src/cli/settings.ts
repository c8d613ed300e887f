/**
 * Where a command's cloud settings and credentials come from: the person, or the install.
 * A cluster's name means something only in its own project, so the two sources are never mixed unchecked.
 */
import type { Command, Option } from 'commander';
import { findTrustedInstall, type Deployment, type Place } from '../admin/install.js';
import { readMountedSecret, withFilesOf, type MountedSecret } from '../admin/mounted-secret.js';
import { listRecords } from '../admin/records.js';
import { describeScope, type Scope } from '../clouds/cloud.js';
import type { CloudAccess } from '../conventions/convention.js';
import type { KubeApi } from '../kube/api.js';
import { NoKubeconfig, readClusterId } from '../kube/connect.js';
import { fullName } from '../kube/service.js';
import { isInert } from '../record/record.js';
import { systemClock as clock } from '../support/clock.js';
import { messageOf, SetupError } from '../support/errors.js';
import { flag, serviceName, type ServiceName } from '../support/flags.js';
import { sameJson } from '../support/values.js';
import { cloudFlags, openCloud, providerOf, type CloudFlags } from './clouds.js';
import { withCluster, type ClusterFlags } from './command.js';
import { installedEnvironment, installedFlags } from './installed.js';
import type { ServeFlags } from './serve-flags.js';
import { remark, troubleLog } from './terminal.js';

export interface SettingsFlags extends ClusterFlags, CloudFlags {
  install?: ServiceName;
}

export const installFlag = (): Option =>
  flag(
    '--install <[namespace/]name>',
    'the Deployment to take settings from (default: mooring)',
    serviceName,
  );

/** For every command that calls the cloud. */
export const settingsFlags = (): Option[] => [...cloudFlags(), installFlag()];

export interface Installed extends Place {
  deployment: Deployment;
  /** What the guard runs with, such as its `mode`. */
  settings: ServeFlags;
}

/** Undefined if Mooring is not installed. Throws if that cannot be told, as for someone who may not look. */
export async function readInstall(
  api: KubeApi,
  { install }: Pick<SettingsFlags, 'install'>,
): Promise<Installed | undefined> {
  const { name, namespace, deployment } = await findTrustedInstall(api, install ?? { name: 'mooring' });
  if (deployment) return { name, namespace, deployment, settings: installedFlags(deployment) };
  if (install) throw new SetupError(`there is no Deployment ${namespace}/${name}; check --install`);
  return undefined;
}

type Tools = Parameters<typeof openCloud>[1];

export interface Settings<Flags> {
  /** The command's flags, with the install's cloud settings in place of the defaults. */
  flags: Flags;
  /** Set if the settings are the install's. */
  install?: Installed;
  openCloud(tools: Tools): Promise<CloudAccess>;
}

/** The flags as they were given, with no look at any install. */
export const ownSettings = <Flags extends CloudFlags>(flags: Flags): Settings<Flags> => ({
  flags,
  openCloud: (tools) => openCloud(flags, tools),
});

/** These tune a command. Every other cloud flag says which cluster, which cloud or whose credentials are meant. */
const TUNING = [
  'formerClusterNames',
  'exclusiveSubnets',
  'poolCleanupPeriod',
  'cloudQps',
  'cloudTimeout',
  'maxReadAge',
];

const isTuning = (option: Option): boolean => TUNING.includes(option.attributeName());

/**
 * Says on standard error what it has taken from the install, or why it has taken nothing from one that is there.
 * `needsOnlyCredentials` is for work that does not depend on which cluster is meant.
 */
export async function settingsOf<Flags extends SettingsFlags>(
  command: Command,
  { needsOnlyCredentials = false } = {},
): Promise<Settings<Flags>> {
  const flags = command.opts<Flags>();
  const given = cloudFlags().filter((option) => {
    return (command.getOptionValueSource(option.attributeName()) ?? 'default') !== 'default';
  });
  const { doctor } = providerOf(flags);
  const isCredential = (option: Option): boolean => doctor.credentialFlags.includes(option.long ?? '');
  const naming = given.filter((option) => !isCredential(option) && !isTuning(option));
  const hasOwn = given.some(isCredential) || doctor.findsCredential(process.env);
  if (hasOwn && (needsOnlyCredentials || naming.length > 0) && !flags.install) return ownSettings(flags);

  let isOnlyWay = Boolean(flags.install);
  try {
    return await withCluster(flags, async ({ api, context }) => {
      const install = await readInstall(api, flags);
      if (!install) return ownSettings(flags);
      // Without the install, the defaults would choose another cloud, and fail for a reason that misleads.
      isOnlyWay ||= given.every(isTuning) && !hasOwn && providerOf(install.settings) !== providerOf(flags);
      const { taken, ...settings } = await fromInstall(api, install, flags, given);
      const { clusterName, conventions } = settings.flags;
      const summary = [...conventions, ...(clusterName ? [`cluster name ${clusterName}`] : [])].join(', ');
      remark(
        `Using the settings of Deployment ${fullName(install)} in context ${context} (${summary}), ${taken}.`,
      );
      return { ...settings, install };
    });
  } catch (error) {
    if (isOnlyWay) throw error;
    if (!(error instanceof NoKubeconfig)) remark(`Taking nothing from an install: ${messageOf(error)}.`);
    return ownSettings(flags);
  }
}

const valuesOf = (flags: object, options: readonly Option[]): Partial<CloudFlags> => {
  const keys = options.map((option) => option.attributeName());
  return Object.fromEntries(Object.entries(flags).filter(([key]) => keys.includes(key)));
};

/** Throws if the install's settings do not fit what the person gave. */
async function fromInstall<Flags extends SettingsFlags>(
  api: KubeApi,
  install: Installed,
  own: Flags,
  given: readonly Option[],
): Promise<Settings<Flags> & { taken: string }> {
  const { doctor } = providerOf(install.settings);
  const isCredential = (option: Option): boolean => doctor.credentialFlags.includes(option.long ?? '');
  const differing = given.find(
    (option) =>
      !isCredential(option) &&
      !isTuning(option) &&
      !sameJson(valuesOf(own, [option]), valuesOf(install.settings, [option])),
  );
  if (differing) {
    throw new SetupError(
      `Deployment ${fullName(install)} has another --${differing.name()}; drop that flag, or give your own credentials too`,
    );
  }

  const inPod = { ...own, ...valuesOf(install.settings, cloudFlags()), ...valuesOf(own, given) };
  const secret = given.some(isCredential) ? undefined : await usableSecret(api, install);
  if (secret) {
    const env = installedEnvironment(install.deployment, process.env);
    return {
      flags: inPod,
      taken: `and the credentials in ${secret.origin}`,
      openCloud: (tools) =>
        withFilesOf(secret, (move) =>
          openCloud({ ...inPod, ...doctor.movePaths(inPod, move) }, { ...tools, env, readsOnce: true }),
        ),
    };
  }

  const flags = {
    ...inPod,
    ...doctor.movePaths(inPod, () => undefined),
    ...doctor.outsideThePod,
    ...valuesOf(own, given),
  };
  // Without a login, the settings name the project, whoever's the credentials are.
  if (doctor.hasLogin) await requireSameProject(api, install, flags);
  return { ...ownSettings(flags), taken: 'with your own credentials' };
}

/** Someone who may not read the Secret can still have credentials of their own. */
async function usableSecret(api: KubeApi, install: Installed): Promise<MountedSecret | undefined> {
  const { doctor } = providerOf(install.settings);
  try {
    return await readMountedSecret(api, install.deployment, doctor.credentialFile(install.settings));
  } catch (error) {
    if (doctor.findsCredential(process.env)) return undefined;
    throw new SetupError(`${messageOf(error)}; pass a copy of the credentials as ${doctor.credentialFlag}`);
  }
}

/** The records say which project the guard works in. */
async function requireSameProject(api: KubeApi, install: Installed, flags: CloudFlags): Promise<void> {
  const [records, clusterId] = await Promise.all([listRecords(api), readClusterId(api)]);
  const recorded = (Array.isArray(records) ? records : []).flatMap((record) =>
    !isInert(record) && record.spec.clusterID === clusterId ? (record.status.scope ?? []) : [],
  );
  const [first] = recorded;
  const theirs = `Deployment ${fullName(install)}`;
  if (!first && providerOf(flags).doctor.refusesOtherScopes) return;
  if (!first) throw new SetupError(`no record shows that your credentials are for the project of ${theirs}`);
  const scope = await scopeOf(flags);
  if (!recorded.some(({ project, region }) => project === scope.project && region === scope.region)) {
    throw new SetupError(
      `your credentials are for ${describeScope(scope)}, and ${theirs} works in ${describeScope(first)}`,
    );
  }
}

async function scopeOf(flags: CloudFlags): Promise<Scope> {
  const { cloud } = await openCloud(flags, { clock, log: troubleLog, writeGate: () => 'this only logs in' });
  return (await cloud.connect().finally(() => cloud.close())).scope;
}
