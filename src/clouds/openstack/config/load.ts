import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { SetupError } from '../../../support/errors.js';
import { listed, oneLine } from '../../../support/text.js';
import type { Environment } from '../../../support/proxy.js';
import type { TlsSettings } from '../../routes.js';
import { apiRoot, isHttpUrl, type EndpointChoice } from '../catalog.js';
import { readCloudConf } from './cloud-conf.js';
import { findCloudsYaml, readCloudsYaml } from './clouds-yaml.js';
import { credentialsOf, type Credentials } from './credentials.js';
import { readEnvironment } from './environment.js';
import { invalid, missing, type Source } from './settings.js';
import { readTextFile } from '../../text-file.js';
import { tlsOf } from './tls.js';

export interface ConfigLocation {
  /** A cloud.conf or a clouds.yaml. Without it, the OS_* variables and the standard search path apply. */
  configPath?: string;
  /** The entry of a clouds.yaml. */
  cloudName?: string;
  /** Outranks the region in the file or the environment. */
  region?: string;
  env: Environment;
}

/** Holds secrets: never log it. */
export interface Config extends EndpointChoice {
  /** Ends in `/v3`. */
  keystone: string;
  credentials: Credentials;
  tls: TlsSettings;
  whyDisabled: string | undefined;
  /** Whether a load balancer may be deleted together with its children. */
  cascades: boolean;
}

const DISABLED = 'cloud.conf has [LoadBalancer] enabled=false, so the controller makes no load balancers';

/** Reads every file afresh, and touches no network. Throws a SetupError if the result is unusable. */
export function loadConfig(location: ConfigLocation): Config {
  try {
    const source = readSource(location);
    return {
      keystone: keystoneOf(source),
      credentials: credentialsOf(source),
      region: location.region || source.settings.region_name?.value,
      interface: interfaceOf(source),
      tls: tlsOf(source),
      whyDisabled: source.turnedOff?.has('enabled') ? DISABLED : undefined,
      cascades: !source.turnedOff?.has('cascade-delete'),
    };
  } catch (error) {
    throw error instanceof SetupError ? new SetupError(oneLine(error.message)) : error;
  }
}

function readSource({ configPath, cloudName, env }: ConfigLocation): Source {
  if (configPath !== undefined) {
    if (!existsSync(configPath)) throw absent(configPath);
    const text = readTextFile(configPath);
    return isYaml(configPath, text)
      ? readCloudsYaml(configPath, cloudName, env)
      : readCloudConf(text, configPath, env);
  }
  if (env.OS_AUTH_URL && !cloudName && !env.OS_CLOUD) return readEnvironment(env);

  const file = findCloudsYaml(env);
  if (file === undefined) {
    throw new SetupError(
      'no OpenStack credentials found; pass --cloud-config, set OS_AUTH_URL and the other OS_* variables, or write ~/.config/openstack/clouds.yaml',
    );
  }
  const source = readCloudsYaml(file, cloudName, env);
  source.settings.region_name = readEnvironment(env).settings.region_name ?? source.settings.region_name;
  return source;
}

function absent(path: string): SetupError {
  const folder = dirname(path);
  const keys = existsSync(join(folder, '..data'))
    ? readdirSync(folder).filter((name) => !name.startsWith('..'))
    : [];
  const fix =
    keys.length > 0
      ? `the Secret has ${listed(keys)}, so end the chart's cloudConfig in one of those`
      : "check the path, or in the chart, that existingSecret names a Secret in Mooring's namespace and cloudConfig its key";
  return new SetupError(`${path}: cannot be read: it does not exist; ${fix}`);
}

/** The content decides before the name does: a Secret's key can be called anything. */
function isYaml(path: string, text: string): boolean {
  if (/^\s*\[\s*global\s*\]/im.test(text)) return false;
  return /^[\s{]*["']?clouds["']?\s*:/m.test(text) || /\.(ya?ml|json)$/i.test(path);
}

function keystoneOf(source: Source): string {
  const url = source.settings.auth_url;
  if (url === undefined) throw missing(source, "Keystone's address is missing", 'auth_url');
  if (!isHttpUrl(url.value)) throw invalid(url, 'is not a plain URL; write it as https://HOST:PORT/v3');
  return apiRoot(url.value, 'v3');
}

function interfaceOf({ settings }: Source): string {
  if (settings.interface === undefined) return 'public';
  const name = /^(public|internal|admin)(url)?$/.exec(settings.interface.value.toLowerCase())?.[1];
  if (name === undefined) throw invalid(settings.interface, 'is unknown; write public, internal or admin');
  return name;
}
