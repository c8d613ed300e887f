import { existsSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { z } from 'zod';
import { SetupError } from '../../../support/errors.js';
import { listed } from '../../../support/text.js';
import type { Environment } from '../../../support/proxy.js';
import { AUTH_KEYS, CONNECTION_KEYS, invalid, type Setting, type Source } from './settings.js';
import { readYamlFile, type YamlFile } from './yaml-file.js';

const MappingSchema = z.record(z.string(), z.unknown()).nullish();

/** A key's other spellings, in order of precedence. */
const SPELLINGS: Partial<Record<string, string[]>> = {
  project_id: ['project_id', 'tenant_id'],
  project_name: ['project_name', 'tenant_name'],
  interface: ['endpoint_type', 'interface'],
};

/** One cloud's entry in one file. */
interface Layer {
  yaml: YamlFile;
  path: string[];
}

export function findCloudsYaml(env: Environment): string | undefined {
  return env.OS_CLIENT_CONFIG_FILE || find('clouds', env);
}

/** Reads one entry, with secure.yaml over it and its profile from clouds-public.yaml under it. */
export function readCloudsYaml(file: string, wanted: string | undefined, env: Environment): Source {
  const yaml = readYamlFile(file);
  const name = chooseCloud(file, yaml, wanted ?? (env.OS_CLOUD || undefined));
  const path = ['clouds', name];
  const secure = env.OS_CLIENT_SECURE_FILE || find('secure', env, dirname(file));
  const layers = [...(secure === undefined ? [] : [{ yaml: readYamlFile(secure), path }]), { yaml, path }];
  const profile = lookUp(layers, [], ['profile', 'cloud']);
  if (profile) layers.push(readProfile(profile, find('clouds-public', env, dirname(file))));

  const source: Source = { name: `${file}, cloud "${name}"`, settings: {}, spell: (key) => key };
  for (const key of AUTH_KEYS) source.settings[key] = lookUp(layers, ['auth'], SPELLINGS[key] ?? [key]);
  for (const key of [...CONNECTION_KEYS, 'verify', 'insecure'] as const) {
    source.settings[key] = lookUp(layers, [], SPELLINGS[key] ?? [key]);
  }
  return source;
}

function find(stem: string, env: Environment, ...first: string[]): string | undefined {
  const home = env.XDG_CONFIG_HOME || (env.HOME && join(env.HOME, '.config'));
  return [...first, '.', ...(home ? [join(home, 'openstack')] : []), '/etc/openstack']
    .flatMap((directory) => [join(directory, `${stem}.yaml`), join(directory, `${stem}.yml`)])
    .find((file) => existsSync(file));
}

function chooseCloud(file: string, yaml: YamlFile, wanted: string | undefined): string {
  const names = Object.keys(mappingAt(yaml, ['clouds']));
  const [only] = names;
  if (only === undefined) throw new SetupError(`${file}: no cloud is defined; add one under "clouds:"`);
  if (wanted === undefined && names.length === 1) return only;
  if (wanted !== undefined && names.includes(wanted)) return wanted;
  const problem = wanted === undefined ? 'several clouds are defined' : `there is no cloud "${wanted}"`;
  throw new SetupError(
    `${file}: ${problem}; choose one of ${listed(names)} (OS_CLOUD, or cloud in cloud.conf)`,
  );
}

function readProfile(profile: Setting, file: string | undefined): Layer {
  const yaml = file === undefined ? undefined : readYamlFile(file);
  if (yaml === undefined || !(profile.value in mappingAt(yaml, ['public-clouds']))) {
    throw invalid(
      profile,
      'names no entry of a clouds-public.yaml; add it there, or write its settings here',
    );
  }
  return { yaml, path: ['public-clouds', profile.value] };
}

function lookUp(layers: Layer[], under: string[], spellings: string[]): Setting | undefined {
  for (const { yaml, path } of layers) {
    const mapping = mappingAt(yaml, [...path, ...under]);
    for (const key of spellings) {
      const { success, data: value } = z.string().nullish().safeParse(mapping[key]);
      const origin = `${yaml.locate([...path, ...under, key])}: ${key}`;
      if (!success) throw new SetupError(`${origin} is a list or a mapping; put its value in quotes`);
      if (value) return { value, origin };
    }
  }
  return undefined;
}

function mappingAt(yaml: YamlFile, path: string[]): Record<string, unknown> {
  const key = path.at(-1);
  const parsed = MappingSchema.safeParse(
    key === undefined ? yaml.content : mappingAt(yaml, path.slice(0, -1))[key],
  );
  if (parsed.success) return parsed.data ?? {};
  throw new SetupError(`${yaml.locate(path)}: expected "key: value" lines here; check the indentation`);
}
