import type { Environment } from '../../../support/proxy.js';
import { findCloudsYaml, readCloudsYaml } from './clouds-yaml.js';
import { parseGcfg } from '../../gcfg.js';
import {
  AUTH_KEYS,
  invalid,
  isFalse,
  isTrue,
  pick,
  type Key,
  type Setting,
  type Settings,
  type Source,
} from './settings.js';

/** The rest differ only in having "-" for "_". */
const RENAMED: Partial<Record<Key, string>> = {
  project_id: 'tenant-id',
  project_name: 'tenant-name',
  project_domain_id: 'tenant-domain-id',
  project_domain_name: 'tenant-domain-name',
  region_name: 'region',
  interface: 'os-endpoint-type',
  cacert: 'ca-file',
  ca_contents: 'cafilecontents',
  cert: 'cert-file',
  key: 'key-file',
};
const spell = (key: Key): string => RENAMED[key] ?? key.replaceAll('_', '-');

const CONNECTION: Key[] = ['region_name', 'interface', 'cacert', 'ca_contents', 'cert', 'key'];
const LOGIN = AUTH_KEYS.filter((key) => key !== 'trust_id');
const OWN_KEYS = [...AUTH_KEYS.filter((key) => key !== 'default_domain'), ...CONNECTION];
const STRING_KEYS = [
  ...OWN_KEYS.map(spell),
  ...['trustee-id', 'trustee-password', 'tls-insecure', 'clouds-file', 'cloud'],
];

type Global = Map<string, Setting>;

/** Takes from cloud.conf what the controller takes. Like it, this ignores OS_* credentials. */
export function readCloudConf(text: string, file: string, env: Environment): Source {
  const global = readGlobal(text, file);
  const own: Settings = {};
  for (const key of OWN_KEYS) {
    const setting = global.get(spell(key));
    if (setting) own[key] = setting;
  }

  const settings = withCloudsYaml(own, global, env);
  if (settings.trust_id) {
    settings.user_id = global.get('trustee-id') ?? settings.user_id;
    settings.password = global.get('trustee-password') ?? settings.password;
  }
  // To the controller this is a string, not a boolean: `True` and `yes` leave verification on.
  if (global.get('tls-insecure')?.value === 'true') settings.insecure = global.get('tls-insecure');
  return { name: `${file} [Global]`, settings, spell, turnedOff: readTurnedOff(text, file) };
}

function readTurnedOff(text: string, file: string): Set<string> {
  const keys = new Set<string>();
  for (const { section, subsection, key, value = 'true' } of parseGcfg(text, file)) {
    if (section !== 'loadbalancer' || subsection !== undefined) continue;
    if (isFalse(value)) keys.add(key);
    else keys.delete(key);
  }
  return keys;
}

function readGlobal(text: string, file: string): Global {
  const global: Global = new Map();
  for (const { section, subsection, key, value, line } of parseGcfg(text, file)) {
    if (section !== 'global' || subsection !== undefined) continue;
    const setting = { value: value ?? 'true', origin: `${file}:${line}: ${key}` };
    if (value === undefined && STRING_KEYS.includes(key)) {
      throw invalid(setting, `has no value; write ${key} = VALUE`);
    }
    if (value === '') global.delete(key);
    else global.set(key, setting);
  }
  return global;
}

function withCloudsYaml(own: Settings, global: Global, env: Environment): Settings {
  const flag = global.get('use-clouds');
  const useClouds = flag !== undefined && isTrue(flag);
  const cloud = global.get('cloud');
  const reason = useClouds ? flag : cloud;
  if (reason === undefined) return own;

  const file = (useClouds ? global.get('clouds-file')?.value : undefined) ?? findCloudsYaml(env);
  if (file === undefined) {
    throw invalid(reason, 'needs a clouds.yaml and none was found; set use-clouds = true and clouds-file');
  }
  const entry = readCloudsYaml(file, cloud?.value, env).settings;
  const connection = {
    ...pick(entry, useClouds ? CONNECTION : []),
    ...pick(own, [...CONNECTION, 'trust_id']),
  };

  // The controller's manual says that cloud.conf wins. But once `cloud` names an entry, its client library
  // logs in with that entry alone, and Mooring must end up in the same project.
  const isEntryAlone = cloud !== undefined && LOGIN.some((key) => entry[key]);
  const login = isEntryAlone ? pick(entry, [...LOGIN, 'auth_type']) : pick({ ...entry, ...own }, LOGIN);
  return { ...connection, ...login };
}
