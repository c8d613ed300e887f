import { readFileSync } from 'node:fs';
import { Command } from 'commander';
import { z } from 'zod';
import { messageOf } from '../support/errors.js';
import { oneLine } from '../support/text.js';
import { readFlagsFromEnvironment } from './environment.js';
import { withCommandFirst } from './leading-flags.js';
import { loadCommands } from './commands.js';
import { programName } from './terminal.js';

const manifest = z
  .object({ version: z.string(), description: z.string() })
  .parse(JSON.parse(readFileSync(new URL('../../package.json', import.meta.url), 'utf8')));

const complain = (problem: string): void => void process.stderr.write(`mooring: ${oneLine(problem)}\n`);

const program = new Command(programName)
  .description(manifest.description)
  .version(manifest.version)
  .configureOutput({ outputError: (problem) => complain(`${problem.replace(/^error: /, '')} (see --help)`) })
  .hook('preSubcommand', (_program, command) => readFlagsFromEnvironment(command, process.env));

const args = withCommandFirst(process.argv.slice(2));
for (const command of await loadCommands(args[0])) program.addCommand(command.copyInheritedSettings(program));

try {
  await program.parseAsync(args, { from: 'user' });
} catch (error) {
  complain(messageOf(error));
  process.exit(1);
}
