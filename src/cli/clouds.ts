/** The clouds that Mooring knows, each with the conventions of its controllers. One process serves one cloud. */
import { InvalidArgumentError, type Option } from 'commander';
import { amazon } from '../clouds/aws/index.js';
import type { AwsFlags } from '../clouds/aws/settings.js';
import { googleCloud } from '../clouds/gce/index.js';
import { readSettings, type GceFlags } from '../clouds/gce/settings.js';
import { measured } from '../clouds/measured.js';
import { openStack, type OpenStackFlags } from '../clouds/openstack/index.js';
import type { CloudProvider, ConnectOptions, LiveClusterName } from '../clouds/provider.js';
import { aws } from '../conventions/aws/index.js';
import { capo, CAPO_RIGHTS } from '../conventions/capo.js';
import { chK8sLbaas } from '../conventions/ch-k8s-lbaas.js';
import type { CloudAccess, Convention } from '../conventions/convention.js';
import { gce } from '../conventions/gce/index.js';
import { occm } from '../conventions/occm/index.js';
import type { Right } from '../kube/rights.js';
import { SetupError } from '../support/errors.js';
import { duration, flag, integer, listOf, oneOf, text } from '../support/flags.js';
import type { Metrics } from '../telemetry/metrics.js';

interface Registration {
  provider: CloudProvider<CloudFlags>;
  /** The first that handles a Service takes it. */
  conventions: Record<string, (flags: CloudFlags) => Convention>;
}

const CLOUDS: readonly [Registration, ...Registration[]] = [
  // A Service can opt out of ch-k8s-lbaas, but not out of occm.
  { provider: openStack, conventions: { 'ch-k8s-lbaas': chK8sLbaas, occm: () => occm, capo: () => capo } },
  { provider: googleCloud, conventions: { gce: (flags) => gce(readSettings(flags)) } },
  { provider: amazon, conventions: { aws: () => aws } },
];

/** For the commands that have only a kubeconfig: the conventions that read a Service in their own way, with no settings. */
export const SERVICE_READERS = [occm, aws];

export interface CloudFlags extends OpenStackFlags, GceFlags, AwsFlags {
  clusterName?: string;
  formerClusterNames: string[];
  conventions: string[];
  exclusiveSubnets: string[];
  poolCleanupPeriod: number;
  cloudQps?: number;
  cloudTimeout: number;
  maxReadAge: number;
}

const CONVENTIONS = CLOUDS.flatMap(({ conventions }) => Object.keys(conventions));

export const cloudFlags = (): Option[] => [
  flag('--conventions <list>', `the controllers in use: ${CONVENTIONS.join(', ')}`, conventionList, 'occm'),
  flag(
    '--cluster-name <name>',
    "occm: the cloud controller's own --cluster-name; aws: the name in its tags",
    text,
  ),
  flag('--former-cluster-names <list>', 'occm, aws: names that this cluster had before', listOf(text), ''),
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
  ...CLOUDS.flatMap(({ provider }) => provider.flags()),
  flag(
    '--cloud-qps <n>',
    `the most cloud requests in a second (default: ${CLOUDS.map(({ provider }) => `${provider.requestsPerSecond} on ${provider.title}`).join(', ')})`,
    integer(1, 100_000),
  ),
  flag('--cloud-timeout <duration>', 'how long one cloud request may take', duration(100), '30s'),
  flag('--max-read-age <duration>', 'delete nothing on a cloud read older than this', duration(100), '10s'),
];

const cloudsOf = (names: readonly string[]): Registration[] =>
  CLOUDS.filter(({ conventions }) => names.some((name) => name in conventions));

/** With two clouds, every Service would go to the first convention, and the other cloud's resources would leak. */
function conventionList(value: string): string[] {
  const names = listOf(oneOf(CONVENTIONS), 1)(value);
  const [one, other] = cloudsOf(names);
  if (!one || !other) return names;
  const odd = Object.keys(other.conventions).join(', ');
  throw new InvalidArgumentError(
    `${odd} is for ${other.provider.title} and the others are for ${one.provider.title}: name ${odd} alone.`,
  );
}

const registrationOf = ({ conventions }: CloudFlags): Registration => cloudsOf(conventions)[0] ?? CLOUDS[0];

export const providerOf = (flags: CloudFlags): CloudProvider<CloudFlags> => registrationOf(flags).provider;

export const rightsOf = (flags: CloudFlags): Right[] => [
  ...(providerOf(flags).doctor.rights ?? []),
  ...(flags.conventions.includes(capo.name) ? CAPO_RIGHTS : []),
];

function conventionsOf(flags: CloudFlags): Convention[] {
  const chosen = registrationOf(flags);
  const unused = CLOUDS.map((each) => each !== chosen && each.provider.unusedFlags?.(flags)).find(Boolean);
  if (unused) throw new SetupError(unused);
  return Object.entries(chosen.conventions)
    .filter(([name]) => flags.conventions.includes(name))
    .map(([, create]) => create(flags));
}

export function requireClusterName(flags: CloudFlags): void {
  const isNeeded = conventionsOf(flags).some(({ defaultClusterName }) => defaultClusterName !== undefined);
  if (isNeeded && flags.clusterName === undefined) {
    throw new SetupError(
      `--cluster-name is missing; give ${providerOf(flags).clusterNameIs ?? "the value of the cloud controller's own --cluster-name"}`,
    );
  }
}

type Tools = Pick<ConnectOptions, 'clock' | 'log' | 'writeGate' | 'readsOnce'> &
  Partial<Pick<ConnectOptions, 'env'>>;

const requestsPerSecond = (flags: CloudFlags): number =>
  flags.cloudQps ?? providerOf(flags).requestsPerSecond;

/** `requests` is what each Service at work must be able to send within `--max-read-age`: a few looks' worth. */
const AT_ONCE = { fewest: 2, most: 10, requests: 50 };

/** Services at work share the rate limit. With too many, every look is too old for a delete by the time it ends. */
export function defaultConcurrency(flags: CloudFlags): number {
  const affordable = Math.floor((requestsPerSecond(flags) * flags.maxReadAge) / 1000 / AT_ONCE.requests);
  return Math.min(Math.max(affordable, AT_ONCE.fewest), AT_ONCE.most);
}

export const connectOptions = (flags: CloudFlags, tools: Tools): ConnectOptions => ({
  ...tools,
  env: tools.env ?? process.env,
  requestsPerSecond: requestsPerSecond(flags),
  timeout: flags.cloudTimeout,
});

export async function openCloud(
  flags: CloudFlags,
  tools: Tools & { metrics?: Metrics; liveName?: LiveClusterName },
): Promise<CloudAccess> {
  const [conventions, provider] = [conventionsOf(flags), providerOf(flags)];
  const cloud = await provider.connect(flags, connectOptions(flags, tools));
  return {
    cloud: tools.metrics ? measured(cloud, tools.metrics) : cloud,
    conventions,
    // Where the cluster holds its own name, a --cluster-name taken for that would make the real one look superseded.
    clusterNames: () =>
      provider.readClusterName
        ? { current: tools.liveName?.current() || undefined, former: [] }
        : { current: flags.clusterName, former: flags.formerClusterNames },
  };
}
