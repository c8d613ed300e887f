import { Option, type Command } from 'commander';
import type { Connection } from '../kube/connect.js';
import { fullName, isHeld, type Service } from '../kube/service.js';
import { conventionOf, findService, listServices } from '../admin/services.js';
import { skipWait, type Skipped } from '../admin/skip-wait.js';
import { systemClock as clock } from '../support/clock.js';
import { SetupError } from '../support/errors.js';
import { listed, oneLine } from '../support/text.js';
import { SERVICE_READERS } from './clouds.js';
import {
  clusterFlags,
  namespaceOf,
  newCommand,
  outputFlag,
  resolve,
  withCluster,
  yesFlag,
  type ClusterFlags,
} from './command.js';
import { duration, each, flag, serviceName, text, type ServiceName } from '../support/flags.js';
import { confirm, narrated, print, programName, remark, troubleLog } from './terminal.js';

/** As much as the guard quotes in its Event. */
const LONGEST_REASON = 200;
const SERVICES_AT_ONCE = 50;

interface Flags extends ClusterFlags {
  reason: string;
  all?: boolean;
  allNamespaces?: boolean;
  output?: 'json';
  yes?: boolean;
  guardWait: number;
}

export const skipWaitCommand = (): Command =>
  newCommand('skip-wait', {
    description: 'let a deleted Service go now; its record goes on with the clean-up',
    options: [
      ...clusterFlags("the Services' namespace (default: the context's)"),
      flag('--reason <text>', 'why: it is put on the Service and in an Event', (value) =>
        text(oneLine(value, LONGEST_REASON)),
      ).makeOptionMandatory(),
      new Option('--all', 'every deleted Service that Mooring holds in the namespace'),
      new Option('-A, --all-namespaces', 'with --all: in every namespace').conflicts('namespace'),
      outputFlag(),
      yesFlag(),
      flag('--guard-wait <duration>', 'how long the guard gets to let go by itself', duration(), '5s'),
    ],
    examples: ['svc/web -n shop --reason "Octavia is down"', '--all -n shop --reason "Octavia is down"'],
  })
    .argument('[service...]', 'NAME, svc/NAME or NAMESPACE/NAME', each(serviceName))
    .action((names: ServiceName[], flags: Flags) => narrated(flags, () => run(names, flags)));

async function run(names: ServiceName[], flags: Flags): Promise<object> {
  if (names.length > 0 === Boolean(flags.all) || (flags.allNamespaces && !flags.all)) {
    throw new SetupError('either name a Service, or pass --all for a whole namespace');
  }
  return withCluster(flags, async (connection) => {
    const services = await (flags.all ? inNamespace(flags, connection) : byName(names, flags, connection));
    const skip = {
      api: connection.api,
      clock,
      log: troubleLog,
      reason: flags.reason,
      guardWait: flags.guardWait,
    };
    const results: Skipped[] = [];
    while (services.length > 0) {
      const batch = services.splice(0, SERVICES_AT_ONCE);
      results.push(...(await Promise.all(batch.map((service) => skipWait(service, skip)))));
    }
    report(results);
    return {
      items: results.map(({ service: { namespace, name }, ...result }) => ({ namespace, name, ...result })),
    };
  });
}

async function inNamespace(flags: Flags, connection: Connection): Promise<Service[]> {
  const namespace = flags.allNamespaces ? undefined : namespaceOf(flags, connection);
  const all = await listServices(connection.api, namespace);
  const waiting = all.filter((service) => service.terminating && isHeld(service));
  if (waiting.length === 0)
    print(`Mooring holds no deleted Service in ${namespace ? `namespace ${namespace}` : 'any namespace'}.`);
  else
    await confirm(
      `Let ${listed(waiting.map(fullName))} go before the cloud is confirmed clean?`,
      flags,
      connection,
    );
  return waiting;
}

/** Checks them all before any is changed. */
async function byName(names: ServiceName[], flags: Flags, connection: Connection): Promise<Service[]> {
  const waiting = new Map<string, Service>();
  for (const named of names.map((name) => resolve(name, flags, connection))) {
    const service = await findService(connection.api, named);
    if (!service) throw new SetupError(`there is no Service ${fullName(named)}; check the name and -n`);
    if (!service.terminating) {
      throw new SetupError(
        `${fullName(named)} is not being deleted, so there is no wait to skip; delete it first`,
      );
    }
    if (isHeld(service)) waiting.set(service.uid, service);
    else print(`Mooring does not hold ${fullName(named)}. It waits for: ${service.finalizers.join(', ')}`);
  }
  return [...waiting.values()];
}

function report(results: readonly Skipped[]): void {
  for (const result of results) {
    if (result.outcome === 'failed') {
      remark(`mooring: ${result.why}`);
      process.exitCode = 1;
    } else {
      const others = result.remaining.join(', ');
      print(`${fullName(result.service)} ${result.outcome}${others && `; it still waits for: ${others}`}`);
    }
  }
  if (results.some(({ outcome }) => outcome === 'released without the guard')) {
    print('No guard answered, so the clean-up waits until one runs.');
    if (!results.some(({ service }) => conventionOf(service, undefined, SERVICE_READERS)?.keepAnnotation))
      return;
    print('A guard that did not see a Service go cannot rule out a last wish to keep its address.');
    print(`It leaves that address as unproven, and the record ends Unverified: see "${programName} status".`);
  } else if (results.some(({ outcome }) => outcome === 'released by the guard')) {
    print(`The clean-up goes on: see "${programName} status".`);
  }
}
