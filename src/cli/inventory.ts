import type { Command } from 'commander';
import { takeInventory, type InventoryOptions, type Survey } from '../addresses/inventory.js';
import type { KubeApi } from '../kube/api.js';
import { readClusterId } from '../kube/connect.js';
import type { Mode } from '../kube/policy.js';
import { systemClock as clock } from '../support/clock.js';
import { requireClusterName } from './clouds.js';
import { withCluster } from './command.js';
import { clearProgress, showProgress } from './progress.js';
import { readInstall, settingsOf, type SettingsFlags } from './settings.js';
import { troubleLog } from './terminal.js';

/** Most people may not read the Deployment. Predictions are then worded for any mode. */
export const installedMode = (api: KubeApi, flags: SettingsFlags): Promise<Mode | undefined> =>
  readInstall(api, flags).then(
    (install) => install?.settings.mode,
    () => undefined,
  );

/** Reads the project and the cluster with the command's settings, and can write to neither. */
export async function surveyProject(
  command: Command,
  narrowing: Pick<InventoryOptions, 'namespace' | 'isSought'>,
): Promise<Survey> {
  const settings = await settingsOf(command);
  const { flags } = settings;
  const access = await settings.openCloud({ clock, log: troubleLog, writeGate: () => 'this only reports' });
  try {
    requireClusterName(flags);
    return await withCluster(flags, async ({ api }) => {
      const cluster = { api, id: await readClusterId(api) };
      const mode = settings.install?.settings.mode ?? (await installedMode(api, flags));
      return takeInventory({ ...access, ...narrowing, cluster, mode, onProgress: showProgress });
    });
  } finally {
    clearProgress();
    await access.cloud.close();
  }
}
