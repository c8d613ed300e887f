import { afterAll, afterEach, beforeAll, beforeEach } from 'vitest';
import { ControlPlane } from '../../../lab/kube/control-plane.js';
import { startController, type Controller, type StandInOptions } from '../../../lab/occm/index.js';
import type { Service } from '../../../lab/occm/stand-in/service.js';
import type { Gateway, Inventory } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { cloud, useCloud } from '../../../openstack/cloud-under-test.js';

/** The stand-in, or the real controller under `OCCM_BIN`, with a cluster and a cloud to itself. */
export let plane: ControlPlane;
export let gateway: Gateway;
let running: Controller[] = [];

const SERVICES = '/api/v1/namespaces/default/services';
/** The real controller waits half a minute for a slow delete, and then backs off. */
export const PATIENCE = { timeout: 80_000 };

export function useController(): void {
  useCloud();
  beforeAll(async () => {
    plane = await ControlPlane.start();
  });
  beforeEach(async () => {
    gateway = await cloud.gateway();
  });
  afterEach(async () => {
    await killController();
    for (const { metadata } of await plane.api.list(`${SERVICES}?fieldSelector=metadata.name!=kubernetes`)) {
      await patch(metadata.name, { metadata: { finalizers: null } });
      await remove(metadata.name);
    }
    await cloud.clear();
  });
  afterAll(() => plane?.stop());
}

export async function runController(options: Partial<StandInOptions> = {}): Promise<void> {
  const defaults = { kubeconfig: plane.kubeconfig, gateway, clusterName: 'base', manageSecurityGroups: true };
  running.push(await startController({ ...defaults, ...options }));
}

export async function killController(): Promise<void> {
  await Promise.all(running.map((controller) => controller.kill()));
  running = [];
}

export const read = (name: string) => plane.api.get<Service>(`${SERVICES}/${name}`);
export const patch = (name: string, body: object) => plane.api.patch<Service>(`${SERVICES}/${name}`, body);
export const remove = (name: string) => plane.api.delete(`${SERVICES}/${name}`);
export const gone = (name: string) =>
  eventually(async () => !(await plane.api.find(`${SERVICES}/${name}`)), PATIENCE);

export async function removeAndWait(name: string): Promise<void> {
  await remove(name);
  await gone(name);
}

export function create(name: string, metadata: object = {}, spec: object = {}): Promise<Service> {
  const body = {
    metadata: { name, ...metadata },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
  };
  return plane.api.create<Service>(SERVICES, body);
}

/** Creates a Service, and waits for its address. */
export async function expose(...definition: Parameters<typeof create>): Promise<Service> {
  const service = await create(...definition);
  const { name } = service.metadata;
  await eventually(async () => (await read(name)).status.loadBalancer?.ingress, PATIENCE);
  const exposed = await read(name);
  // The controller's own annotations set off a second pass, which must not overlap the test's next step.
  if (Object.keys(exposed.metadata.annotations ?? {}).length > 0)
    await event(service, 'EnsuredLoadBalancer', /./, 2);
  return exposed;
}

export async function event({ metadata }: Service, reason: string, message = /./, count = 1): Promise<void> {
  const path = `/api/v1/events?fieldSelector=involvedObject.uid=${metadata.uid},reason=${reason}`;
  await eventually(
    async () => {
      const events = await plane.api.list<{ message: string; count: number }>(path);
      return events.some((each) => message.test(each.message) && each.count >= count);
    },
    { ...PATIENCE, what: `${count} x ${reason} ${message}` },
  );
}

/** How many of each kind are in the cloud, leaving out the kinds with none and a load balancer's parts. */
export async function leftovers(): Promise<Partial<Record<keyof Inventory, number>>> {
  const { loadBalancers, floatingIps, ports, securityGroups } = await cloud.inventory();
  const counts = Object.entries({ loadBalancers, floatingIps, ports, securityGroups });
  return Object.fromEntries(counts.flatMap(([kind, { length }]) => (length > 0 ? [[kind, length]] : [])));
}
