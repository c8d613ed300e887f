import { once } from 'node:events';
import { writeFileSync } from 'node:fs';
import { createServer } from 'node:net';
import { join } from 'node:path';
import type { KubeObject } from '../../kube/client.js';
import { LabProcess, run, scratchDirectory, succeeded } from '../../kube/process.js';
import { freePort } from '../../net.js';
import { serveOnLoopback } from '../../openstack/loopback.js';
import { eventually } from '../../wait.js';
import { REGION } from '../layer/index.js';
import type { Running, Settings } from './options.js';

const START_TIMEOUT_MS = 60_000;
/** Neither says which version of a Service it has read. This much silence means that it has no more to do. */
const QUIET_MS = 1_500;

interface Launch {
  flags: string[];
  isReady(output: string): boolean;
  release?(): void;
}

async function startBinary(
  binary: string,
  { lab, caller }: Settings,
  prepare: (directory: string) => Promise<Launch>,
): Promise<Running> {
  const directory = scratchDirectory();
  const { flags, isReady, release } = await prepare(directory.path);
  // This is its metadata server, and its proxy to any host but loopback. A request fails the story when it closes.
  const trap = await serveOnLoopback(({ url }) => {
    throw new Error(`the controller tried to leave the lab, for ${url}`);
  });
  const env = {
    ...lab.env(caller),
    AWS_EC2_METADATA_SERVICE_ENDPOINT: trap.url,
    HTTP_PROXY: trap.url,
    HTTPS_PROXY: trap.url,
    HOME: directory.path,
  };
  const child = new LabProcess(binary, flags, { env });

  async function kill(): Promise<void> {
    const crash: unknown = child.ended.reason;
    await child.kill();
    await Promise.all([release?.(), directory.remove(), trap.close()]);
    // A crash must not pass for a leak.
    if (crash) throw crash;
  }
  try {
    await eventually(() => isReady(child.output), {
      timeout: START_TIMEOUT_MS,
      signal: child.ended,
      what: 'the controller to read its caches',
    });
  } catch (error) {
    await kill();
    throw error;
  }

  const quiet = new Map<string, { state: string; since: number }>();
  function hasSynced({ metadata: { uid, resourceVersion } }: KubeObject): boolean {
    const calls = lab.callsOf({ caller });
    const state = `${resourceVersion} ${calls.length} ${calls.at(-1)?.status}`;
    if (quiet.get(uid)?.state !== state) quiet.set(uid, { state, since: Date.now() });
    return Date.now() - quiet.get(uid)!.since > QUIET_MS;
  }
  return { kill, hasSynced, logs: () => child.output };
}

/** Without a zone, a VPC, a subnet and a cluster's ID, it asks the metadata server. */
const cloudConf = ({ cluster: { vpc }, clusterName, managesNlbGroups }: Settings) => `[Global]
Zone = ${vpc.subnets[0].zone}
VPC = ${vpc.id}
SubnetID = ${vpc.subnets[0].id}
KubernetesClusterID = ${clusterName}
${managesNlbGroups ? 'NLBSecurityGroupMode = Managed' : ''}
`;

/** Runs the real cloud-provider-aws: its Service controller only, listening on nothing. */
export const startCcmBinary = (binary: string, settings: Settings): Promise<Running> =>
  startBinary(binary, settings, async (directory) => {
    const conf = join(directory, 'cloud.conf');
    writeFileSync(conf, cloudConf(settings));
    return {
      flags: [
        '--cloud-provider=aws',
        `--cloud-config=${conf}`,
        `--kubeconfig=${settings.kubeconfig}`,
        `--cluster-name=${settings.clusterNameFlag}`,
        '--controllers=service',
        '--configure-cloud-routes=false',
        '--leader-elect=false',
        '--bind-address=127.0.0.1',
        '--secure-port=0',
        '--webhook-bind-address=127.0.0.1',
        '--webhook-secure-port=0',
        '--v=2',
      ],
      isReady: (output) => output.includes('Caches are synced'),
    };
  });

/**
 * Runs the real Load Balancer Controller. Its webhook server cannot be switched off, and has no flag for its host,
 * so the binary must be built with 127.0.0.1 there. One that is not finds its port taken, and exits.
 */
export const startLbcBinary = (binary: string, settings: Settings): Promise<Running> =>
  startBinary(binary, settings, async (directory) => {
    const { lab, cluster, clusterName, kubeconfig, backendGroup, externalTags } = settings;
    const certificate = 'req -x509 -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -nodes -subj /CN=lab';
    await succeeded(
      run('openssl', `${certificate} -keyout tls.key -out tls.crt`.split(' '), { cwd: directory }),
    );
    const port = await freePort();
    const blocker = createServer().listen(port, '127.0.0.2');
    await once(blocker, 'listening');
    return {
      flags: [
        `--cluster-name=${clusterName}`,
        `--kubeconfig=${kubeconfig}`,
        `--aws-region=${REGION}`,
        `--aws-vpc-id=${cluster.vpc.id}`,
        `--aws-api-endpoints=ec2=${lab.url},elasticloadbalancing=${lab.url}`,
        `--enable-backend-security-group=${backendGroup}`,
        ...externalTags.map((key) => `--external-managed-tags=${key}`),
        '--enable-shield=false',
        '--enable-waf=false',
        '--enable-wafv2=false',
        '--enable-leader-election=false',
        '--metrics-bind-addr=0',
        '--health-probe-bind-addr=0',
        `--webhook-bind-port=${port}`,
        `--webhook-cert-dir=${directory}`,
      ],
      isReady: (output) => output.split('Starting workers').length > 3,
      release: () => void blocker.close(),
    };
  });
