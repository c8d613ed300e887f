import { Command } from 'commander';
import type { Deployment } from '../admin/install.js';
import { messageOf, SetupError } from '../support/errors.js';
import { readFlagsFromEnvironment } from './environment.js';
import { serveFlags, type ServeFlags } from './serve-flags.js';

/** The flags that an installed Mooring runs with, read as `serve` itself reads them. */
export function installedFlags({ spec }: Deployment): ServeFlags {
  const container = spec.template.spec.containers.find(({ args }) => args.includes('serve'));
  if (!container) throw new SetupError('no container of the Deployment runs "serve"');
  const serve = new Command()
    .helpOption(false)
    .allowUnknownOption()
    .allowExcessArguments()
    .exitOverride()
    .configureOutput({ outputError: () => undefined });
  for (const option of serveFlags()) serve.addOption(option);
  try {
    readFlagsFromEnvironment(
      serve,
      Object.fromEntries(container.env.map(({ name, value }) => [name, value])),
    );
    return serve.parse(container.args, { from: 'user' }).opts<ServeFlags>();
  } catch (error) {
    throw new SetupError(`the Deployment's flags are invalid: ${messageOf(error).replace(/^error: /, '')}`);
  }
}

/**
 * The variables that go with the install's credentials. A person's own would redirect or complete those,
 * so only their way out of this machine is kept.
 */
export function installedEnvironment({ spec }: Deployment, own: NodeJS.ProcessEnv): NodeJS.ProcessEnv {
  const isProxy = (name: string): boolean => /_proxy$/i.test(name);
  const inPod = spec.template.spec.containers.find(({ args }) => args.includes('serve'))?.env ?? [];
  return Object.fromEntries([
    ...inPod.filter(({ name }) => !isProxy(name)).map(({ name, value }) => [name, value] as const),
    ...Object.entries(own).filter(([name]) => isProxy(name)),
  ]);
}
