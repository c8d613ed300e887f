import type { Environment } from '../../../support/proxy.js';
import { AUTH_KEYS, CONNECTION_KEYS, type Key, type Source } from './settings.js';

const OLDER_NAMES: Partial<Record<Key, string>> = {
  project_id: 'OS_TENANT_ID',
  project_name: 'OS_TENANT_NAME',
  token: 'OS_AUTH_TOKEN',
  interface: 'OS_ENDPOINT_TYPE',
};

const spell = (key: Key): string => `OS_${key.toUpperCase()}`;

/** The variables that an openrc file sets. */
export function readEnvironment(env: Environment): Source {
  const source: Source = { name: 'the environment', settings: {}, spell };
  for (const key of [...AUTH_KEYS, ...CONNECTION_KEYS, 'insecure'] as const) {
    for (const origin of [spell(key), OLDER_NAMES[key] ?? []].flat()) {
      // An openrc saved on Windows leaves a CR on every value.
      const value = env[origin]?.replace(/[\r\n]+$/, '');
      if (value) source.settings[key] ??= { value, origin };
    }
  }
  return source;
}
