import { readdirSync } from 'node:fs';
import type { AwsScenario } from '../aws/scenarios/harness/stage.js';
import type { Scenario } from '../cluster/scenarios/harness/scenario.js';

const DIRECTORY = new URL('../cluster/scenarios/catalogue/', import.meta.url);
const AWS_DIRECTORY = new URL('../aws/scenarios/catalogue/', import.meta.url);

export interface Entry<Story = Scenario> {
  /** The name of its file. */
  group: string;
  scenario: Story;
}

const isScenario = (value: unknown) => typeof (value as Partial<Scenario> | undefined)?.play === 'function';

/** Every scenario that a file in the catalogue exports, so that a new file needs no registering. */
async function load<Story>(directory: URL): Promise<Entry<Story>[]> {
  const groups = new Map<Story, string>();
  for (const file of readdirSync(directory)
    .filter((name) => name.endsWith('.ts'))
    .sort()) {
    const exported = Object.values(await import(new URL(file, directory).href));
    for (const scenario of exported.flat().filter(isScenario))
      groups.set(scenario as Story, file.replace('.ts', ''));
  }
  return [...groups].map(([scenario, group]) => ({ group, scenario }));
}

export const loadCatalogue = () => load<Scenario>(DIRECTORY);

/** Each group begins with `aws/`, which as a filter chooses them all. */
export const loadAwsCatalogue = async (): Promise<Entry<AwsScenario>[]> =>
  (await load<AwsScenario>(AWS_DIRECTORY)).map(({ group, scenario }) => ({
    group: `aws/${group}`,
    scenario: { ...scenario, name: `AWS: ${scenario.name}` },
  }));
