import { isIP } from 'node:net';
import { Option, type Command } from 'commander';
import { setAnnotated } from '../admin/keep-services.js';
import { findKeepTargets, type KeepRequest, type KeepTargets } from '../admin/keep-targets.js';
import { isKept, setKept } from '../admin/keep.js';
import { keepWishOf, serviceConventions, type CloudAccess } from '../conventions/convention.js';
import { connect, type Connection } from '../kube/connect.js';
import { fullName } from '../kube/service.js';
import { KEEP_TAG } from '../ownership/tags.js';
import { annotateCommand, TAKEOVER_CAUTION } from '../record/fates.js';
import { label } from '../record/record.js';
import { systemClock as clock } from '../support/clock.js';
import { messageOf, SetupError } from '../support/errors.js';
import { each, ipAddress, serviceName, type ServiceName } from '../support/flags.js';
import { isHostname } from '../support/hostname.js';
import { listed } from '../support/text.js';
import { requireClusterName } from './clouds.js';
import { clusterFlags, newCommand, outputFlag, resolve, yesFlag } from './command.js';
import { adviseOnKeeping } from './keep-advice.js';
import { settingsFlags, settingsOf, type Settings, type SettingsFlags } from './settings.js';
import { confirm, narrated, print, troubleLog } from './terminal.js';

interface Flags extends SettingsFlags {
  undo?: boolean;
  allNamespaces?: boolean;
  output?: 'json';
  yes?: boolean;
}

type Target = string | ServiceName;

/** No Service's name has a dot or a colon. */
function target(value: string): Target {
  const hostname = value.trim().toLowerCase().replace(/\.$/, '');
  if (isHostname(hostname)) return hostname;
  return /[.:]/.test(value) ? ipAddress(value) : serviceName(value);
}

/** A Service's address is in its own cluster's project, whichever login the shell happens to have. */
const areAddresses = (targets: readonly Target[] = []): boolean =>
  targets.length > 0 && targets.every((one) => typeof one === 'string' && isIP(one) !== 0);

export const keepCommand = (): Command =>
  newCommand('keep', {
    description: 'make an address outlast its Service: neither Mooring nor the cloud controller deletes it',
    options: [
      new Option('-A, --all-namespaces', 'alone: every LoadBalancer Service of the cluster').conflicts(
        'namespace',
      ),
      new Option('--undo', 'stop keeping it'),
      yesFlag(),
      ...settingsFlags(),
      ...clusterFlags(
        "the Service's namespace, or where to look for an address's users (default: everywhere)",
      ),
      outputFlag(),
    ],
    examples: ['svc/web -n shop', '203.0.113.7', '-A', 'svc/web -n shop --undo'],
  })
    .addHelpText(
      'after',
      '\nOn AWS it changes nothing. It says what would keep each load balancer, and exits with 1 unless all are kept.',
    )
    .argument(
      '[address-or-service...]',
      'an IP address, a host name, NAME, svc/NAME or NAMESPACE/NAME',
      each(target),
    )
    .action((targets: Target[] | undefined, flags: Flags, command: Command) =>
      narrated(flags, async () =>
        run(targets ?? [], await settingsOf(command, { needsOnlyCredentials: areAddresses(targets) })),
      ),
    );

async function run(targets: readonly Target[], settings: Settings<Flags>): Promise<object> {
  const { flags } = settings;
  const { request, cluster } = requestFor(targets, flags);
  const access = await settings.openCloud({ clock, log: troubleLog, writeGate: () => undefined });
  try {
    const howToKeep = serviceConventions(access).find((convention) => convention.howToKeep)?.howToKeep;
    if (howToKeep) {
      if (flags.undo)
        throw new SetupError(
          'Mooring keeps nothing on this cloud itself; take off the protection or the tag that you set',
        );
      requireClusterName(flags);
      const { api } = cluster ?? connect(flags);
      return await adviseOnKeeping(request, {
        access,
        api,
        howToKeep,
        mode: settings.install?.settings.mode,
      });
    }
    const found = await findKeepTargets(request, access, cluster?.api);
    await (flags.undo ? undo(found, flags, cluster) : keep(found, access, flags, cluster));
    const kept = !flags.undo;
    return {
      items: found.addresses.map(({ resource: { kind, id, address } }) => ({ kind, id, address, kept })),
      services: (kept ? found.users : found.named).map(({ service }) => fullName(service)),
    };
  } finally {
    cluster?.api.close();
    await access.cloud.close();
  }
}

