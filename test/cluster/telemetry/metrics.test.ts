import { readFileSync } from 'node:fs';
import { expect } from 'vitest';
import { doctor } from '../../support/doctor.js';
import { confExpiringAt } from '../../support/openstack/credential.js';
import { testsWithMooring } from '../../support/with-mooring.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import { PATIENCE } from '../scenarios/harness/cluster.js';

const test = testsWithMooring({ values: { replicaCount: 2, sweep: { interval: '500ms' } } });

const named = (file: string) => readFileSync(file, 'utf8').match(/\bmooring_\w+/g)!;

test('exports what the alerts, the dashboard and the manual name, and stays ready in an outage', async (stage) => {
  const { team, gateway, user } = stage;
  const expiresAt = Math.round(Date.now() / 1000) + 86_400;
  await stage.mooring!.setCloudConfig(
    await confExpiringAt({ ...stage.cloud, ...gateway.site }, expiresAt * 1000),
  );
  await stage.mooring!.restart();
  const { replicas } = stage.mooring!;
  const fetchAll = (path: string) =>
    Promise.all(
      replicas.map((replica) => fetch(`http://${replica.podIP}:${replica.port('metrics')}${path}`)),
    );
  const scrape = async () =>
    (await Promise.all((await fetchAll('/metrics')).map((reply) => reply.text()))).join('');
  const values = async (series: string) =>
    (await scrape())
      .split('\n')
      .filter((line) => line.startsWith(`${series} `))
      .map((line) => Number(line.split(' ').at(-1)));
  const reaches = (series: string, expected: unknown[]) =>
    expectEventually(async () => expect(await values(series)).toEqual(expected), PATIENCE);

  const { address } = await stage.serve('web');
  await reaches('mooring_resources{kind="floating IP",verdict="owned"}', [1]);
  await reaches('mooring_held_services', [0]);
  expect((await values('mooring_leader')).sort()).toEqual([0, 1]);

  await reaches('mooring_credential_expiry_timestamp_seconds', [expiresAt]);

  await user.floatingIps.addTag(address.id, 'mooring-cluster-old');
  await reaches('mooring_restored_services{former_cluster_id="old"}', [1]);
  const whileRestored = await scrape();
  await user.floatingIps.removeTag(address.id, 'mooring-cluster-old');
  await reaches('mooring_resources{kind="floating IP",verdict="owned"}', [1]);

  const lookalike = await user.createFloatingIp({ description: address.description });
  await reaches('mooring_unproven_resources{reason="AmbiguousClusterName"}', [1]);
  const whileUnproven = await scrape();
  expect((await doctor(stage.plane)).proofs).toMatch(
    `/web behind: AmbiguousClusterName (floating IP ${lookalike.floating_ip_address} `,
  );
  await user.floatingIps.delete(lookalike.id);
  await reaches('mooring_unproven_resources{reason="AmbiguousClusterName"}', []);

  const description = `Floating IP for Kubernetes external service ${team.namespace}/gone from cluster prod`;
  for (let minutes = 0; minutes < 8; minutes++) {
    const leaked = await user.createFloatingIp({ description });
    stage.simulator.backdate(leaked.id, minutes * 60_000);
    await stage.judge.want(leaked);
  }
  await reaches('mooring_orphans{kind="floating IP"}', [8]);
  await reaches('mooring_quota_used{kind="floating IP"}', [9]);

  const outage = gateway.inject({}, { kind: 'status', status: 503 });
  await stage.deleteUnattended('web');
  await reaches('mooring_held_services', [1]);
  await eventually(async () => (await values('mooring_cloud_last_read_age_seconds'))[0] > 2);
  await eventually(
    async () => (await values('mooring_cloud_calls_total{operation="search",result="error"}'))[0] > 0,
  );
  expect((await fetchAll('/readyz')).map(({ status }) => status)).toEqual([200, 200]);
  const whileHeld = await scrape();
  outage.remove();
  await team.gone('web');
  await reaches('mooring_deletions_total{kind="floating IP"}', [1]);

  const exported = whileRestored + whileUnproven + whileHeld + (await scrape());
  const wanted = [
    'charts/mooring/files/alerts.yaml',
    'charts/mooring/files/dashboard.json',
    'docs/monitoring.md',
  ].flatMap(named);
  expect(wanted.filter((name) => !new RegExp(`^${name}(_count)?[{ ]`, 'm').test(exported))).toEqual([]);
  expect(exported).not.toContain(team.namespace);

  const audits = replicas.flatMap(({ entries }) => entries).filter(({ audit }) => audit === 'delete');
  expect(audits.map(({ kind }) => kind)).toEqual(['floating IP', 'load balancer', 'security group']);
  expect(audits[0]).toMatchObject({
    id: address.id,
    reason: 'ControllerMarks',
    evidence: {
      wasOurs: true,
      usedBy: [],
      tags: expect.arrayContaining([expect.stringMatching(/^mooring-svc-/)]),
    },
  });
});
