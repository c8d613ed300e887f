import { Option } from 'commander';
import type { Settings } from '../guard/settings.js';
import { MODES } from '../kube/policy.js';
import { LOG_LEVELS, type LogLevel } from '../telemetry/log.js';
import { dnsLabel, duration, flag, integer, ipAddress, listOf, oneOf, text } from '../support/flags.js';
import { cloudFlags, type CloudFlags } from './clouds.js';
import type { ClusterFlags } from './command.js';
import { deletionFlags } from './sweep-flags.js';

export interface ServeFlags extends ClusterFlags, CloudFlags, Omit<Settings, 'clusterId' | 'concurrency'> {
  name: string;
  concurrency?: number;
  sweepInterval: number;
  sweepDelete?: boolean;
  sweepIncludeUntagged?: boolean;
  sweepMinAge: number;
  sweepMaxDeletes: number;
  sweepDeleteTimeout: number;
  historyMaxAge: number;
  historyMaxEntries: number;
  leaseDuration: number;
  shutdownDelay: number;
  bindAddress: string;
  webhookPort: number;
  metricsPort: number;
  webhook: boolean;
  tlsDir?: string;
  logLevel: LogLevel;
}

const port = integer(0, 65535);

export const serveFlags = (): Option[] => [
  flag('--kubeconfig <file>', "the cluster (default: KUBECONFIG, ~/.kube/config, or the Pod's own)", text),
  flag('--context <name>', "the kubeconfig's context", text),
  flag(
    '--namespace <name>',
    "where Mooring's Lease, Secret and Service are (default: the context's)",
    dnsLabel,
  ),
  flag(
    '--name <name>',
    "the name of Mooring's Lease, Service and webhook configurations",
    dnsLabel,
    'mooring',
  ),
  ...cloudFlags(),
  flag('--mode <mode>', MODES.join(', '), oneOf(MODES), 'enforce'),
  flag('--controller-grace <duration>', "the controller's time to clean up by itself", duration(), '2m'),
  flag('--settle <duration>', 'how long a record stays to catch late resources', duration(), '10m'),
  flag('--resync <duration>', 'how often the cloud is listed', duration(100), '5m'),
  flag('--max-hold <duration>', 'let a Service go after this long (default: never)', duration()),
  flag(
    '--sweep-interval <duration>',
    'how often the leader looks for orphans; 0 for never',
    duration(),
    '5m',
  ),
  ...deletionFlags('sweep-'),
  flag('--history-max-age <duration>', 'how long the history keeps an entry', duration(1000), '90d'),
  flag('--history-max-entries <n>', 'the most entries that the history keeps', integer(1, 100_000), '10000'),
  flag('--namespaces <list>', 'manage only these namespaces; none means all', listOf(dnsLabel), ''),
  flag('--load-balancer-classes <list>', 'also manage Services of these classes', listOf(text), ''),
  flag(
    '--concurrency <n>',
    'Services worked on at once (default: 10, or fewer at a low --cloud-qps)',
    integer(1, 1000),
  ),
  flag('--lease-duration <duration>', "how long a silent leader's Lease lasts", duration(1000), '15s'),
  flag('--shutdown-delay <duration>', 'how long to keep serving after SIGTERM', duration(), '0s'),
  flag('--bind-address <ip>', 'the address to listen on', ipAddress, '127.0.0.1'),
  flag('--webhook-port <port>', 'HTTPS: /mutate and /validate', port, '9443'),
  flag('--metrics-port <port>', 'HTTP: /metrics, /healthz and /readyz', port, '9090'),
  new Option('--no-webhook', 'run the guard alone'),
  flag('--tls-dir <dir>', 'serve tls.crt and tls.key from here instead of making them', text),
  flag('--log-level <level>', LOG_LEVELS.join(', '), oneOf(LOG_LEVELS), 'info'),
];
