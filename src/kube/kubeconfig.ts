/** Merges kubeconfig files by kubectl's rules. The client library's differ, and can pick another cluster. */
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { basename, dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { messageOf, SetupError } from '../support/errors.js';
import { proxyToApiServer } from '../support/proxy.js';
import { ExecPlugin, ExecSchema } from './exec-plugin.js';

const Text = z.string().nullish();

const listOf = <Entry extends { name: string }>(entry: z.ZodType<Entry>): z.ZodType<Entry[]> =>
  z
    .array(entry)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'two entries have one name')
    .nullish()
    .transform((all) => all ?? []);

const ClusterSchema = z.looseObject({
  server: Text,
  'certificate-authority': Text,
  'proxy-url': Text,
  extensions: z.array(z.object({ name: z.string(), extension: z.unknown() })).nullish(),
});
const UserSchema = z.looseObject({
  'client-certificate': Text,
  'client-key': Text,
  tokenFile: Text,
  'token-file': Text,
  exec: ExecSchema.nullish(),
});
const ContextSchema = z.object({ cluster: Text, user: Text, namespace: Text });
const FileSchema = z.object({
  'current-context': Text,
  clusters: listOf(z.object({ name: z.string(), cluster: ClusterSchema.nullish() })),
  users: listOf(z.object({ name: z.string(), user: UserSchema.nullish() })),
  contexts: listOf(z.object({ name: z.string(), context: ContextSchema.nullish() })),
});

export type KubeconfigFile = z.infer<typeof FileSchema>;

export const unreadable = (why: string): SetupError =>
  new SetupError(`cannot read the kubeconfig: ${why}; check --kubeconfig or KUBECONFIG`);

/** Undefined if there is no such file. An empty file is a kubeconfig with no entries. */
export function readKubeconfig(path: string): KubeconfigFile | undefined {
  try {
    const content: unknown = parse(readFileSync(path, 'utf8'), { merge: true, logLevel: 'error' });
    return anchored(FileSchema.parse(content ?? {}), dirname(path));
  } catch (error) {
    if (z.object({ code: z.literal('ENOENT') }).safeParse(error).success) return undefined;
    throw unreadable(`${path}: ${faultIn(error)}`);
  }
}

/** Each path is relative to the file that names it. A bare command is looked for on the PATH. */
function anchored(file: KubeconfigFile, directory: string): KubeconfigFile {
  for (const { cluster } of file.clusters) {
    if (cluster) cluster['certificate-authority'] &&= resolve(directory, cluster['certificate-authority']);
  }
  for (const { user } of file.users) {
    if (!user) continue;
    for (const key of ['client-certificate', 'client-key', 'tokenFile', 'token-file'] as const) {
      user[key] &&= resolve(directory, user[key]);
    }
    const { exec } = user;
    if (exec && basename(exec.command) !== exec.command) exec.command = resolve(directory, exec.command);
  }
  return file;
}

/** A YAML error's own message quotes the file, credentials included. */
function faultIn(error: unknown): string {
  if (error instanceof YAMLError) return `line ${error.linePos?.[0].line ?? 1} is not valid YAML`;
  if (!(error instanceof z.ZodError)) return messageOf(error);
  return error.issues.map(({ path, message }) => `${path.join('.') || 'the file'}: ${message}`).join(', ');
}

export interface Access {
  config: KubeConfig;
  plugin?: ExecPlugin;
}

/** The first file to set the current context wins, and so does the first entry of each name, whole. */
export function select(files: readonly KubeconfigFile[], wanted: string | undefined): Access {
  const current = wanted ?? files.map((file) => file['current-context']).find(Boolean);
  if (!current) throw new SetupError('the kubeconfig has no current context; pass --context');
  const context = files.flatMap(({ contexts }) => contexts).find(({ name }) => name === current);
  if (!context) {
    throw new SetupError(`the kubeconfig has no context "${current}"; see kubectl config get-contexts`);
  }
  const cluster = files
    .flatMap(({ clusters }) => clusters)
    .find(({ name }) => name === context.context?.cluster);
  if (!cluster?.cluster?.server) throw unreadable(`context "${current}" names no cluster with a server`);
  const user = files.flatMap(({ users }) => users).find(({ name }) => name === context.context?.user)?.user;
  const tokenFile = user?.tokenFile || user?.['token-file'];
  const { server } = cluster.cluster;
  // A Pod's own account does not come this way, so the proxy that the chart sets for the cloud is not used for it.
  if (URL.canParse(server)) cluster.cluster['proxy-url'] ||= proxyToApiServer(process.env, new URL(server));

  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      'current-context': current,
      contexts: [{ name: current, context: { ...context.context, user: current } }],
      clusters: [cluster],
      users: [
        {
          name: current,
          user: { ...user, exec: null, ...(tokenFile && { token: null, 'token-file': null }) },
        },
      ],
    }),
  );
  if (tokenFile) {
    // Read for each request, since something else renews it.
    config.addAuthenticator({
      isAuthProvider: () => true,
      applyAuthentication: async (_user, options: RequestOptions) => {
        const Authorization = `Bearer ${(await readFile(tokenFile, 'utf8')).trim()}`;
        Object.assign((options.headers ??= {}), { Authorization });
      },
    });
  }
  // As in kubectl, a token or a certificate in the file outranks a plugin.
  const hasCertificate = ['client-certificate', 'client-key'].every(
    (key) => user?.[key] || user?.[`${key}-data`],
  );
  if (!user?.exec || tokenFile || user.token || hasCertificate) return { config };
  const entry = cluster.cluster;
  return { config, plugin: new ExecPlugin(user.exec, () => forPlugin(entry)) };
}

function forPlugin({
  extensions,
  'certificate-authority': file,
  ...cluster
}: z.infer<typeof ClusterSchema>): object {
  return {
    ...cluster,
    ...(file && { 'certificate-authority-data': readFileSync(file, 'base64') }),
    config: extensions?.find(({ name }) => name === 'client.authentication.k8s.io/exec')?.extension,
  };
}
