/** `addresses` and `explain` beside a controller, with no flags: what they predict is what then happens. */
import { expect } from 'vitest';
import type { Inventory } from '../../../src/addresses/inventory.js';
import { succeeded } from '../../lab/kube/index.js';
import { ANNOTATIONS } from '../../lab/occm/index.js';
import { DEFAULT_OPTIONS } from '../../lab/openstack/simulator/options.js';
import { eventually } from '../../lab/wait.js';
import { markedAddress } from '../../support/operator.js';
import { asEditor, mooring } from '../../support/program.js';
import { testsWithMooring } from '../../support/with-mooring.js';
import { PATIENCE } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';

const test = testsWithMooring();

const text = ({ plane }: Stage, ...args: string[]) => succeeded(mooring(plane, ...args));
const json = async (stage: Stage, ...args: string[]) => JSON.parse(await text(stage, ...args, '-ojson'));

test('each address meets the fate that was predicted, and is still answered for afterwards', async (stage) => {
  const { team, user, judge } = stage;
  const own = await user.createFloatingIp({});
  const served = {
    web: await stage.serve('web', {
      annotations: { 'external-dns.alpha.kubernetes.io/hostname': 'shop.example.com' },
    }),
    pay: await stage.serve('pay', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } }),
    mail: await stage.serve('mail', { spec: { loadBalancerIP: own.floating_ip_address } }),
  };
  const { web, pay } = served;
  const ip = web.address.floating_ip_address;
  await judge.want(own, pay.address);
  await Promise.all([
    team.verdict(web.service, web.address, 'owned'),
    team.verdict(pay.service, pay.address, 'kept'),
  ]);

  const { items }: Inventory = await json(stage, 'addresses', '-n', team.namespace);
  expect(items.map(({ verdict, outcome }) => [verdict, outcome])).toEqual([
    ['borrowed', 'stays'],
    ['owned', 'released'],
    ['kept', 'stays'],
  ]);
  for (const { address, outcome, services } of items) {
    const { namespace, name, addressFates } = await json(stage, 'explain', address);
    expect([`${namespace}/${name}`]).toEqual(services);
    expect(addressFates).toMatchObject([{ address, outcome }]);
  }
  const byShortId = await text(stage, 'explain', web.balancer.id.slice(0, 8));
  expect(byShortId).toContain(`Address ${ip} is released for good.`);
  expect(byShortId).toContain('repoint the DNS for shop.example.com');
  expect(byShortId).toContain(`To keep it: kubectl annotate --overwrite -n ${team.namespace} service/web`);
  const editor = await asEditor(stage.plane, team.namespace);
  expect(await text(stage, 'explain', ip, editor)).toContain(
    `--dry-run=server -n ${team.namespace} service/web`,
  );

  for (const name of Object.keys(served)) await team.delete(name);
  for (const { service } of Object.values(served)) await stage.recordEnded(service);
  const left = (await user.floatingIps.list()).map(({ id }) => id);
  expect(left.sort()).toEqual(items.flatMap(({ id, outcome }) => (outcome === 'stays' ? id : [])).sort());

  await eventually(async () => (await json(stage, 'history', pay.address.id)).items.length > 0, PATIENCE);
  expect(await text(stage, 'explain', ip)).toMatch(
    /Now: +released\. [^]*deleted by (the cloud controller|Mooring)/,
  );
  expect(await json(stage, 'explain', `${team.namespace}/web`)).toMatchObject({
    ...{ uid: web.service.metadata.uid, service: 'gone', source: 'history', addresses: [ip] },
    history: expect.arrayContaining([expect.objectContaining({ id: web.balancer.id, outcome: 'deleted' })]),
  });
  expect((await json(stage, 'explain', pay.address.floating_ip_address)).asked).toMatchObject({
    ...{ presence: 'present', verdict: 'kept', services: [`${team.namespace}/pay`] },
  });

  // A new Service of the same name is not the one that had the old load balancer.
  await stage.serve('web');
  expect(await json(stage, 'explain', web.balancer.id)).toMatchObject({
    ...{ uid: web.service.metadata.uid, service: 'gone' },
    asked: { presence: 'gone', kind: 'load balancer' },
  });
  expect(await json(stage, 'explain', web.service.metadata.uid)).toMatchObject({
    name: 'web',
    service: 'gone',
  });
  await team.delete('web');
});

test(
  "explain shows the controller's failure and what the quota is wasted on, until the Service is served",
  async (stage) => {
    const { team, user, simulator, clusterName: cluster } = stage;
    const leak = await markedAddress(user, { service: `${team.namespace}/gone`, cluster });
    simulator.configure({ floatingIpQuota: 1 });
    stage.afterwards(() => simulator.configure(DEFAULT_OPTIONS));
    await stage.startController();
    await team.create('web');
    await team.event('web', 'SyncLoadBalancerFailed');

    const stuck = await text(stage, 'explain', `${team.namespace}/web`);
    expect(stuck).toMatch(/The cloud controller cannot create its load balancer .*\n .*Quota exceeded/);
    expect(stuck).toContain('Quota of 1 floating IPs: 0 in use, 0 kept, 1 leaked, 0 free.');

    await user.floatingIps.delete(leak.id);
    await stage.served('web');
    await team.event('web', 'EnsuredLoadBalancer');
    expect(await json(stage, 'explain', `${team.namespace}/web`)).toMatchObject({ controllerFailure: null });
    await team.delete('web');
  },
  { needsSimulator: true },
);
