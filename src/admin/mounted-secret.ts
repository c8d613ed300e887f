import { existsSync } from 'node:fs';
import { mkdtemp, rm, writeFile } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { basename, join } from 'node:path';
import type { KubeApi } from '../kube/api.js';
import { messageOf, SetupError } from '../support/errors.js';
import { isInOwnPod, type Deployment } from './install.js';
import { readSecret, secretAt } from './secrets.js';

export interface MountedSecret {
  /** The Secret's name, for a person to find it. */
  origin: string;
  mountPath: string;
  /** Absent in Mooring's own Pod, where they are mounted already. */
  files?: Record<string, string>;
}

/** The Secret that supplies this path in Mooring's container. Undefined if none does. */
export async function readMountedSecret(
  api: KubeApi,
  deployment: Deployment,
  path: string | undefined,
): Promise<MountedSecret | undefined> {
  const mount = secretAt(deployment, path ?? '');
  if (!mount) return undefined;
  const { namespace } = deployment.metadata;
  const origin = `Secret ${namespace}/${mount.name}`;
  if (isInOwnPod() && existsSync(mount.mountPath)) return { origin, mountPath: mount.mountPath };
  const files = await readSecret(api, namespace, mount.name).catch((error: unknown) => {
    throw new SetupError(`${origin} cannot be read: ${messageOf(error)}`);
  });
  return { origin, mountPath: mount.mountPath, files };
}

/** Puts a Secret's files on disk for `read`, which is told how to move the Pod's paths. Only this user can read them. */
export async function withFilesOf<Result>(
  { mountPath, files }: MountedSecret,
  read: (move: (path: string) => string) => Promise<Result>,
): Promise<Result> {
  if (!files) return read((path) => path);
  const directory = await mkdtemp(join(tmpdir(), 'mooring-secret-'));
  const move = (text: string): string => text.replaceAll(`${mountPath}/`, `${directory}/`);
  try {
    for (const [name, text] of Object.entries(files)) {
      await writeFile(join(directory, basename(name)), move(text), { mode: 0o600 });
    }
    return await read(move);
  } catch (error) {
    throw new SetupError(messageOf(error).replaceAll(directory, mountPath));
  } finally {
    await rm(directory, { recursive: true, force: true });
  }
}
