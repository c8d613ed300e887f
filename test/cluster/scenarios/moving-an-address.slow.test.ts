import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect } from 'vitest';
import { parse, stringify } from 'yaml';
import { eventually } from '../../lab/wait.js';
import { desk, shellBlocks } from '../../support/manual.js';
import { addressOf, manifest, PATIENCE, Team } from './harness/cluster.js';
import type { Stage } from './harness/stage.js';
import { testScenarios } from './harness/suite.js';
import { sweepRecklessly, operatorOf } from './harness/sweep.js';

const [toService, toNamespace, toCluster, letGo] = shellBlocks('moving-an-address.md');

/** One kubeconfig that has each cluster under the context name that the page gives it. */
function kubeconfigOf(stages: Record<string, Stage>) {
  const configs = Object.entries(stages).map(([name, { plane }]) => {
    const { clusters, users } = parse(readFileSync(plane.kubeconfig, 'utf8'));
    return { name, cluster: clusters[0].cluster, user: users[0].user };
  });
  return stringify({
    apiVersion: 'v1',
    kind: 'Config',
    'current-context': configs[0].name,
    clusters: configs.map(({ name, cluster }) => ({ name, cluster })),
    users: configs.map(({ name, user }) => ({ name, user })),
    contexts: configs.map(({ name }) => ({ name, context: { cluster: name, user: name } })),
  });
}

testScenarios([
  {
    name: 'the recipes move an address to another Service, namespace and cluster',
    async play(blue) {
      const green = await blue.sibling('green', { hasMooring: true });
      const [shop, store] = [await Team.join(blue.plane, 'shop'), await Team.join(blue.plane, 'store')];
      const greenStore = await Team.join(green.plane, 'store');
      const { cwd, shell } = desk(blue.plane, { KUBECONFIG: 'kubeconfig', MOORING_YES: 'true' });
      writeFileSync(join(cwd, 'kubeconfig'), kubeconfigOf({ blue, green }));
      writeFileSync(join(cwd, 'new.yaml'), stringify(manifest('front')));
      await Promise.all([blue.startController(), green.startController()]);

      const serves = async (stage: Stage, team: Team, name: string) => {
        const ip = await eventually(async () => addressOf(await team.get(name)), PATIENCE);
        await team.condition(name, 'InUse');
        await stage.controllerAtRest();
        return (await stage.user.floatingIps.list()).find((each) => each.floating_ip_address === ip)!;
      };
      await shop.create('web');
      const address = await serves(blue, shop, 'web');
      const stopWanting = await blue.judge.want(address);

      expect((await shell(toService)).stderr).toContain(`Address ${address.floating_ip_address} stays`);
      expect((await serves(blue, shop, 'front')).id).toBe(address.id);
      await shell(toNamespace);
      expect((await serves(blue, store, 'front')).id).toBe(address.id);
      await shell(toCluster);
      expect((await serves(green, greenStore, 'front')).id).toBe(address.id);
      await sweepRecklessly(operatorOf(blue));

      await shell(letGo);
      await stopWanting();
      await green.controllerAtRest();
      await greenStore.delete('front');
      await greenStore.gone('front');
    },
  },
]);
