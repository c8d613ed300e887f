/** What must survive in other clusters and other projects. */
import { expect } from 'vitest';
import { ANNOTATIONS } from '../../../lab/occm/index.js';
import { isWrite } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { expectHold, expectNoWrites, expectVerdict, tagged } from '../harness/checks.js';
import { FINALIZER, PATIENCE, RECORDS, type Service } from '../harness/cluster.js';
import { lookAlikes } from '../harness/marks.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

const onOneOrBoth = (name: string, play: (stage: Stage, hasMooring: boolean) => Promise<void>): Scenario[] =>
  [false, true].map((hasMooring) => ({
    name: `${name}, with Mooring on ${hasMooring ? 'both' : 'one'}`,
    play: (stage) => play(stage, hasMooring),
  }));

/** The sibling's resources are the younger, so their age does not speak for them. */
const besideSibling =
  (clusterName: string, theirName: string) => async (stage: Stage, hasMooring: boolean) => {
    const sibling = await stage.sibling(clusterName, { hasMooring });
    await stage.serve('web');
    const { all } = await sibling.serve(theirName);
    await stage.judge.want(...all);
    await stage.deleteDuringOutage('web');
    await stage.team.gone('web');
    expectNoWrites(stage, all);
  };

async function leaveToSharer(stage: Stage, sibling: Stage) {
  const { balancer, listeners } = await stage.serve('web');
  const { all } = await sibling.serve('api', { annotations: { [ANNOTATIONS.id]: balancer.id }, port: 81 });
  // Once it bears another cluster's name, nothing shows that the first Service's listener is not in use there.
  const renamed = sibling.clusterName === stage.clusterName ? [] : listeners;
  const stopWanting = await stage.judge.want(...all, ...renamed);
  await stage.deleteDuringOutage('web');
  await stage.team.gone('web');
  return stopWanting;
}

/** As a backup tool does it: a new UID and no status, but every annotation. */
const restore = ({ team }: Stage, { metadata: { name, annotations } }: Service) =>
  team.create(name, { annotations });

const clusters: Scenario[] = [
  ...onOneOrBoth('two clusters of different names have the same Service', besideSibling('prod_2', 'web')),
  ...onOneOrBoth('two clusters of one name have different Services', besideSibling('prod', 'web-2')),
  {
    name: 'two clusters of one name have the same Service, with Mooring on both',
    async play(stage) {
      const sibling = await stage.sibling('prod', { hasMooring: true });
      const theirs = await sibling.serve('web');
      await tagged(sibling, theirs);
      await stage.judge.want(...theirs.all);
      const { service, balancer } = await stage.serve('web');
      expect(balancer.id).toBe(theirs.balancer.id);
      await expectVerdict(stage, service, balancer, 'foreign');
      await stage.deleteUnattended('web');
    },
  },
  ...onOneOrBoth('a sharer in another cluster of the same name leaves last', async (stage, hasMooring) => {
    const sibling = await stage.sibling('prod', { hasMooring });
    const stopWanting = await leaveToSharer(stage, sibling);
    await stopWanting();
    await sibling.team.delete('api');
  }),
  ...onOneOrBoth(
    'a sharer in a cluster of another name renames the load balancer, and stays',
    async (stage, hasMooring) => {
      await leaveToSharer(stage, await stage.sibling('staging', { hasMooring }));
    },
  ),
  {
    name: "Mooring is configured with a sibling's cluster name",
    values: { clusterName: 'staging' },
    // Under that name it can prove nothing of the Service's own, and leaves that to the controller.
    letsGoEarly: true,
    async play(stage) {
      const sibling = await stage.sibling('staging');
      await stage.startController({ clusterName: 'prod' });
      await stage.team.create('web');
      const { service } = await stage.provided('web');
      const theirs = await sibling.serve('web');
      await stage.judge.want(...theirs.all);
      await expectVerdict(stage, service, theirs.balancer, 'unproven');
      stage.judge.expectUnverified(service);
      await stage.deleteDuringOutage('web');
      await stage.team.gone('web');
      expectNoWrites(stage, theirs.all);
    },
  },
];

const backups: Scenario[] = [
  {
    name: 'a backup is restored into the same cluster',
    letsGoEarly: true,
    async play(stage) {
      const { service, balancer, address, listeners } = await stage.serve('web');
      const stopWanting = await stage.judge.want(balancer, address, ...listeners);
      await stage.killController();
      await stage.killMooring();
      await stage.team.removeFinalizer('web', FINALIZER);
      await stage.deleteUnattended('web');
      await restore(stage, service);
      await stage.startMooring();
      await stage.recordEnded(service);
      await stage.startController();
      await stage.served('web');
      await stopWanting();
      await stage.deleteDuringOutage('web');
    },
  },
  {
    name: 'a backup is restored into another cluster, and deleted there',
    async play(stage) {
      const original = await stage.serve('web');
      await tagged(stage, original);
      await stage.judge.want(...original.all);
      // No controller runs there: it would take the load balancer for its own, and delete it.
      const rehearsal = await stage.sibling('prod', { hasMooring: true });
      const { api } = rehearsal.plane;
      const record = await stage.team.record(original.service);
      if (record) await api.create(RECORDS, { ...record, metadata: { name: record.metadata.name } });
      const copy = await restore(rehearsal, original.service);
      await expectVerdict(rehearsal, copy, original.balancer, 'foreign');
      await rehearsal.team.delete('web');
      await rehearsal.recordEnded(copy);
      expect(rehearsal.gateway.calls.filter(isWrite)).toEqual([]);
      if (!record) return;
      expect((await rehearsal.team.record(original.service))?.spec).toEqual(record.spec);
      await api.delete(`${RECORDS}/${record.metadata.name}`);
    },
  },
];

const projects: Scenario[] = [
  {
    name: 'an admin credential sees every project',
    // The admin's own project has none of the Service's resources, so Mooring leaves them to the controller.
    letsGoEarly: true,
    async play(stage) {
      const { mooring, gateway, team } = stage;
      await mooring?.setCloudConfig(gateway.cloudConf({ account: 'admin' }));
      if (mooring) {
        const { demo } = stage.cloud.accounts;
        const listed = () =>
          gateway.calls.findLast(({ query }) => query.has('project_id'))?.query.get('project_id');
        await eventually(() => ![undefined, demo.projectId].includes(listed() ?? undefined), PATIENCE);
      }
      await stage.startController();
      await team.create('web');
      stage.judge.expectUnverified((await stage.provided('web')).service);
      await stage.judge.want(...(await lookAlikes(stage, 'web', stage.cloud.as('other'))));
      await stage.deleteDuringOutage('web');
      expect(gateway.calls.filter(isWrite)).toEqual([]);
    },
  },
  {
    name: "the credentials are swapped for another project's, and back",
    async play(stage) {
      const { mooring, gateway, team } = stage;
      await stage.serve('web');
      await stage.judge.want(...(await lookAlikes(stage, 'web', stage.cloud.as('other'))));
      await mooring?.setCloudConfig(gateway.cloudConf({ account: 'other' }));
      await stage.startController({ account: 'other' });
      if (mooring) await team.condition('web', 'CloudUnreadable');
      await team.delete('web');
      await team.event('web', 'SyncLoadBalancerFailed');
      await expectHold(stage, 'web', 'CloudUnreadable', 'the login is for project');
      await stage.killController();
      const service = (await team.get('web'))!;
      await mooring?.setCloudConfig(gateway.cloudConf());
      await stage.released(service);
      await stage.startController();
    },
  },
];

export const neighbours = [...clusters, ...backups, ...projects];
