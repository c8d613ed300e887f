import type { V1Service } from '@kubernetes/client-node';
import type { ControlPlane, KubeObject } from '../../../lab/kube/index.js';
import { CLEANUP_FINALIZER } from '../../../lab/occm/index.js';
import { usesRealCloud } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';

export const FINALIZER = 'mooring.internal/wait-for-cloud-resources';
export const CONDITION = 'mooring.internal/CloudResourcesDeleted';
export const SKIP_WAIT = 'mooring.internal/skip-wait';
export const RECORDS = '/apis/mooring.internal/v1alpha1/loadbalancerrecords';

const REAL_CONTROLLERS = ['OCCM_BIN', 'GCP_CCM_BIN', 'AWS_CCM_BIN', 'AWS_LBC_BIN'];
const isSlow = usesRealCloud || REAL_CONTROLLERS.some((variable) => process.env[variable]);

/** For whatever waits on the cloud. */
export const PATIENCE = { timeout: isSlow ? 150_000 : 45_000 };

/** How long Mooring leaves a teardown to the controller. */
export const GRACE_MS = isSlow ? 4000 : 1000;

export type Service = KubeObject & Pick<V1Service, 'spec' | 'status'>;

export interface LoadBalancerRecord extends KubeObject {
  spec: {
    fipTag: string;
    service: { namespace: string; name: string; createdAt: string };
    wishes: { keepAddress: boolean };
    teardown?: { cause: string };
  };
  status: {
    phase: string;
    reason: string;
    message: string;
    resources: {
      kind: string;
      id: string;
      verdict: string;
      reason: string;
      message: string;
      gone?: boolean;
    }[];
  };
}

export interface ServiceOptions {
  annotations?: Record<string, string>;
  finalizers?: string[];
  spec?: V1Service['spec'];
  /** Services that share a load balancer need different ones. */
  port?: number;
}

export const manifest = (
  name: string,
  { annotations, finalizers, spec, port = 80 }: ServiceOptions = {},
) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: { name, annotations, finalizers },
  spec: { type: 'LoadBalancer', ports: [{ port }], ...spec },
});

export const addressOf = (service: Service | undefined) => service?.status?.loadBalancer?.ingress?.[0]?.ip;

export const conditionOf = (service: Service | undefined) =>
  service?.status?.conditions?.find(({ type }) => type === CONDITION);

let namespaces = 0;

/** What an app team does, in a namespace of its own. */
export class Team {
  /** Whether it has ever taken the controller's finalizer off a Service. */
  hasStripped = false;

  private constructor(
    readonly plane: ControlPlane,
    readonly namespace: string,
  ) {}

  static async join(plane: ControlPlane, namespace = `team-${++namespaces}`) {
    await plane.api.create('/api/v1/namespaces', { metadata: { name: namespace } });
    return new Team(plane, namespace);
  }

  path(name = '') {
    return `/api/v1/namespaces/${this.namespace}/services${name && `/${name}`}`;
  }

  kubectl(...args: string[]) {
    return this.plane.kubectl(`--namespace=${this.namespace}`, ...args);
  }

  create(name: string, options?: ServiceOptions) {
    return this.plane.api.create<Service>(this.path(), manifest(name, options));
  }

  get(name: string) {
    return this.plane.api.find<Service>(this.path(name));
  }

  patch(name: string, patch: object) {
    return this.plane.api.patch<Service>(this.path(name), patch, 'strategic');
  }

  annotate(name: string, annotations: Record<string, string | null>) {
    return this.patch(name, { metadata: { annotations } });
  }

  changeType(name: string, type: string) {
    return this.patch(name, { spec: { type } });
  }

  removeFinalizer(name: string, finalizer = CLEANUP_FINALIZER) {
    this.hasStripped ||= finalizer === CLEANUP_FINALIZER;
    return this.patch(name, { metadata: { '$deleteFromPrimitiveList/finalizers': [finalizer] } });
  }

  /** Does not wait. */
  delete(name: string) {
    return this.plane.api.delete(this.path(name));
  }

  async gone(name: string) {
    await eventually(async () => (await this.get(name)) === undefined, {
      ...PATIENCE,
      what: `${name} to go`,
    });
  }

  async isHeld(name: string) {
    return (await this.get(name))?.metadata.finalizers?.includes(FINALIZER) ?? false;
  }

  /** Waits for Mooring's condition to give this reason. */
  condition(name: string, reason: string) {
    return eventually(async () => {
      const condition = conditionOf(await this.get(name));
      if (condition?.reason !== reason) throw new Error(`wanted ${reason}: ${JSON.stringify(condition)}`);
      return condition;
    }, PATIENCE);
  }

  /** Waits for an Event of this reason about the Service, and gives its message. */
  async event(name: string, reason: string, type?: 'Normal' | 'Warning') {
    const query = `fieldSelector=involvedObject.name=${name},reason=${reason}${type ? `,type=${type}` : ''}`;
    const path = `/api/v1/namespaces/${this.namespace}/events?${query}`;
    const event = await eventually(
      async () => (await this.plane.api.list<{ message: string }>(path)).at(-1),
      {
        ...PATIENCE,
        what: `the Event ${reason} about ${name}`,
      },
    );
    return event.message;
  }

  record({ metadata }: Service) {
    return this.plane.api.find<LoadBalancerRecord>(`${RECORDS}/${metadata.uid}`);
  }

  /** Waits for the Service's record to give this resource this verdict. */
  verdict(service: Service, { id }: { id: string }, verdict: string) {
    return eventually(async () => {
      const entry = (await this.record(service))?.status.resources.find((each) => each.id === id);
      if (entry?.verdict !== verdict) throw new Error(`wanted ${id} ${verdict}: ${JSON.stringify(entry)}`);
      return entry;
    }, PATIENCE);
  }
}

/** Empty where Mooring has never been installed. */
export async function allRecords({ api }: ControlPlane) {
  return (await api.find<{ items: LoadBalancerRecord[] }>(RECORDS))?.items ?? [];
}

export async function teamServices({ api }: ControlPlane) {
  const services = await api.list<Service>('/api/v1/services');
  return services.filter(({ metadata }) => !['default', 'kube-system'].includes(metadata.namespace ?? ''));
}

/** Removes every team's Services and every record, whatever holds them. */
export async function emptyCluster(plane: ControlPlane) {
  await eventually(async () => {
    const [services, records] = [await teamServices(plane), await allRecords(plane)];
    for (const { metadata } of services) {
      const path = `/api/v1/namespaces/${metadata.namespace}/services/${metadata.name}`;
      // A Service whose namespace was forced away cannot be changed until the namespace is back.
      await plane.api.request('POST', '/api/v1/namespaces', { metadata: { name: metadata.namespace } });
      await plane.api.delete(path);
      const patch = { metadata: { annotations: { [SKIP_WAIT]: 'the test is over' }, finalizers: null } };
      await plane.api.request('PATCH', path, patch, 'application/merge-patch+json');
    }
    for (const { metadata } of records) await plane.api.delete(`${RECORDS}/${metadata.name}`);
    return services.length + records.length === 0;
  }, PATIENCE);
}
