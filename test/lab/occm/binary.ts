import { LabProcess } from '../kube/process.js';
import { eventually } from '../wait.js';
import type { Controller, ControllerOptions } from './controller.js';
import { ensureNode } from './node.js';

const START_TIMEOUT_MS = 60_000;

/** Runs a real openstack-cloud-controller-manager: its Service controller only, listening on nothing. */
export async function startBinary(binary: string, options: ControllerOptions): Promise<Controller> {
  const { kubeconfig, gateway, clusterName, workers = 1, account, manageSecurityGroups = false } = options;
  await ensureNode(kubeconfig);
  const cloudConf = await gateway.writeCloudConf({
    account,
    loadBalancer: { 'manage-security-groups': String(manageSecurityGroups) },
  });
  const flags = [
    '--cloud-provider=openstack',
    `--cloud-config=${cloudConf}`,
    `--kubeconfig=${kubeconfig}`,
    `--cluster-name=${clusterName}`,
    `--concurrent-service-syncs=${workers}`,
    '--controllers=service',
    '--configure-cloud-routes=false',
    '--leader-elect=false',
    '--bind-address=127.0.0.1',
    '--secure-port=0',
    '--webhook-bind-address=127.0.0.1',
    '--webhook-secure-port=0',
    '--v=2',
  ];
  // With no environment, no proxy or OS_* variable can send it anywhere but the lab.
  const child = new LabProcess(binary, flags, { env: {} });

  try {
    await eventually(() => /Caches are synced.*service/.test(child.output), {
      timeout: START_TIMEOUT_MS,
      signal: child.ended,
      what: 'the Service controller to read its caches',
    });
  } catch (error) {
    await child.kill();
    throw error;
  }
  return { stop: async () => void (await child.stop()), kill: async () => void (await child.kill()) };
}
