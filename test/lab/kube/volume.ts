import { mkdirSync, mkdtempSync, readdirSync, renameSync, rmSync, symlinkSync, writeFileSync } from 'node:fs';
import { basename, join } from 'node:path';
import { setTimeout as delay } from 'node:timers/promises';
import type { V1Volume } from '@kubernetes/client-node';
import type { KubeClient, Watch } from './client.js';

export type Files = Record<string, string>;

/** As the kubelet does it: each file is a link through `..data`, and one rename changes them all at once. */
export function projectFiles(directory: string, files: Files): void {
  mkdirSync(directory, { recursive: true });
  const before = readdirSync(directory);
  const version = mkdtempSync(join(directory, '..version-'));
  for (const [name, content] of Object.entries(files)) writeFileSync(join(version, name), content);
  symlinkSync(basename(version), join(directory, '..data_tmp'));
  renameSync(join(directory, '..data_tmp'), join(directory, '..data'));

  for (const name of Object.keys(files)) {
    if (!before.includes(name)) symlinkSync(join('..data', name), join(directory, name));
  }
  for (const name of before) {
    if (name !== '..data' && !(name in files)) rmSync(join(directory, name), { recursive: true });
  }
}

interface MountOptions {
  api: KubeClient;
  namespace: string;
  volume: V1Volume;
  directory: string;
  /** Applied to each file's content. */
  rewrite: (text: string) => string;
  signal: AbortSignal;
}

/** Writes a volume's files, and follows its Secret or ConfigMap until the signal aborts. */
export async function mountVolume(options: MountOptions): Promise<void> {
  const { api, namespace, volume, directory, rewrite, signal } = options;
  if (volume.emptyDir) return void mkdirSync(directory, { recursive: true });
  const name = volume.secret?.secretName ?? volume.configMap?.name;
  if (name === undefined) throw new Error(`the lab cannot mount ${JSON.stringify(volume)}`);
  const { items, optional } = (volume.secret ?? volume.configMap)!;
  const pathsOf = (key: string) => items?.filter((item) => item.key === key).map(({ path }) => path) ?? [key];

  const collection = `/api/v1/namespaces/${namespace}/${volume.secret ? 'secrets' : 'configmaps'}`;
  const decode = (value: string) => (volume.secret ? Buffer.from(value, 'base64').toString() : value);
  let written: string | undefined;
  const write = ({ data = {} }: { data?: Files }) => {
    if (signal.aborted || written === JSON.stringify(data)) return;
    written = JSON.stringify(data);
    const entries = Object.entries(data).flatMap(([key, value]) =>
      pathsOf(key).map((path) => [path, rewrite(decode(value))]),
    );
    projectFiles(directory, Object.fromEntries(entries));
  };
  const path = `${collection}/${name}`;
  write(optional ? ((await api.find<{ data?: Files }>(path)) ?? {}) : await api.get(path));

  let watch: Watch<unknown> | undefined;
  signal.addEventListener('abort', () => watch?.stop());
  void (async () => {
    while (!signal.aborted) {
      watch = await api
        .watch<{ data?: Files }>(`${collection}?fieldSelector=metadata.name=${name}`, ({ type, object }) => {
          if (type === 'ADDED' || type === 'MODIFIED') write(object);
        })
        .catch(() => undefined); // The API server may be restarting.
      if (signal.aborted) watch?.stop();
      await watch?.ended;
      await delay(200, undefined, { ref: false });
    }
  })();
}