function requestFor(
  targets: readonly Target[],
  flags: Flags,
): { request: KeepRequest; cluster?: Connection } {
  const addresses = targets.filter((one) => typeof one === 'string');
  const names = targets.filter((one) => typeof one !== 'string');
  if (targets.length === 0 && !flags.allNamespaces)
    throw new SetupError('give an address, a Service, or -A for every Service');
  if (names.length > 0 && flags.allNamespaces)
    throw new SetupError('-A means every Service; drop it, or drop the names');
  if (targets.length > 0 && names.length === 0) {
    const request = { addresses, services: [], namespace: flags.namespace };
    try {
      return { request, cluster: connect(flags) };
    } catch {
      return { request };
    }
  }
  const cluster = connect(flags);
  const services = flags.allNamespaces ? 'all' : names.map((name) => resolve(name, flags, cluster));
  return { request: { addresses, services, namespace: undefined }, cluster };
}

/** One half is done even if the other fails, since each protects the address from someone. */
async function keep(
  targets: KeepTargets,
  access: CloudAccess,
  flags: Flags,
  cluster?: Connection,
): Promise<void> {
  const { addresses, users, untaggable } = targets;
  const problems: string[] = [];
  for (const user of users) {
    const { keepAnnotation } = user.convention;
    if (!cluster || !keepAnnotation) continue;
    if (user.takenOver && keepWishOf(user.service, user.convention) !== 'Honoured') {
      const skipped = `Service ${fullName(user.service)} was not annotated. ${TAKEOVER_CAUTION}`;
      if (user.takenOver === 'safe') print(skipped);
      else
        problems.push(
          `${skipped} Deleting the Service can still release its address. If no other cluster uses it, run "${annotateCommand(user.service, keepAnnotation)}"`,
        );
      continue;
    }
    await setAnnotated(cluster.api, user, true).then(
      (outcome) => print(`Service ${fullName(user.service)} ${ANNOTATED[outcome]} ${keepAnnotation}=true.`),
      (error: unknown) =>
        problems.push(
          `${messageOf(error)}. The cloud controller can still release its address, until someone runs "${annotateCommand(user.service, keepAnnotation)}"`,
        ),
    );
  }
  for (const address of addresses) {
    const wasKept = isKept(address.resource);
    try {
      if (!wasKept) await setKept(address, true);
      print(`${label(address.resource)} ${wasKept ? 'already has' : 'now has'} the tag ${KEEP_TAG}.`);
    } catch (error) {
      problems.push(`cannot tag ${label(address.resource)}: ${messageOf(error)}`);
    }
  }

  const annotation = serviceConventions(access).find(({ keepAnnotation }) => keepAnnotation)?.keepAnnotation;
  for (const { resource } of addresses) {
    const isUserKnown = users.some((user) => user.addresses.includes(resource.address ?? ''));
    if (!annotation || resource.parent === undefined || isUserKnown) continue;
    print(
      `The cloud controller ignores that tag, and can delete ${label(resource)} along with a Service that uses it. To stop it:`,
    );
    print(`  ${annotateCommand({ namespace: 'NAMESPACE', name: 'NAME' }, annotation)}`);
  }
  // Among all Services there are usually internal ones, whose private address no annotation keeps.
  if (flags.allNamespaces && annotation) for (const why of untaggable) print(`Not kept: ${why}.`);
  else problems.push(...untaggable);
  if (problems.length > 0) throw new SetupError(problems.join('. '));
}

const ANNOTATED = {
  changed: 'now has',
  unchanged: 'already has',
  'too late': 'is gone or going, and needs no',
};

/** Only a named Service loses its annotation: its author may have set it, and the address would then be lost with it. */
async function undo(
  { addresses, named, users }: KeepTargets,
  flags: Flags,
  cluster?: Connection,
): Promise<void> {
  const wishing = users.filter(({ service, convention }) => keepWishOf(service, convention) !== 'None');
  const kept = addresses.filter(({ resource }) => isKept(resource));
  const names = listed([
    ...kept.map(({ resource }) => label(resource)),
    ...wishing
      .filter((user) => named.includes(user))
      .map(({ service }) => `the address of ${fullName(service)}`),
  ]);
  if (names)
    await confirm(
      `After this, ${names} can be released for good once no Service uses it. Go on?`,
      flags,
      cluster,
    );

  // The tag goes first, or the guard would put the annotation back.
  for (const address of addresses) {
    const wasKept = kept.includes(address);
    if (wasKept) await setKept(address, false);
    print(`${label(address.resource)} ${wasKept ? 'no longer has' : 'does not have'} the tag ${KEEP_TAG}.`);
  }
  for (const user of wishing) {
    const name = fullName(user.service);
    if (cluster && named.includes(user)) {
      const outcome = await setAnnotated(cluster.api, user, false);
      print(
        `Service ${name} ${outcome === 'too late' ? 'is going, and its wish stands' : 'no longer asks to keep its address'}.`,
      );
    } else
      print(`Service ${name} still asks to keep its address. To change that: mooring keep --undo ${name}`);
  }
}
