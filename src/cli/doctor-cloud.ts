import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import { openStackDiagnosis } from '../clouds/openstack/diagnosis.js';
import { kindsReadBy } from '../conventions/convention.js';
import type { CloudCase } from '../doctor/cloud.js';
import { systemClock as clock } from '../support/clock.js';
import { messageOf, SetupError } from '../support/errors.js';
import { unique } from '../support/values.js';
import { whyDisabled } from './disabled.js';
import { isOnGce, openClouds, type CloudFlags } from './providers.js';
import { troubleLog } from './terminal.js';

export type OpenCloud = Pick<
  CloudCase,
  'cloud' | 'providers' | 'kinds' | 'defaultNames' | 'diagnosis' | 'hasLogin' | 'formerNames' | 'disabled'
>;

/** The controller's own default, and Kubespray's. */
const defaultNames = { occm: ['kubernetes', 'cluster.local'] };

/** The file with the cloud's credential, if the flags name one. */
export const credentialFile = (flags: CloudFlags): string | undefined =>
  isOnGce(flags) ? (flags.gceKeyFile ?? flags.gceTokenFile) : flags.cloudConfig;

export const namesCredential = (flags: CloudFlags): boolean =>
  Boolean(flags.cloudConfig ?? flags.gceKeyFile ?? flags.gceTokenFile ?? flags.gceWorkloadIdentity);

export const credentialFlag = (flags: CloudFlags): string =>
  isOnGce(flags) ? '--gce-key-file' : '--cloud-config';

export const withPaths = <Flags extends CloudFlags>(
  flags: Flags,
  change: (path: string) => string | undefined,
): Flags => ({
  ...flags,
  cloudConfig: flags.cloudConfig && change(flags.cloudConfig),
  gceConfig: flags.gceConfig && change(flags.gceConfig),
  gceKeyFile: flags.gceKeyFile && change(flags.gceKeyFile),
  gceTokenFile: flags.gceTokenFile && change(flags.gceTokenFile),
});

/** Read-only. This is where a cloud's own checks plug in. */
export async function openForDoctor(flags: CloudFlags): Promise<OpenCloud[]> {
  const log = troubleLog.child({}, { level: 'silent' });
  const tools = { clock, log, writeGate: () => 'doctor changes nothing' };
  const clouds = await openClouds(flags, { ...tools, readsOnce: true });

  return [clouds].map(({ cloud, conventions, providers }) => {
    const kinds = unique(conventions.flatMap(kindsReadBy));
    const isOpenStack = !isOnGce(flags);
    const diagnosis = isOpenStack
      ? openStackDiagnosis({
          ...tools,
          configPath: flags.cloudConfig,
          cloudName: flags.cloud,
          region: flags.cloudRegion,
          env: process.env,
          requestsPerSecond: flags.cloudQps,
          timeout: flags.cloudTimeout,
        })
      : undefined;
    const disabled = providers.map(({ convention }) => whyDisabled(convention, cloud)).find(Boolean);
    return {
      cloud,
      providers,
      kinds,
      defaultNames,
      formerNames: flags.formerClusterNames,
      disabled,
      diagnosis,
      hasLogin: isOpenStack,
    };
  });
}

/**
 * Opens the clouds as the Pod does, from the Secret that it mounts. The files are on disk, readable by this user
 * alone, only until they have been read, which is before the first request.
 */
export async function openAsMounted(
  flags: CloudFlags,
  { mountPath, files }: { mountPath: string; files: Record<string, string> },
): Promise<OpenCloud[]> {
  const directory = await mkdtemp(join(tmpdir(), 'mooring-doctor-'));
  const moved = (text: string): string => text.replaceAll(`${mountPath}/`, `${directory}/`);
  try {
    for (const [name, text] of Object.entries(files)) {
      await writeFile(join(directory, basename(name)), moved(text), { mode: 0o600 });
    }
    return await openForDoctor(withPaths(flags, moved));
  } catch (error) {
    throw new SetupError(messageOf(error).replaceAll(directory, mountPath));
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
