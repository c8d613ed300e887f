import { Option, type Command } from 'commander';
import { label } from '../record/record.js';
import { serviceConventions, type CloudAccess } from '../conventions/convention.js';
import { fullName } from '../kube/service.js';
import { findAddress, isKept, missingAnnotations, setKept, type Address } from '../admin/keep.js';
import { listServices } from '../admin/services.js';
import { KEEP_TAG } from '../ownership/tags.js';
import { systemClock as clock } from '../support/clock.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { clusterFlags, newCommand, outputFlag, withCluster, yesFlag } from './command.js';
import { each, ipAddress } from '../support/flags.js';
import { settingsFlags, settingsOf, type Settings, type SettingsFlags } from './settings.js';
import { confirm, narrated, print, troubleLog } from './terminal.js';

interface Flags extends SettingsFlags {
  undo?: boolean;
  output?: 'json';
  yes?: boolean;
}

export const keepCommand = (): Command =>
  newCommand('keep', {
    description: `tag an address ${KEEP_TAG}, so that neither the guard nor the sweep ever deletes it`,
    options: [
      new Option('--undo', 'take the tag off again'),
      yesFlag(),
      ...settingsFlags(),
      ...clusterFlags('where to look for a Service that uses it (default: everywhere)'),
      outputFlag(),
    ],
    examples: ['203.0.113.7 --cloud-config cloud.conf', '203.0.113.7 --cloud-config cloud.conf --undo'],
  })
    .argument('<address...>', 'a public IP address of the project', each(ipAddress))
    .action((addresses: string[], flags: Flags, command: Command) =>
      narrated(flags, async () => run(addresses, await settingsOf(command, { needsOnlyCredentials: true }))),
    );

async function run(addresses: string[], settings: Settings<Flags>): Promise<object> {
  const { flags } = settings;
  const access = await settings.openCloud({ clock, log: troubleLog, writeGate: () => undefined });
  try {
    const found = await Promise.all(unique(addresses).map((address) => findAddress(access, address)));
    await (flags.undo ? undo(found, flags) : keep(found, access, flags));
    return {
      items: found.map(({ resource: { kind, id, address } }) => ({ kind, id, address, kept: !flags.undo })),
    };
  } finally {
    await access.cloud.close();
  }
}

async function keep(addresses: readonly Address[], access: CloudAccess, flags: Flags): Promise<void> {
  for (const address of addresses) {
    const wasKept = isKept(address.resource);
    if (!wasKept) await setKept(address, true);
    print(`${label(address.resource)} ${wasKept ? 'already has' : 'now has'} the tag ${KEEP_TAG}.`);
  }
  // The cluster only makes the advice exact, so this works without one.
  const services = await withCluster(flags, ({ api }) => listServices(api, flags.namespace)).catch(() => []);
  for (const { resource } of addresses) {
    for (const { user, annotation } of missingAnnotations(resource, services, serviceConventions(access))) {
      const service = user ? `Service ${fullName(user)}` : 'a Service that uses it';
      print(
        `The cloud controller ignores that tag, and can delete ${label(resource)} along with ${service}. To stop it:`,
      );
      print(
        `  kubectl annotate --overwrite -n ${user?.namespace ?? 'NAMESPACE'} service/${user?.name ?? 'NAME'} ${annotation}=true`,
      );
    }
  }
}

async function undo(addresses: readonly Address[], flags: Flags): Promise<void> {
  const kept = addresses.filter(({ resource }) => isKept(resource));
  if (kept.length > 0) {
    const names = listed(kept.map(({ resource }) => label(resource)));
    const cluster = await withCluster(flags, (connection) => Promise.resolve(connection)).catch(
      () => undefined,
    );
    await confirm(
      `Without the tag, Mooring may delete ${names} for good once no Service uses it. Go on?`,
      flags,
      cluster,
    );
  }
  for (const address of addresses) {
    const wasKept = kept.includes(address);
    if (wasKept) await setKept(address, false);
    print(`${label(address.resource)} ${wasKept ? 'no longer has' : 'does not have'} the tag ${KEEP_TAG}.`);
  }
}
