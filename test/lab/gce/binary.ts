import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { NODES } from '../kube/nodes.js';
import type { KubeObject } from '../kube/client.js';
import { LabProcess, scratchDirectory } from '../kube/process.js';
import { connect } from '../occm/kubeconfig.js';
import type { Service } from '../occm/stand-in/service.js';
import { serveOnLoopback } from '../openstack/loopback.js';
import { eventually } from '../wait.js';
import { PROJECT, ZONE } from './simulator.js';
import { CONTROLLER, type GceController, type GceControllerOptions } from './stand-in.js';

const START_TIMEOUT_MS = 60_000;
/** It never says which version of a Service it has read. One that it has ignored for this long is not news to it. */
const QUIET_MS = 500;

/**
 * Without a project, a zone or a network, it asks the metadata server. So it does with any token-url but `nil`,
 * which means the key file.
 */
const cloudConf = ({ simulator, networkProject = PROJECT }: GceControllerOptions) => `[global]
api-endpoint = ${simulator.endpoint}/
container-api-endpoint = ${simulator.endpoint}/
token-url = nil
project-id = ${PROJECT}
network-project-id = ${networkProject}
local-zone = ${ZONE}
network-name = default
subnetwork-name = default
node-tags = node
`;

/** It makes no load balancer for a Node that has no instance. */
async function ensureInstances({ kubeconfig, simulator: { model } }: GceControllerOptions): Promise<void> {
  const api = connect(kubeconfig);
  const instances = `projects/${PROJECT}/zones/${ZONE}/instances`;
  for (const { metadata } of await api.list(NODES).finally(() => api.close()))
    if (!model.find(`${instances}/${metadata.name}`)) model.insert(instances, { name: metadata.name });
}

/** Runs cloud-provider-gcp's real cloud-controller-manager: its Service controller only, listening on nothing. */
export async function startBinary(binary: string, options: GceControllerOptions): Promise<GceController> {
  await ensureInstances(options);
  const directory = scratchDirectory();
  const [conf, key] = ['gce.conf', 'key.json'].map((name) => join(directory.path, name));
  writeFileSync(conf, cloudConf(options));
  writeFileSync(key, options.simulator.keyFor(CONTROLLER));

  // This is its metadata server, and its proxy to any host but loopback. A request fails the story when it closes.
  const trap = await serveOnLoopback(({ url }) => {
    throw new Error(`the controller tried to leave the lab, for ${url}`);
  });
  const env = {
    GOOGLE_APPLICATION_CREDENTIALS: key,
    GCE_METADATA_HOST: new URL(trap.url).host,
    HTTP_PROXY: trap.url,
    HTTPS_PROXY: trap.url,
    HOME: directory.path,
  };
  const flags = [
    '--cloud-provider=gce',
    `--cloud-config=${conf}`,
    `--kubeconfig=${options.kubeconfig}`,
    '--controllers=service',
    '--configure-cloud-routes=false',
    '--leader-elect=false',
    '--bind-address=127.0.0.1',
    '--secure-port=0',
    '--webhook-bind-address=127.0.0.1',
    '--webhook-secure-port=0',
    '--v=2',
    '--vmodule=controller=4',
  ];
  const child = new LabProcess(binary, flags, { env });

  let ended: Promise<void> | undefined;
  const kill = () =>
    (ended ??= child.kill().then(async () => void (await Promise.all([directory.remove(), trap.close()]))));
  try {
    await eventually(() => child.output.includes('Caches are synced'), {
      timeout: START_TIMEOUT_MS,
      signal: child.ended,
      what: 'the Service controller to read its caches',
    });
  } catch (error) {
    await kill();
    throw error;
  }

  let last = { state: '', since: 0 };
  function hasSynced(service: KubeObject): boolean {
    const { namespace, name, uid, annotations } = service.metadata;
    const { output } = child;
    const began = output.lastIndexOf(`Ensuring load balancer for service ${namespace}/${name}\n`);
    const state = JSON.stringify([uid, annotations, began]);
    const isDone = began >= 0 && output.includes(`Finished syncing service "${namespace}/${name}"`, began);
    const isServed = (service as Service).status?.loadBalancer?.ingress !== undefined;
    if (!isDone || !isServed || state !== last.state) last = { state, since: Date.now() };
    return Date.now() - last.since > QUIET_MS;
  }
  return { stop: kill, kill, hasSynced, logs: () => child.output };
}
