import { InvalidArgumentError, Option } from 'commander';
import type { Cloud, WriteGate } from '../clouds/cloud.js';
import { openGce } from '../clouds/gce/index.js';
import { readSettings, type GceFlags } from '../clouds/gce/settings.js';
import { openOpenStack } from '../clouds/openstack/index.js';
import { capo } from '../conventions/capo.js';
import { chK8sLbaas } from '../conventions/ch-k8s-lbaas.js';
import { servesServices, type Convention } from '../conventions/convention.js';
import { gce } from '../conventions/gce/index.js';
import { occm } from '../conventions/occm/index.js';
import type { ClusterNames } from '../ownership/unit.js';
import type { Provider } from '../guard/settings.js';
import type { Clock } from '../support/clock.js';
import { SetupError } from '../support/errors.js';
import type { Logger } from '../telemetry/log.js';
import { measured } from '../telemetry/measured-cloud.js';
import type { Metrics } from '../telemetry/metrics.js';
import { unlessDisabled } from './disabled.js';
import { duration, flag, integer, listOf, oneOf, text } from './flags.js';

/** The first that handles a Service takes it. A Service can opt out of ch-k8s-lbaas, but not out of occm. */
const CONVENTIONS = ['ch-k8s-lbaas', 'occm', 'capo', 'gce'] as const;
type ConventionName = (typeof CONVENTIONS)[number];

const CONVENTION_OF: Record<ConventionName, (flags: CloudFlags) => Convention> = {
  'ch-k8s-lbaas': ({ exclusiveSubnets, poolCleanupPeriod: cleanupPeriod }) =>
    chK8sLbaas({ exclusiveSubnets, cleanupPeriod }),
  occm: () => occm,
  capo: () => capo,
  gce(flags) {
    const { region, project, networkProject } = readSettings(flags);
    return gce({ region, isOnSharedVpc: networkProject !== project });
  },
};

/** A cluster is on one cloud. With both, every Service would go to the first convention, and the other's leak. */
function conventionList(value: string): ConventionName[] {
  const names = listOf(oneOf(CONVENTIONS), 1)(value);
  if (names.includes('gce') && names.length > 1) {
    throw new InvalidArgumentError(
      'gce is for Google Cloud and the others are for OpenStack: name gce alone.',
    );
  }
  return names;
}

export const isOnGce = ({ conventions }: CloudFlags): boolean => conventions.includes('gce');

export interface CloudFlags extends GceFlags {
  cloudConfig?: string;
  cloud?: string;
  cloudRegion?: string;
  clusterName?: string;
  formerClusterNames: string[];
  conventions: ConventionName[];
  exclusiveSubnets: string[];
  poolCleanupPeriod: number;
  cloudQps: number;
  cloudTimeout: number;
  maxReadAge: number;
}

export const cloudFlags = (): Option[] => [
  flag(
    '--cloud-config <file>',
    "the controller's cloud.conf, or a clouds.yaml (default: OS_* variables)",
    text,
  ),
  flag('--cloud <name>', 'the entry of clouds.yaml', text),
  flag('--cloud-region <name>', "OpenStack: the catalog's region, if the configuration names none", text),
  flag('--cluster-name <name>', "occm: the cloud controller's own --cluster-name", text),
  flag('--former-cluster-names <list>', 'occm: names that this cluster had before', listOf(text), ''),
  flag('--conventions <list>', `the controllers in use: ${CONVENTIONS.join(', ')}`, conventionList, 'occm'),
  flag(
    '--exclusive-subnets <list>',
    'ch-k8s-lbaas: IDs of the subnets on which no other cluster has ports',
    listOf((id) => text(id).toLowerCase()),
    '',
  ),
  flag(
    '--pool-cleanup-period <duration>',
    'ch-k8s-lbaas: how often the controller cleans up',
    duration(100),
    '907s',
  ),
  flag('--gce-config <file>', "gce: the controller's gce.conf", text),
  flag('--gce-project <id>', "gce: the cluster's project", text),
  flag('--gce-network-project <id>', "gce: a Shared VPC's host project", text),
  flag('--gce-region <name>', "gce: the cluster's region", text),
  flag('--gce-endpoint <url>', "gce: the Compute API, if not Google's public one", text),
  flag('--gce-key-file <file>', "gce: a service account's JSON key", text),
  flag('--gce-token-file <file>', 'gce: an access token that something else renews', text),
  new Option('--gce-workload-identity', "gce: use the metadata server's token"),
  flag('--cloud-qps <n>', 'the most cloud requests in a second', integer(1, 100_000), '50'),
  flag('--cloud-timeout <duration>', 'how long one cloud request may take', duration(100), '30s'),
  flag('--max-read-age <duration>', 'delete nothing on a cloud read older than this', duration(100), '10s'),
];

export interface CloudTools {
  clock: Clock;
  log: Logger;
  writeGate: WriteGate;
  metrics?: Metrics;
  /** The name that the controller has for the cluster now, where no flag gives it. */
  clusterName?: () => string;
  /** The credential's file will not outlast the opening. */
  readsOnce?: boolean;
}

/** The enabled conventions on their cloud. Those that serve Services are also providers for the guard. */
export interface Clouds {
  providers: Provider[];
  cloud: Cloud;
  conventions: Convention[];
  clusterNames: ClusterNames;
  close(): Promise<unknown>;
}

export function requireClusterName(flags: CloudFlags): void {
  const { conventions, clusterName } = flags;
  requireOneCloud(flags);
  if (clusterName === undefined && conventions.includes('occm')) {
    throw new SetupError(
      "--cluster-name is missing; give the value of the cloud controller's own --cluster-name",
    );
  }
}

function requireOneCloud(flags: CloudFlags): void {
  if (!isOnGce(flags) && (flags.gceProject ?? flags.gceConfig) !== undefined) {
    throw new SetupError('the --gce- flags have no effect with these conventions; add --conventions gce');
  }
}

function openCloud(flags: CloudFlags, tools: CloudTools): Promise<Cloud> {
  requireOneCloud(flags);
  const common = {
    ...tools,
    env: process.env,
    requestsPerSecond: flags.cloudQps,
    timeout: flags.cloudTimeout,
  };
  return isOnGce(flags)
    ? openGce({ ...flags, ...common })
    : openOpenStack({
        ...common,
        configPath: flags.cloudConfig,
        cloudName: flags.cloud,
        region: flags.cloudRegion,
      });
}

/** Reads the cloud's configuration, and does not call the cloud: one that is down must not stop start-up. */
export async function openClouds(flags: CloudFlags, tools: CloudTools): Promise<Clouds> {
  const conventions = CONVENTIONS.filter((name) => flags.conventions.includes(name)).map((name) =>
    CONVENTION_OF[name](flags),
  );
  const opened = await openCloud(flags, tools);
  const cloud = tools.metrics ? measured(opened, tools.metrics) : opened;
  // On Google Cloud, a --cluster-name taken for the current ID would make the real one look superseded.
  const clusterNames = (): ClusterNames =>
    isOnGce(flags)
      ? { current: tools.clusterName?.() || undefined, former: [] }
      : { current: flags.clusterName, former: flags.formerClusterNames };
  const providers = conventions
    .filter(servesServices)
    .map((convention) => ({ convention: unlessDisabled(convention, cloud), cloud, clusterNames }));
  return { cloud, conventions, clusterNames: clusterNames(), providers, close: () => cloud.close() };
}
