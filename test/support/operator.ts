import { randomUUID } from 'node:crypto';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import type { Report } from '../../src/sweep/report.js';
import { onTerminal, start } from './program.js';
import type { ControlPlane } from '../lab/kube/index.js';
import { listenersFor } from '../lab/occm/index.js';
import type { CloudClient, Gateway, Server } from '../lab/openstack/index.js';

export const DELETE = ['--delete', '--yes', '--min-age=0'];
export const DELETE_UNTAGGED = [...DELETE, '--include-untagged'];

/** A person who runs `mooring sweep` against the cluster `prod`. A later flag overrides an earlier one. */
export class Operator {
  constructor(
    private readonly plane: ControlPlane,
    private readonly gateway: Gateway,
    private readonly env: NodeJS.ProcessEnv = { MOORING_CLUSTER_NAME: 'prod' },
  ) {}

  async run(...args: string[]) {
    const env = { MOORING_CLOUD_CONFIG: await this.gateway.writeCloudConf(), ...this.env };
    return start(this.plane, ['sweep', '--cloud-qps=1000', ...args], env).exited;
  }

  async runOnTerminal(args: string[], { input = '', TERM = 'xterm' } = {}) {
    const env = { MOORING_CLOUD_CONFIG: await this.gateway.writeCloudConf(), ...this.env, TERM };
    return onTerminal(this.plane, ['sweep', '--cloud-qps=1000', ...args], { input, env });
  }

  async report(...args: string[]) {
    const { code, stdout, stderr } = await this.run(...args, '-o', 'json');
    if (stdout === '') throw new Error(`no report: ${stderr}`);
    const report: Report = JSON.parse(stdout);
    const about = ({ id }: { id: string }) => report.findings.find((finding) => finding.id === id);
    return { code, report, about };
  }

  /** Returns the flag that names the saved plan. */
  async savePlan(plan: unknown) {
    const path = join(this.plane.directory, `${randomUUID()}.json`);
    await writeFile(path, typeof plan === 'string' ? plan : JSON.stringify(plan));
    return `--plan=${path}`;
  }
}

export const clusterIdOf = async ({ api }: ControlPlane) =>
  (await api.get('/api/v1/namespaces/kube-system')).metadata.uid;

export interface Marks {
  /** `namespace/name`. */
  service: string;
  cluster?: string;
  /** Mooring has tagged it for this cluster. */
  clusterId?: string;
  /** Gives a load balancer a listener and a pool, with these as its members. Needs Octavia. */
  members?: Server[];
}

/** An address as the cloud controller makes it. */
export async function markedAddress(user: CloudClient, marks: Marks, port_id?: string) {
  const { service, cluster = 'prod', clusterId } = marks;
  const description = `Floating IP for Kubernetes external service ${service} from cluster ${cluster}`;
  const address = await user.createFloatingIp({ description, port_id });
  if (clusterId) await user.floatingIps.addTag(address.id, `mooring-cluster-${clusterId}`);
  return address;
}

/** A load balancer with its address, as the cloud controller makes them. */
export async function markedBalancer(user: CloudClient, marks: Marks, sharers: string[] = []) {
  const { service, cluster = 'prod', clusterId, members } = marks;
  const name = `kube_service_${cluster}_${service.replace('/', '_')}`;
  const tags = (await user.hasOctavia()) ? { tags: [name, ...sharers] } : {};
  const listeners = members && listenersFor(name, members, user.placement.subnetId);
  const balancer = await user.createLoadBalancer({ name, ...tags, listeners });
  if (clusterId) await user.ports.addTag(balancer.vip_port_id, `mooring-cluster-${clusterId}`);
  return { balancer, address: await markedAddress(user, marks, balancer.vip_port_id) };
}
