/** Merges kubeconfig files by kubectl's rules. The client library's differ, and can pick another cluster. */
import { readFileSync } from 'node:fs';
import { readFile } from 'node:fs/promises';
import type { RequestOptions } from 'node:https';
import { basename, dirname, resolve } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node';
import { parse, YAMLError } from 'yaml';
import { z } from 'zod';
import { messageOf, SetupError } from '../support/errors.js';

const Text = z.string().nullish();

const listOf = <Entry extends { name: string }>(entry: z.ZodType<Entry>): z.ZodType<Entry[]> =>
  z
    .array(entry)
    .refine((all) => new Set(all.map(({ name }) => name)).size === all.length, 'two entries have one name')
    .nullish()
    .transform((all) => all ?? []);

const ClusterSchema = z.looseObject({ server: Text, 'certificate-authority': Text });
const UserSchema = z.looseObject({
  'client-certificate': Text,
  'client-key': Text,
  tokenFile: Text,
  'token-file': Text,
  exec: z.looseObject({ command: z.string() }).nullish(),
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

/** The first file to set the current context wins, and so does the first entry of each name, whole. */
export function select(files: readonly KubeconfigFile[], wanted: string | undefined): KubeConfig {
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

  const config = new KubeConfig();
  config.loadFromString(
    JSON.stringify({
      'current-context': current,
      contexts: [{ name: current, context: { ...context.context, user: current } }],
      clusters: [cluster],
      users: [{ name: current, user: tokenFile ? { ...user, token: null, 'token-file': null } : user }],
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
  return config;
}
