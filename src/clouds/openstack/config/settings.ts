import { SetupError } from '../../../support/errors.js';

/** What clouds.yaml keeps under `auth`. Settings go by their clouds.yaml names, whatever their source. */
export const AUTH_KEYS = [
  'auth_url',
  'token',
  'user_id',
  'username',
  'password',
  'project_id',
  'project_name',
  'domain_id',
  'domain_name',
  'user_domain_id',
  'user_domain_name',
  'project_domain_id',
  'project_domain_name',
  'default_domain',
  'application_credential_id',
  'application_credential_name',
  'application_credential_secret',
  'trust_id',
] as const;

export const CONNECTION_KEYS = ['auth_type', 'region_name', 'interface', 'cacert', 'cert', 'key'] as const;

export type Key = (typeof AUTH_KEYS | typeof CONNECTION_KEYS)[number] | 'ca_contents' | 'verify' | 'insecure';

export interface Setting {
  /** Never empty: an empty setting is an absent one. */
  value: string;
  /** Where and how it was written: `cloud.conf:3: auth-url`. */
  origin: string;
}

export type Settings = Partial<Record<Key, Setting>>;

export interface Source {
  name: string;
  settings: Settings;
  /** A key as this source spells it, for telling the operator what to add. */
  spell: (key: Key) => string;
  /** The switches of `[LoadBalancer]` that are turned off. Only a cloud.conf has them. */
  turnedOff?: ReadonlySet<string>;
}

export const invalid = (setting: Setting, problem: string): SetupError =>
  new SetupError(`${setting.origin} ${problem}`);

export const missing = (source: Source, what: string, ...keys: Key[]): SetupError =>
  new SetupError(`${source.name}: ${what}; set ${keys.map(source.spell).join(' or ')}`);

export const isFalse = (value: string): boolean => /^(false|no|off|0)$/i.test(value);

export function isTrue(setting: Setting): boolean {
  if (/^(true|yes|on|1)$/i.test(setting.value)) return true;
  if (isFalse(setting.value)) return false;
  throw invalid(setting, 'is not a boolean; write true or false');
}

export function pick(settings: Settings, keys: readonly Key[]): Settings {
  return Object.fromEntries(keys.flatMap((key) => (settings[key] ? [[key, settings[key]]] : [])));
}
