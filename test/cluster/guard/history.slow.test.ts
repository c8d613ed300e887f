import { expect } from 'vitest';
import { expectEventually } from '../../lab/expect.js';
import { succeeded } from '../../lab/kube/index.js';
import { ANNOTATIONS } from '../../lab/occm/index.js';
import { eventually } from '../../lab/wait.js';
import { auditLines, historyOf } from '../../support/history.js';
import { clusterIdOf, markedAddress } from '../../support/operator.js';
import { testsWithMooring } from '../../support/with-mooring.js';
import { PATIENCE } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';

const test = testsWithMooring({
  values: { logLevel: 'error', sweep: { interval: '500ms', delete: true, minAge: '0s' } },
});

const tells = ({ plane, team }: Stage, name: string, expected: string[]) =>
  expectEventually(async () => {
    const entries = await historyOf(plane, `${team.namespace}/${name}`);
    expect(entries.map(({ kind, outcome, by }) => `${kind} ${outcome} by ${by}`).sort()).toEqual(expected);
  }, PATIENCE);

const audited = ({ mooring, team }: Stage) =>
  auditLines(mooring!.logs).filter(({ service, owner }) => (service ?? owner).startsWith(team.namespace));

const all = (what: string) =>
  ['floating IP', 'listener', 'load balancer', 'port', 'security group'].map((kind) => `${kind} ${what}`);

test('tells who deleted what and what was kept, after the records and the leader have gone', async (stage) => {
  const { team, user, plane } = stage;
  const tidy = await stage.serve('tidy');
  const leaky = await stage.serve('leaky');
  const kept = await stage.serve('kept', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
  await stage.judge.want(kept.address);
  for (const { service } of [tidy, kept]) await team.delete(service.metadata.name);
  for (const { service } of [tidy, kept]) await stage.recordEnded(service);
  await stage.abandon(leaky);
  const marks = { service: `${team.namespace}/orphan`, clusterId: await clusterIdOf(plane) };
  const orphan = await markedAddress(user, marks);
  await tells(stage, 'orphan', ['floating IP deleted by sweep']);

  expect(audited(stage).map(({ by, id }) => [by, id])).toEqual([
    ...[leaky.address, leaky.balancer, ...leaky.groups].map(({ id }) => ['guard', id]),
    ['sweep', orphan.id],
  ]);
  await stage.mooring!.restart();
  await tells(stage, 'tidy', all('deleted by controller'));
  await tells(stage, 'leaky', all('deleted by guard'));
  await tells(stage, 'kept', ['floating IP kept by guard', ...all('deleted by controller').slice(1)]);
  expect(await historyOf(plane, kept.address.id)).toMatchObject([
    { address: kept.address.floating_ip_address, verdict: 'kept', message: expect.stringMatching(/keep/) },
  ]);
});

test('does not take the credit for what someone else deleted a moment earlier', async (stage) => {
  const web = await stage.serve('web');
  const race = stage.gateway.before(
    ({ method, path }) => method === 'DELETE' && path.endsWith(web.address.id),
    () => stage.user.floatingIps.delete(web.address.id),
  );
  await stage.abandon(web);
  await race;

  expect(audited(stage).map(({ kind }) => kind)).toEqual(['load balancer', 'security group']);
  await expectEventually(async () => {
    const entries = await historyOf(stage.plane, web.address.id);
    expect(entries).toMatchObject([{ outcome: 'deleted', by: expect.not.stringMatching('guard') }]);
  });
});

test(
  'a history that cannot be written holds up nothing, is not silent, and is made good by the next leader',
  async (stage) => {
    const { plane, team } = stage;
    const [replica] = stage.mooring!.replicas;
    const web = await stage.serve('web');
    const { rules } = await plane.api.get('/apis/rbac.authorization.k8s.io/v1/clusterroles/mooring');
    const grant = (granted: object[]) =>
      succeeded(plane.kubectl('patch', 'clusterrole/mooring', '-p', JSON.stringify({ rules: granted })));
    await grant(
      rules.filter(({ resources }: { resources: string[] }) => !resources.includes('historypages')),
    );

    await stage.killController();
    await stage.deleteUnattended('web');
    await team.gone('web');
    await eventually(() => replica.entries.some(({ msg }) => msg === 'cannot write the history'));
    const metrics = await fetch(`http://${replica.podIP}:${replica.port('metrics')}/metrics`);
    expect(await metrics.text()).toMatch(/^mooring_history_write_failures_total [1-9]/m);

    await replica.kill();
    await grant(rules);
    await replica.start();
    await tells(stage, 'web', all('deleted by unknown'));
    await succeeded(plane.kubectl('delete', 'lbrecord', web.service.metadata.uid));
  },
  { values: { settle: '1h' } },
);
