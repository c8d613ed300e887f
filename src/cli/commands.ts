import type { Command } from 'commander';

/** In the order in which --help lists them. Loading code is most of a short command's time, so each loads its own. */
const COMMANDS = new Map<string, () => Promise<Command>>([
  ['serve', async () => (await import('./serve.js')).serveCommand()],
  ['sweep', async () => (await import('./sweep.js')).sweepCommand()],
  ['drain', async () => (await import('./drain.js')).drainCommand()],
  ['status', async () => (await import('./status.js')).statusCommand()],
  ['addresses', async () => (await import('./addresses.js')).addressesCommand()],
  ['explain', async () => (await import('./explain.js')).explainCommand()],
  ['history', async () => (await import('./history.js')).historyCommand()],
  ['skip-wait', async () => (await import('./skip-wait.js')).skipWaitCommand()],
  ['keep', async () => (await import('./keep.js')).keepCommand()],
  ['settle', async () => (await import('./settle.js')).settleCommand()],
  ['doctor', async () => (await import('./doctor.js')).doctorCommand()],
  ['uninstall', async () => (await import('./uninstall.js')).uninstallCommand()],
  ['certs', async () => (await import('./certs.js')).certsCommand()],
]);

/** The command of this name. Without one, all of them, for the help and for "did you mean". */
export function loadCommands(name = ''): Promise<Command[]> {
  const named = COMMANDS.get(name);
  return Promise.all((named ? [named] : [...COMMANDS.values()]).map((load) => load()));
}
