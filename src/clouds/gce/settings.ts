import { SetupError } from '../../support/errors.js';
import { oneLine } from '../../support/text.js';
import { parseGcfg } from '../gcfg.js';
import { readTextFile } from '../text-file.js';
import type { Environment } from '../../support/proxy.js';

const GOOGLE_ENDPOINT = 'https://compute.googleapis.com/compute/v1';

/** What the operator gives. Each value is that of the flag with its name, and outranks the controller's file. */
export interface GceFlags {
  /** The controller's gce.conf. */
  gceConfig?: string;
  gceProject?: string;
  gceNetworkProject?: string;
  gceRegion?: string;
  gceEndpoint?: string;
  gceKeyFile?: string;
  gceTokenFile?: string;
  gceWorkloadIdentity?: boolean;
}

export interface GceSettings {
  project: string;
  /** Holds the firewall rules: on a Shared VPC, the host project. */
  networkProject: string;
  region: string;
  /** Ends in the API's version, with no slash. */
  endpoint: string;
}

export type Credential = { type: 'keyFile' | 'tokenFile'; path: string } | { type: 'workloadIdentity' };

/** An ID, which an old project may prefix with a domain, or a number. */
const PROJECT = /^(?:(?:[a-z][-a-z0-9.]*:)?[a-z][-a-z0-9]*|\d+)$/;
const REGION = /^[a-z]+(?:-[a-z]+)+\d+$/;

/** Never asks the metadata server, as the controller does for what its file leaves out. */
export function readSettings(flags: GceFlags): GceSettings {
  const file = readGceConf(flags.gceConfig);
  const project = checked(flags.gceProject ?? file('project-id'), PROJECT, 'project', 'project-id');
  const networkProject = flags.gceNetworkProject ?? file('network-project-id') ?? project;
  const region = flags.gceRegion ?? file('local-zone')?.replace(/-[a-z]$/, '');
  const endpoint = flags.gceEndpoint ?? file('api-endpoint') ?? GOOGLE_ENDPOINT;
  return {
    project,
    networkProject: checked(networkProject, PROJECT, 'network-project', 'network-project-id'),
    region: checked(region, REGION, 'region', 'local-zone'),
    endpoint: secureUrl(endpoint, 'the Compute API endpoint').href.replace(/(?:\/projects)?\/*$/, ''),
  };
}

export function chooseCredential(flags: GceFlags, env: Environment): Credential {
  const { gceKeyFile, gceTokenFile, gceWorkloadIdentity } = flags;
  const choices = '--gce-key-file, --gce-token-file and --gce-workload-identity';
  if ([gceKeyFile, gceTokenFile, gceWorkloadIdentity].filter(Boolean).length > 1) {
    throw new SetupError(`there are two credentials for Google Cloud; give only one of ${choices}`);
  }
  if (gceWorkloadIdentity) return { type: 'workloadIdentity' };
  if (gceTokenFile) return { type: 'tokenFile', path: gceTokenFile };
  const keyFile = gceKeyFile ?? env.GOOGLE_APPLICATION_CREDENTIALS;
  if (keyFile) return { type: 'keyFile', path: keyFile };
  // A metadata server is never tried unasked.
  throw new SetupError(`there is no credential for Google Cloud; give one of ${choices}`);
}

/** A credential goes to this URL. The text is not shown, since it may hold one too. */
export function secureUrl(text: string, what: string): URL {
  const url = URL.canParse(text) ? new URL(text) : undefined;
  const isLoopback = /^(?:localhost|127(?:\.\d+){3}|\[::1\])$/.test(url?.hostname ?? '');
  const isSecure = url?.protocol === 'https:' || (url?.protocol === 'http:' && isLoopback);
  if (isSecure && url.href === url.origin + url.pathname) return url;
  throw new SetupError(`${what} is not usable; write it as https://HOST/PATH, with no user or query`);
}

/** Gives the value of a key in [global]. As in gcfg, the last one counts. */
function readGceConf(path: string | undefined): (key: string) => string | undefined {
  const variables = path === undefined ? [] : parseGcfg(readTextFile(path), path);
  return (wanted) =>
    variables.findLast(({ section, key }) => section === 'global' && key === wanted)?.value || undefined;
}

function checked(value: string | undefined, pattern: RegExp, name: string, key: string): string {
  if (value !== undefined && pattern.test(value)) return value;
  const fault = value === undefined ? 'is not set' : `"${oneLine(value, 80)}" is not valid`;
  throw new SetupError(
    `the Google Cloud ${name.replace('-', ' ')} ${fault}; give --gce-${name}, or ${key} in the file of --gce-config`,
  );
}
