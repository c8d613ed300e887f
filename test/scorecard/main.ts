import { accessSync, constants } from 'node:fs';
import { Command, Option } from 'commander';
import { AwsStoryLab } from '../aws/scenarios/harness/lab.js';
import { setup as startMoto } from '../lab/aws/global-setup.js';
import { CCM, LBC } from '../lab/aws/index.js';
import { usesRealCloud } from '../lab/openstack/index.js';
import startRealLab from '../lab/openstack/real/global-setup.js';
import { Lab } from '../cluster/scenarios/harness/lab.js';
import { canRunHere } from '../cluster/scenarios/harness/scenario.js';
import { loadAwsCatalogue, loadCatalogue, type Entry } from './catalogue.js';
import { playAll } from './play.js';
import { asJson, asMarkdown, asText, passes } from './report.js';

const USAGE_ERROR = 2;

const command = new Command('npm run scorecard --')
  .description('Plays each scenario with the controller alone and with Mooring, and judges from the cloud.')
  .argument(
    '[filter...]',
    "play only scenarios whose name, or whose file's name, contains one of these; aws/ is all of AWS's",
  )
  .addOption(new Option('--json', 'print JSON').conflicts('markdown'))
  .option('--markdown', 'print a Markdown table')
  .exitOverride(({ exitCode }) => process.exit(exitCode && USAGE_ERROR))
  .parse();
const { json, markdown } = command.opts<{ json?: boolean; markdown?: boolean }>();
const filters = command.args.map((filter) => filter.toLowerCase());

const controllerOf = (variable: string, real: string) => {
  const binary = process.env[variable];
  try {
    if (binary) accessSync(binary, constants.X_OK);
  } catch {
    command.error(`error: ${variable} names no program: ${binary}; unset it to use the stand-in`);
  }
  return binary ? real : undefined;
};
const controller = controllerOf('OCCM_BIN', 'openstack-cloud-controller-manager') ?? 'the stand-in';
const awsControllers = Object.entries({ AWS_CCM_BIN: CCM, AWS_LBC_BIN: LBC }).map(
  ([variable, real]) => controllerOf(variable, real) ?? `a stand-in for ${real}`,
);

const isChosen = ({ group, scenario }: Entry<{ name: string }>) =>
  filters.length === 0 ||
  filters.some((filter) => `${group}: ${scenario.name}`.toLowerCase().includes(filter));
const entries = (await loadCatalogue()).filter((entry) => canRunHere(entry.scenario) && isChosen(entry));
const onAws = usesRealCloud ? [] : (await loadAwsCatalogue()).filter(isChosen);
if (entries.length + onAws.length === 0) {
  command.error('error: no scenario that runs on this cloud matches; see test/*/scenarios/catalogue/');
}

// Without a handler, a signal would skip the exit hook that stops the real lab.
for (const signal of ['SIGINT', 'SIGTERM']) process.once(signal, () => process.exit(130));
if (usesRealCloud) await startRealLab();
const stopMoto =
  onAws.length > 0
    ? await startMoto().catch((error: Error) => command.error(`error: ${error.message}`))
    : undefined;

const rows = [
  ...(await playAll(entries, () => Lab.start(), console.error)),
  ...(await playAll(onAws, () => AwsStoryLab.start(), console.error)),
];
await stopMoto?.();

const describe = (elsewhere: string, aws: string) =>
  [entries.length > 0 && elsewhere, onAws.length > 0 && `for AWS, ${aws}`].filter(Boolean).join('; ');
const format = json ? asJson : markdown ? asMarkdown : asText;
const text = format({
  cloud: describe(
    usesRealCloud ? 'real Keystone, Neutron and Octavia' : 'the simulator',
    "moto behind the lab's layer",
  ),
  controller: describe(controller, awsControllers.join(' and ')),
  rows,
});
process.stdout.write(`${text}\n`, () => process.exit(passes(rows) ? 0 : 1));
