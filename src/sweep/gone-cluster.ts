import { KubeError } from '../kube/api.js';
import { connect, NoKubeconfig, readClusterId, type Connection } from '../kube/connect.js';
import { messageOf, SetupError } from '../support/errors.js';
import type { Reachable } from './view.js';

interface GoneClusterOptions {
  goneId: string | undefined;
  kubeconfig?: string;
  context?: string;
  delete?: boolean;
  plan?: string;
}

/**
 * The kubeconfig's cluster, if there is one and it answers. One that answers and refuses is not gone.
 * One that is silent may be the gone one, or a live one that uses its resources, so only a plan deletes past it.
 */
export async function survivingCluster(
  flags: GoneClusterOptions,
  remark: (text: string) => void,
): Promise<(Reachable & Connection) | undefined> {
  const doWithout = (why: string): (Reachable & Connection) | undefined => {
    if (flags.delete && flags.plan === undefined) {
      throw new SetupError(
        `${why}, and may still use these resources; mend that, run with no kubeconfig, or pass a reviewed --plan`,
      );
    }
    remark(`No Services are checked: ${why}.`);
    return undefined;
  };

  let connection: Connection;
  try {
    connection = connect(flags);
  } catch (error) {
    if (flags.kubeconfig !== undefined || flags.context !== undefined) throw error;
    if (error instanceof NoKubeconfig) return undefined;
    const [cause = ''] = messageOf(error).split(';');
    return doWithout(`the kubeconfig's cluster is out of reach (${cause})`);
  }
  const { api, context, skipped } = connection;
  for (const path of skipped) {
    remark(`Warning: KUBECONFIG lists ${path}, which does not exist. Context ${context} is the one checked.`);
  }
  try {
    await api.list('/version');
  } catch (error) {
    if (!(error instanceof KubeError)) {
      api.close();
      return doWithout(`the kubeconfig's cluster does not answer (${messageOf(error)})`);
    }
  }
  const id = await readClusterId(api);
  if (id !== flags.goneId) return { ...connection, id };
  throw new SetupError(
    `cluster ${id} is not gone: the kubeconfig reaches it; drop --cluster-id and --cluster-gone`,
  );
}
