import { accessSync, constants } from 'node:fs';
import { Command, Option } from 'commander';
import { usesRealCloud } from '../lab/openstack/index.js';
import startRealLab from '../lab/openstack/real/global-setup.js';
import { canRunHere } from '../cluster/scenarios/harness/scenario.js';
import { loadCatalogue } from './catalogue.js';
import { playAll } from './play.js';
import { asJson, asMarkdown, asText, passes } from './report.js';

const USAGE_ERROR = 2;

const command = new Command('npm run scorecard --')
  .description('Plays each scenario with the controller alone and with Mooring, and judges from the cloud.')
  .argument('[filter...]', "play only scenarios whose name, or whose file's name, contains one of these")
  .addOption(new Option('--json', 'print JSON').conflicts('markdown'))
  .option('--markdown', 'print a Markdown table')
  .exitOverride(({ exitCode }) => process.exit(exitCode && USAGE_ERROR))
  .parse();
const { json, markdown } = command.opts<{ json?: boolean; markdown?: boolean }>();
const filters = command.args.map((filter) => filter.toLowerCase());

const binary = process.env.OCCM_BIN;
try {
  if (binary) accessSync(binary, constants.X_OK);
} catch {
  command.error(`error: OCCM_BIN names no program: ${binary}; unset it to use the stand-in`);
}

const entries = (await loadCatalogue()).filter(({ group, scenario }) => {
  const title = `${group}: ${scenario.name}`.toLowerCase();
  return canRunHere(scenario) && (filters.length === 0 || filters.some((filter) => title.includes(filter)));
});
if (entries.length === 0) {
  command.error('error: no scenario that runs on this cloud matches; see test/cluster/scenarios/catalogue/');
}

// Without a handler, a signal would skip the exit hook that stops the real lab.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));
if (usesRealCloud) await startRealLab();

const rows = await playAll(entries, console.error);
const format = json ? asJson : markdown ? asMarkdown : asText;
const text = format({
  cloud: usesRealCloud ? 'real Keystone, Neutron and Octavia' : 'the simulator',
  controller: binary ? 'openstack-cloud-controller-manager' : 'the stand-in',
  rows,
});
process.stdout.write(`${text}\n`, () => process.exit(passes(rows) ? 0 : 1));
