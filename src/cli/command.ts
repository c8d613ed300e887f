import { Command, Option } from 'commander';
import { connect, type Connection } from '../kube/connect.js';
import type { Named } from '../kube/service.js';
import { SetupError } from '../support/errors.js';
import { dnsLabel, flag, oneOf, text, type ServiceName } from '../support/flags.js';
import { programName } from './terminal.js';

export interface ClusterFlags {
  kubeconfig?: string;
  context?: string;
  namespace?: string;
}

export const kubeconfigFlags = (): Option[] => [
  flag('--kubeconfig <file>', 'the cluster (default: KUBECONFIG or ~/.kube/config)', text),
  flag('--context <name>', "the kubeconfig's context", text),
];

/** `namespace` says what -n means to the command. */
export const clusterFlags = (namespace: string): Option[] => [
  ...kubeconfigFlags(),
  flag('-n, --namespace <name>', namespace, dnsLabel),
];

/** For the commands that look for Mooring itself. */
export const installFlags = (): Option[] => [
  ...clusterFlags('where Mooring is installed (default: wherever its Deployment is)'),
  flag('--name <name>', "the name of Mooring's Deployment, Lease and webhooks", dnsLabel, 'mooring'),
];

export const outputFlag = (): Option => flag('-o, --output <format>', 'json, for programs', oneOf(['json']));

export const yesFlag = (): Option => new Option('-y, --yes', 'do not ask first');

/** Each example is what follows the command's name. */
export function withExamples(command: Command, examples: string[]): Command {
  const lines = examples.map((example) => `  ${programName} ${command.name()} ${example}`.trimEnd());
  return command.addHelpText('after', `\nExample${lines.length > 1 ? 's' : ''}:\n${lines.join('\n')}`);
}

export function newCommand(
  name: string,
  { description, options, examples }: { description: string; options: Option[]; examples: string[] },
): Command {
  const command = withExamples(new Command(name).description(description), examples);
  for (const option of options) command.addOption(option);
  return command;
}

export async function withCluster<Result>(
  flags: ClusterFlags,
  work: (connection: Connection) => Promise<Result>,
): Promise<Result> {
  const connection = connect(flags);
  try {
    return await work(connection);
  } finally {
    connection.api.close();
  }
}

export const namespaceOf = (flags: ClusterFlags, connection: Connection): string =>
  flags.namespace ?? connection.namespace ?? 'default';

export function resolve(
  { namespace, name }: ServiceName,
  flags: ClusterFlags,
  connection: Connection,
): Named {
  if (namespace !== undefined && namespace !== (flags.namespace ?? namespace)) {
    throw new SetupError(`${namespace}/${name} is not in the namespace that -n gives; drop one of the two`);
  }
  return { namespace: namespace ?? namespaceOf(flags, connection), name };
}
