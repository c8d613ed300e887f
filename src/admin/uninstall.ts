import { z } from 'zod';
import { isRefusal, type KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { attempt, cannot } from '../kube/connect.js';
import { changeCondition, changeMetadata } from '../kube/service-api.js';
import { fullName, isHeld, otherFinalizers, type Service } from '../kube/service.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { listed } from '../support/text.js';
import { deploymentPath, type Install } from './install.js';
import { LeaseObserver } from './leader.js';
import type { Deadline } from './deadline.js';
import { listServices } from './services.js';

const INSTANCE_LABEL = 'app.kubernetes.io/instance';
const POLL = 250;
const WRITES_AT_ONCE = 10;
/** The API server goes on calling a deleted webhook for a moment, which can stamp a new Service. */
const SHORTEST_QUIET = 1000;

export interface Uninstallation {
  api: KubeApi;
  clock: Clock;
  install: Install;
  deadline: Deadline;
  report: (line: string) => void;
}

/** The order matters: the webhook and the guard would each put the finalizer back. */
export async function uninstall(task: Uninstallation): Promise<void> {
  const { api, install, deadline, report } = task;
  for (const { resource, path } of install.configurations) {
    await deadline.retry(() => attempt(`delete ${resource}/${install.name}`, api.delete(path)));
    report(`Deleted ${resource}/${install.name}.`);
  }
  if (install.deployment) {
    const scale = (): Promise<unknown> =>
      api.patch(`${deploymentPath(install)}/scale`, 'merge', { spec: { replicas: 0 } });
    await deadline.retry(() => attempt("scale Mooring's Deployment to zero", scale()));
    report(`Scaled Deployment ${fullName(install)} to zero.`);
  } else {
    report(`There is no Deployment ${fullName(install)} to stop.`);
  }
  const count = await releaseAll(task);
  report(`No Service has Mooring's finalizer now (taken off ${count}).`);
}

/** Ends once no guard leads, no Service is held and no Pod is left, for longer than a standby takes to claim a free Lease. */
async function releaseAll({ api, clock, install, deadline, report }: Uninstallation): Promise<number> {
  const lease = new LeaseObserver(api, clock, install);
  const released = new Set<string>();
  let awaited: string | undefined;

  /** Undefined if there was nothing to wait for and nothing to do. */
  const round = async (): Promise<string | undefined> => {
    const leadership = await lease.observe();
    if (leadership.state === 'claimed' || leadership.state === 'renewed') {
      if (awaited !== leadership.holder) report(`Waiting for the guard to stop: ${leadership.holder}`);
      awaited = leadership.holder;
      return `the guard ${awaited} still holds Lease ${fullName(install)}; stop it, and whatever scales it up`;
    }
    const services = await listServices(api);
    const marked = services.filter(
      (service) => isHeld(service) || (service.condition && !service.terminating),
    );
    if (marked.length === 0) return whyPodsMayRun(api, install);
    const failure = await releaseEach(api, marked, released);
    const cause = failure ?? 'if a Mooring of another name or namespace puts it back, pass its --name and -n';
    return `Mooring's finalizer is still on ${listed(marked.map(fullName))}; ${cause}`;
  };

  for (let wasQuiet = false; ;) {
    let rounds = 0;
    const obstacle = await deadline.retry(() => {
      rounds += 1;
      return round();
    });
    // While the API server was failing, a standby could not have claimed the Lease.
    if (obstacle === undefined && wasQuiet && rounds === 1) return released.size;
    if (obstacle !== undefined) deadline.giveUpIfLate(obstacle);
    wasQuiet = obstacle === undefined;
    await clock.sleep(wasQuiet ? Math.max(SHORTEST_QUIET, lease.duration / 7) : POLL);
  }
}

const PodSchema = z.object({
  metadata: z.object({ name: z.string() }),
  status: z.object({ phase: z.string().optional() }),
});

/** A replica that is still starting has no Lease yet, and would put every finalizer back. */
async function whyPodsMayRun(api: KubeApi, { namespace, deployment }: Install): Promise<string | undefined> {
  const instance = deployment?.metadata.labels[INSTANCE_LABEL];
  const selector = `app.kubernetes.io/name=mooring${instance ? `,${INSTANCE_LABEL}=${instance}` : ''}`;
  const { items } = await attempt(
    "list Mooring's Pods",
    listAll(api, `/api/v1/namespaces/${namespace}/pods`, PodSchema, selector),
  );
  const names = items.flatMap(({ metadata, status: { phase } }) =>
    phase === 'Succeeded' || phase === 'Failed' ? [] : metadata.name,
  );
  return names.length > 0
    ? `Pod ${listed(names)} in ${namespace} can still run; if its node is gone, delete it by force`
    : undefined;
}

/** Returns the last failure that another round may get past. */
async function releaseEach(
  api: KubeApi,
  services: readonly Service[],
  released: Set<string>,
): Promise<string | undefined> {
  let failure: string | undefined;
  const queue = services.values();
  const work = async (): Promise<void> => {
    for (const service of queue) {
      try {
        // The stamps stay: writing an annotation makes the controller sync the load balancer again.
        const change = { finalizers: otherFinalizers(service), annotations: {} };
        const after = isHeld(service) ? await changeMetadata(api, service, change) : service;
        if (isHeld(service) && !isHeld(after)) released.add(service.uid);
        if (after.condition && !after.terminating) await changeCondition(api, after, undefined);
      } catch (error) {
        if (isRefusal(error, 401)) throw cannot(`change Service ${fullName(service)}`, error);
        failure = messageOf(error);
      }
    }
  };
  await Promise.all(Array.from({ length: WRITES_AT_ONCE }, work));
  return failure;
}
