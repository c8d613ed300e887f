import { z } from 'zod';
import type { KubeApi } from '../kube/api.js';
import { fromBase64 } from '../tls/source.js';
import type { Deployment } from './install.js';

const SecretSchema = z.object({ data: z.record(z.string(), z.string()).default({}) });

/** The Secret that supplies this path in Mooring's container, if one does. */
export function secretAt(
  { spec }: Deployment,
  path: string,
): { name: string; mountPath: string } | undefined {
  const { containers, volumes } = spec.template.spec;
  const mount = containers
    .flatMap(({ volumeMounts }) => volumeMounts)
    .find(({ mountPath }) => `${path}/`.startsWith(`${mountPath}/`));
  const name = volumes.find((volume) => volume.name === mount?.name)?.secret?.secretName;
  return mount && name !== undefined ? { name, mountPath: mount.mountPath } : undefined;
}

/** Its files by name; none if it does not exist. */
export async function readSecret(
  api: KubeApi,
  namespace: string,
  name: string,
): Promise<Record<string, string>> {
  const secret = SecretSchema.optional().parse(
    await api.get(`/api/v1/namespaces/${namespace}/secrets/${name}`),
  );
  return Object.fromEntries(
    Object.entries(secret?.data ?? {}).map(([file, data]) => [file, fromBase64(data)]),
  );
}
