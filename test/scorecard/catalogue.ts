import { readdirSync } from 'node:fs';
import type { Scenario } from '../cluster/scenarios/harness/scenario.js';

const DIRECTORY = new URL('../cluster/scenarios/catalogue/', import.meta.url);

export interface Entry {
  /** The name of its file. */
  group: string;
  scenario: Scenario;
}

const isScenario = (value: unknown): value is Scenario =>
  typeof (value as Partial<Scenario> | undefined)?.play === 'function';

/** Every scenario that a file in the catalogue exports, so that a new file needs no registering. */
export async function loadCatalogue(): Promise<Entry[]> {
  const groups = new Map<Scenario, string>();
  for (const file of readdirSync(DIRECTORY)
    .filter((name) => name.endsWith('.ts'))
    .sort()) {
    const exported = Object.values(await import(new URL(file, DIRECTORY).href));
    for (const scenario of exported.flat().filter(isScenario)) groups.set(scenario, file.replace('.ts', ''));
  }
  return [...groups].map(([scenario, group]) => ({ group, scenario }));
}
