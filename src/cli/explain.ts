import type { Command } from 'commander';
import { answerFor, blindSpotsOf, isSettledBy, type Answer } from '../addresses/answer.js';
import type { InventoryOptions, Survey } from '../addresses/inventory.js';
import { explain, UnknownService, type Explanation } from '../admin/explanation.js';
import { isCalled, trace } from '../admin/trace.js';
import { wordsFor, type Scope } from '../clouds/cloud.js';
import type { Connection } from '../kube/connect.js';
import type { Named } from '../kube/service.js';
import { systemClock as clock } from '../support/clock.js';
import { messageOf, SetupError } from '../support/errors.js';
import { SERVICE_READERS } from './clouds.js';
import { clusterFlags, namespaceOf, newCommand, outputFlag, resolve, withCluster } from './command.js';
import { subject as parseSubject, type Subject } from './explain-subject.js';
import { printAnswer, printExplanation, type Leaks } from './explain-text.js';
import { installedMode, surveyProject } from './inventory.js';
import { settingsFlags, type SettingsFlags } from './settings.js';
import { print, printJson } from './terminal.js';

interface Flags extends SettingsFlags {
  output?: 'json';
}

interface Result {
  explanation: Explanation | undefined;
  asked?: Answer;
}

export const explainCommand = (): Command =>
  newCommand('explain', {
    description: 'show whose a cloud resource is, the evidence, and what deleting its Service would do',
    options: [
      ...clusterFlags("the Service's namespace (default: the context's)"),
      outputFlag(),
      ...settingsFlags(),
    ],
    examples: ['svc/web -n shop', '203.0.113.7', '038346f1-7c1e-4c39-9a51-52b6a1c0d3e4'],
  })
    .argument(
      '<subject>',
      "NAME, svc/NAME, NAMESPACE/NAME, an IP address, a host name, or a resource's or record's ID",
      parseSubject,
    )
    .action(run);

async function run(subject: Subject, flags: Flags, command: Command): Promise<void> {
  const { explanation, asked } = await withCluster(flags, (connection) => look(subject, connection, command));
  const leaks = explanation?.controllerFailure?.isQuota ? await leaksIn(command) : undefined;
  if (flags.output === 'json') {
    printJson({ ...(explanation ?? { namespace: null, name: null }), asked, leaks });
    return;
  }
  if (asked) printAnswer(asked, clock.now());
  if (asked && explanation) print();
  if (explanation) printExplanation(explanation, leaks, clock.now());
}

async function look(
  { service, resource = '' }: Subject,
  connection: Connection,
  command: Command,
): Promise<Result> {
  const { api } = connection;
  const flags = command.opts<Flags>();
  const mode = await installedMode(api, flags);
  const explainService = (named: Named, uid?: string): Promise<Explanation> =>
    explain(api, named, { mode, uid, conventions: SERVICE_READERS });
  try {
    if (service) return { explanation: await explainService(resolve(service, flags, connection)) };
  } catch (error) {
    if (!(error instanceof UnknownService) || resource === '') throw error;
  }

  const known = await trace(api, resource, namespaceOf(flags, connection), SERVICE_READERS);
  const cloud = isSettledBy(known) ? undefined : await tryCloud(command, isCalled(resource));
  const found = answerFor(resource, known, cloud);
  if (!found) {
    const places =
      cloud && 'inventory' in cloud ? `this cluster or ${nameOf(cloud.inventory.scope)}` : 'this cluster';
    const but = blindSpotsOf(known, cloud).join('; ');
    throw new SetupError(`nothing is known of ${resource} in ${places}${but && `, but ${but}`}`);
  }
  const { answer, holder } = found;
  return { asked: answer, explanation: holder && (await explainService(holder, holder.uid)) };
}

function nameOf(scope: Scope): string {
  const { owner, place } = wordsFor(scope);
  return `${place} ${owner === place ? scope.project : (scope.api ?? '')}`;
}

/** Most people have no credentials for the cloud, and still get all that the cluster knows. */
const tryCloud = (
  command: Command,
  isSought?: InventoryOptions['isSought'],
): Promise<Survey | { problem: string }> =>
  surveyProject(command, { isSought }).catch((error: unknown) => ({ problem: messageOf(error) }));

async function leaksIn(command: Command): Promise<Leaks> {
  const survey = await tryCloud(command);
  if ('problem' in survey) return { quota: null, leaked: [], problems: [survey.problem] };
  return { quota: survey.inventory.quota, leaked: survey.leaks, problems: survey.inventory.problems };
}
