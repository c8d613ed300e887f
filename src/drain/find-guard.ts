/** Finds the guard whose place a drain takes, so that it neither races that guard nor goes past its mode. */
import { z } from 'zod';
import type { Place } from '../admin/install.js';
import type { KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { attempt } from '../kube/connect.js';
import { MODES, type Mode } from '../kube/policy.js';
import { fullName } from '../kube/service.js';
import { SetupError } from '../support/errors.js';
import { MODE_LABEL } from '../support/names.js';
import { listed } from '../support/text.js';

export interface GuardPlace extends Place {
  /** Undefined if no guard is known. */
  mode: Mode | undefined;
}

const ObjectSchema = z.object({
  metadata: z.object({ name: z.string(), namespace: z.string(), labels: z.record(z.string(), z.string()) }),
});

/** For a cluster in which no Deployment was found. A guard that runs elsewhere still says its mode on its Lease. */
export async function findGuard(api: KubeApi): Promise<GuardPlace> {
  const labelled = async (
    path: string,
    selector: string,
  ): Promise<z.infer<typeof ObjectSchema>['metadata'][]> => {
    const { items } = await attempt(
      'look for an installed guard',
      listAll(api, path, ObjectSchema, selector),
    );
    return items.map(({ metadata }) => metadata);
  };
  const deployments = await labelled('/apis/apps/v1/deployments', 'app.kubernetes.io/name=mooring');
  if (deployments.length > 0)
    throw new SetupError(
      `Mooring is installed as ${listed(deployments.map(fullName))}; name it with --install`,
    );

  const [lease, ...others] = await labelled('/apis/coordination.k8s.io/v1/leases', MODE_LABEL);
  if (!lease) return { namespace: 'kube-system', name: 'mooring', mode: undefined };
  if (others.length > 0) {
    const names = listed([lease, ...others].map(fullName));
    throw new SetupError(
      `several guards have a Lease here (${names}); delete those of the ones that are gone`,
    );
  }
  const { namespace, name, labels } = lease;
  return { namespace, name, mode: MODES.find((mode) => mode === labels[MODE_LABEL]) ?? 'audit' };
}
