import { existsSync, lstatSync } from 'node:fs';
import { homedir } from 'node:os';
import { delimiter, join } from 'node:path';
import { KubeConfig } from '@kubernetes/client-node/dist/config.js';
import { z } from 'zod';
import { messageOf, SetupError } from '../support/errors.js';
import { KubeApi, KubeError } from './api.js';
import { readKubeconfig, select, unreadable, type Access } from './kubeconfig.js';

export interface Connection {
  api: KubeApi;
  context: string;
  server: string;
  /** The namespace of the kubeconfig's context, or of the Pod. */
  namespace: string | undefined;
  /** The files of KUBECONFIG that do not exist. */
  skipped: string[];
}

/** Nothing names a cluster. A kubeconfig that is named and missing, or broken, is another error. */
export class NoKubeconfig extends SetupError {
  constructor() {
    super('no cluster is configured; pass --kubeconfig or set KUBECONFIG');
  }
}

/** The client library's last resort, which is never a real cluster. */
const NO_CLUSTER = 'http://localhost:8080';

export function connect({ kubeconfig, context }: { kubeconfig?: string; context?: string }): Connection {
  const { KUBECONFIG } = process.env;
  const named = kubeconfig
    ? [kubeconfig]
    : KUBECONFIG
      ? KUBECONFIG.split(delimiter).filter(Boolean)
      : undefined;
  if (!named) return connectionTo(defaultConfig(context), []);

  const files = named.map(readKubeconfig);
  const found = files.flatMap((file) => file ?? []);
  if (found.length === 0) throw unreadable(`there is no file ${named.join(' or ') || 'in KUBECONFIG'}`);
  const skipped = named.filter((_, index) => !files[index]);
  return connectionTo(select(found, context), skipped);
}

/** ~/.kube/config, or else the Pod's own account. */
function defaultConfig(context: string | undefined): Access {
  const path = join(homedir(), '.kube', 'config');
  if (!existsSync(path) && context === undefined) {
    const config = new KubeConfig();
    config.loadFromDefault();
    if (config.getCurrentCluster()?.server !== NO_CLUSTER) return { config };
  }
  const file = readKubeconfig(path);
  if (!file && lstatSync(path, { throwIfNoEntry: false })) throw unreadable(`${path} is a link to nothing`);
  // Deleting the last cluster leaves a file that names none.
  if (!file || (file.clusters.length === 0 && !file['current-context'])) throw new NoKubeconfig();
  return select([file], context);
}

function connectionTo({ config, plugin }: Access, skipped: string[]): Connection {
  const context = config.getCurrentContext();
  return {
    api: new KubeApi(config, plugin),
    context,
    server: config.getCurrentCluster()?.server ?? '',
    namespace: config.getContextObject(context)?.namespace,
    skipped,
  };
}

/** Turns a failed start-up call into a line that says what to do. */
export function cannot(task: string, error: unknown): SetupError {
  const code = error instanceof KubeError ? error.code : undefined;
  const fix =
    code === 403
      ? "grant the permission, as the chart's RBAC does"
      : code === 401
        ? "renew the kubeconfig's credentials"
        : 'check that the API server is up and that the kubeconfig points at it';
  return new SetupError(`cannot ${task}: ${messageOf(error)}; ${fix}`, { cause: error });
}

export const attempt = <Result>(task: string, work: Promise<Result>): Promise<Result> =>
  work.catch((error: unknown) => {
    throw cannot(task, error);
  });

/** The UID of kube-system, which lasts as long as the cluster and is shared with no other. */
export async function readClusterId(api: KubeApi): Promise<string> {
  try {
    const namespace = await api.get('/api/v1/namespaces/kube-system');
    return z.object({ metadata: z.object({ uid: z.string() }) }).parse(namespace).metadata.uid;
  } catch (error) {
    throw cannot('read the namespace kube-system', error);
  }
}

export async function readOwnUsername(api: KubeApi): Promise<string> {
  try {
    const review = await api.create('/apis/authentication.k8s.io/v1/selfsubjectreviews', {
      apiVersion: 'authentication.k8s.io/v1',
      kind: 'SelfSubjectReview',
    });
    const schema = z.object({ status: z.object({ userInfo: z.object({ username: z.string() }) }) });
    return schema.parse(review).status.userInfo.username;
  } catch (error) {
    throw cannot('ask who Mooring runs as (this needs Kubernetes 1.28 or later)', error);
  }
}
