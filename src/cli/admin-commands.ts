import type { Command } from 'commander';
import { addressesCommand } from './addresses.js';
import { certsCommand } from './certs.js';
import { withExamples } from './command.js';
import { doctorCommand } from './doctor.js';
import { explainCommand } from './explain.js';
import { historyCommand } from './history.js';
import { keepCommand } from './keep.js';
import { settleCommand } from './settle.js';
import { skipWaitCommand } from './skip-wait.js';
import { statusCommand } from './status.js';
import { uninstallCommand } from './uninstall.js';

/** The commands that a person runs, in the order in which --help lists them. */
export const adminCommands = (): Command[] => [
  statusCommand(),
  addressesCommand(),
  explainCommand(),
  historyCommand(),
  skipWaitCommand(),
  keepCommand(),
  settleCommand(),
  doctorCommand(),
  uninstallCommand(),
  withExamples(certsCommand(), ['--out certs --hosts 192.0.2.10']),
];
