import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import {
  ControlPlane,
  registerNode,
  Release,
  scratchDirectory,
  type Replica,
  type Values,
} from '../lab/kube/index.js';
import { NODE, startSimulatedCloud, type SimulatorOptions } from '../lab/openstack/index.js';
import { renderCloudConf } from '../lab/openstack/cloud-conf.js';

export const CLUSTER_NAME = 'bench';

export const progress = (text: string) => console.error(`${new Date().toISOString().slice(11, 19)} ${text}`);

export const percentile = (samples: number[], rank: number) =>
  samples.toSorted((a, b) => a - b)[Math.ceil((samples.length * rank) / 100) - 1];

export async function timed(work: () => Promise<unknown>) {
  const start = performance.now();
  await work();
  return performance.now() - start;
}

export async function inParallel(count: number, work: (index: number) => Promise<unknown>, width = 8) {
  let next = 0;
  const worker = async () => {
    while (next < count) await work(next++);
  };
  await Promise.all(Array.from({ length: width }, worker));
}

/** A line of /proc/<pid>/status, such as VmHWM, the peak resident size. */
export function memoryMiB({ process }: Replica, field: 'VmHWM' | 'VmRSS') {
  const status = readFileSync(`/proc/${process?.pid}/status`, 'utf8');
  return Number(new RegExp(`${field}:\\s+(\\d+)`).exec(status)?.[1]) / 1024;
}

/** Mooring's writes, as the API server itself logs them. */
const AUDIT_POLICY = {
  apiVersion: 'audit.k8s.io/v1',
  kind: 'Policy',
  omitStages: ['RequestReceived'],
  rules: [
    { level: 'None', resources: [{ group: 'coordination.k8s.io' }] },
    {
      level: 'Metadata',
      users: ['system:serviceaccount:kube-system:mooring'],
      verbs: ['create', 'update', 'patch', 'delete'],
    },
  ],
};

export type Rig = Awaited<ReturnType<typeof start>>;

async function start(values: Values, simulator: Partial<SimulatorOptions>, directory: string) {
  const [policy, auditLog] = [join(directory, 'policy.json'), join(directory, 'audit.log')];
  writeFileSync(policy, JSON.stringify(AUDIT_POLICY));
  const apiServerArgs = [
    `--audit-policy-file=${policy}`,
    `--audit-log-path=${auditLog}`,
    '--audit-log-maxsize=10000',
  ];
  const [plane, cloud] = await Promise.all([
    ControlPlane.start({ apiServerArgs }),
    startSimulatedCloud(simulator),
  ]);
  await registerNode(plane.api, NODE);
  const mooring = await Release.install(plane, {
    cloudConfig: renderCloudConf(cloud),
    values: { clusterName: CLUSTER_NAME, shutdownDelay: '0s', ...values },
  });
  return { plane, cloud, mooring, kubeWrites: () => readFileSync(auditLog, 'utf8').split('\n').length - 1 };
}

/** Runs one measurement on a control plane, a simulator and a release of its own. */
export async function onRig<Result>(
  values: Values,
  simulator: Partial<SimulatorOptions>,
  measure: (rig: Rig) => Promise<Result>,
) {
  const scratch = scratchDirectory();
  const rig = await start(values, simulator, scratch.path);
  try {
    return await measure(rig);
  } finally {
    await rig.mooring.stop();
    await Promise.all([rig.plane.stop(), rig.cloud.stop(), scratch.remove()]);
  }
}
