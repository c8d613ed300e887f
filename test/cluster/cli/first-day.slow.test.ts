import { expect, onTestFinished, test } from 'vitest';
import { ControlPlane, Release } from '../../lab/kube/index.js';
import { startController } from '../../lab/occm/index.js';
import { startSimulatedCloud } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { desk, shellBlocks } from '../../support/manual.js';
import { addressOf, allRecords, Team } from '../scenarios/harness/cluster.js';

const [look, review, remove, audit, enforce] = shellBlocks('first-day.md');

test('the first-day guide works as it is written', { timeout: 300_000 }, async () => {
  const [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  onTestFinished(async () => void (await Promise.all([plane.stop(), cloud.stop()])));
  const gateway = await cloud.gateway();
  const controller = await startController({
    kubeconfig: plane.kubeconfig,
    gateway: await cloud.gateway(),
    clusterName: 'prod',
  });
  onTestFinished(() => controller.kill());
  const cloudConfig = gateway.cloudConf();
  const secret = { metadata: { name: 'cloud-config' }, stringData: { 'cloud.conf': cloudConfig } };
  await plane.api.create('/api/v1/namespaces/kube-system/secrets', secret);

  const shop = await Team.join(plane, 'shop');
  await shop.create('web');
  const inUse = await eventually(async () => addressOf(await shop.get('web')));
  const leak = (name: string) =>
    cloud.as().createFloatingIp({
      description: `Floating IP for Kubernetes external service shop/${name} from cluster prod`,
    });
  const [{ floating_ip_address: wanted }] = await Promise.all(['mail', 'old', 'older'].map(leak));

  // The leaks are seconds old, and nobody is there to answer.
  const atDesk = desk(plane, { MOORING_MIN_AGE: '0', MOORING_YES: 'true' });
  // The sweep exits with 2 when it finds orphans, and a person goes on.
  const shell = async (script: string) => (await atDesk.shell(script, { stopsAtError: false })).stdout;
  /** The lab runs Helm, since it has to play the kubelet afterwards. */
  const helmValues = (block: string) =>
    Object.fromEntries([...block.matchAll(/--set (\w+)=(\w+)/g)].map((set) => set.slice(1)));
  const withoutHelm = (block: string) => `set -e\n${block.replace(/^helm .*$/m, '')}`;

  const cleaning = await shell([look, review.replace('203.0.113.7', wanted), remove].join(''));
  expect(cleaning).toMatch(/0 failed[^]*1 in use, 0 kept, 3 leaked[^]*Found 3 orphans[^]*Deleted 2; 0 left/);
  const { floatingIps } = await cloud.inventory();
  expect(floatingIps.map((each) => each.floating_ip_address).sort()).toEqual([inUse, wanted].sort());

  const values = { ...helmValues(audit), replicaCount: 1, shutdownDelay: '0s' };
  const release = await Release.install(plane, { cloudConfig, values });
  onTestFinished(() => release.stop());
  await eventually(async () => (await allRecords(plane))[0].status.reason === 'InUse');
  const audited = await shell(withoutHelm(audit));
  expect(audited).toMatch(/in audit mode[^]*released for good with shop\/web[^]*shop +web .* Active/);

  await release.upgrade(helmValues(enforce));
  await shop.condition('web', 'InUse');
  const enforced = await shell(withoutHelm(enforce));
  expect(enforced).toMatch(/ok +webhook +it stamped/);
});
