import { InvalidArgumentError, Option } from 'commander';
import { clusterFlags, outputFlag, yesFlag } from './command.js';
import { duration, flag, integer, text } from '../support/flags.js';
import { settingsFlags, type SettingsFlags } from './settings.js';

export interface SweepFlags extends SettingsFlags {
  delete?: boolean;
  includeUntagged?: boolean;
  minAge: number;
  maxDeletes: number;
  deleteTimeout: number;
  plan?: string;
  listClusters?: boolean;
  clusterId?: string;
  clusterGone?: boolean;
  adopt?: string;
  all?: boolean;
  yes?: boolean;
  output?: 'json';
}

/** `serve` takes the same flags with a prefix. */
export const deletionFlags = (prefix = ''): Option[] => [
  new Option(`--${prefix}delete`, "delete the orphans that carry this cluster's tag"),
  new Option(`--${prefix}include-untagged`, "also those known only by a controller's marks"),
  flag(`--${prefix}min-age <duration>`, 'spare what has changed within this time', duration(), '1h'),
  flag(`--${prefix}max-deletes <n>`, 'the most orphans deleted in one sweep', integer(0, 1_000_000), '50'),
  flag(`--${prefix}delete-timeout <duration>`, 'how long one orphan may take to go', duration(100), '5m'),
];

/** The whole tag is forgiven, since that is what the cloud's own tools show. */
function clusterId(value: string): string {
  const id = text(value)
    .toLowerCase()
    .replace(/^mooring-cluster-/, '');
  if (/^[\w-]+$/.test(id)) return id;
  throw new InvalidArgumentError('Give a cluster ID, as sweep --list-clusters shows it.');
}

export const sweepFlags = (): Option[] => [
  ...clusterFlags('has no effect: every namespace is read').map((option) =>
    option.hideHelp(option.short === '-n'),
  ),
  ...settingsFlags(),
  ...deletionFlags(),
  flag('--plan <file>', 'a reviewed -o json report; only its orphans are deleted', text),
  new Option('--list-clusters', 'list the clusters that have left tags or marks in the cloud'),
  flag('--cluster-id <id>', 'sweep for this cluster; needs --cluster-gone', clusterId),
  new Option('--cluster-gone', 'the cluster of that ID, or else of --cluster-name, no longer exists'),
  flag(
    '--adopt <id>',
    "after a restore, take over what this cluster's Services use of the old cluster",
    clusterId,
  ),
  new Option('--all', 'also show what is in use'),
  yesFlag(),
  outputFlag(),
];
