import { isConflict, isGone, KubeError, type KubeApi } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import { announce } from '../kube/events.js';
import { changeMetadata, readService, type MetadataChange } from '../kube/service-api.js';
import { fullName, isHeld, otherFinalizers, type Service } from '../kube/service.js';
import type { Clock } from '../support/clock.js';
import { messageOf } from '../support/errors.js';
import { SKIP_WAIT } from '../support/names.js';
import type { Logger } from '../telemetry/log.js';

const POLL = 200;
const MOST_CONFLICTS = 10;

export interface Skip {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  reason: string;
  /** How long a running guard gets to let go by itself. */
  guardWait: number;
}

export type Skipped = { service: Service } & (
  | {
      outcome: 'released by the guard' | 'released without the guard';
      /** Other finalizers that keep the Service from going. */
      remaining: readonly string[];
    }
  | { outcome: 'failed'; why: string }
);

/**
 * Takes a Service that is terminating and held. The reason is stored first, in a write of its own:
 * the API server discards the write that removes the last finalizer. The guard then gets its turn,
 * because when it lets go it also records the Service's final state.
 */
export async function skipWait(service: Service, skip: Skip): Promise<Skipped> {
  const { api, clock, reason, guardWait } = skip;
  try {
    let current = await whileHeld(api, service, ({ finalizers }) => ({
      finalizers,
      annotations: { [SKIP_WAIT]: reason },
    }));
    const deadline = clock.monotonic() + guardWait;
    while (current && isHeld(current) && clock.monotonic() < deadline) {
      await clock.sleep(POLL);
      current = await reread(api, service);
    }
    if (!current || !isHeld(current)) {
      return { service, outcome: 'released by the guard', remaining: current?.finalizers ?? [] };
    }

    const after = await whileHeld(api, current, (held) => ({
      finalizers: otherFinalizers(held),
      annotations: {},
    }));
    const message = `Let go on request, with no answer from the guard: ${JSON.stringify(reason)}.`;
    await announce(skip, service, { type: 'Warning', reason: 'WaitSkipped', message }, clock.now());
    return { service, outcome: 'released without the guard', remaining: after ? otherFinalizers(after) : [] };
  } catch (error) {
    return { service, outcome: 'failed', why: explainFailure(service, error) };
  }
}

/** Undefined once it is gone, even if a namesake has taken its place. */
async function reread(api: KubeApi, service: Service): Promise<Service | undefined> {
  const current = await readService(api, service);
  return current?.uid === service.uid ? current : undefined;
}

/** Each write names the version that it was made for, so none can land on a namesake that is not terminating. */
async function whileHeld(
  api: KubeApi,
  service: Service,
  change: (service: Service) => MetadataChange,
): Promise<Service | undefined> {
  let current: Service | undefined = service;
  for (let conflicts = 0; current && isHeld(current); conflicts++) {
    try {
      return await changeMetadata(api, current, change(current));
    } catch (error) {
      if (isGone(error, `/services/${service.name}`)) return undefined;
      if (!isConflict(error) || conflicts >= MOST_CONFLICTS) throw error;
      current = await reread(api, service);
    }
  }
  return current;
}

function explainFailure(service: Service, error: unknown): string {
  const task = `let ${fullName(service)} go`;
  if (!(error instanceof KubeError) || error.code === 401) return cannot(task, error).message;
  const webhook = /failed calling webhook "([^"]+)"/.exec(error.message)?.[1];
  if (webhook !== undefined) {
    return (
      `cannot ${task}: the webhook ${webhook} is down and has failurePolicy Fail, so no change gets through; ` +
      `bring it back or set the policy to Ignore (Mooring's chart: webhook.failurePolicy)`
    );
  }
  if (error.status?.details?.kind === 'namespaces') {
    return `cannot ${task}: its namespace was forced away; first run kubectl create namespace ${service.namespace}`;
  }
  return `cannot ${task}: ${messageOf(error)}`;
}
