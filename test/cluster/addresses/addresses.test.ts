/** `addresses`, and `explain` of an address, in a cluster that has nothing of Mooring. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import type { Inventory } from '../../../src/addresses/inventory.js';
import { PROJECT, REGION, REGIONAL } from '../../lab/gce/index.js';
import { succeeded } from '../../lab/kube/index.js';
import { isWrite, NODE } from '../../lab/openstack/index.js';
import { startSimulator } from '../../support/gce/client.js';
import { markedAddress, markedBalancer } from '../../support/operator.js';
import { asEditor, mooring, start } from '../../support/program.js';
import { cloud, clusterId, gateway, plane, showing, tagged, team, user } from '../sweep/project.js';

afterEach(() => cloud.simulator.configure({ floatingIpQuota: 50 }));

const HOSTNAME = 'external-dns.alpha.kubernetes.io/hostname';

async function run(...args: string[]) {
  const env = { MOORING_CLOUD_CONFIG: await gateway.writeCloudConf(), MOORING_CLUSTER_NAME: 'prod' };
  return start(plane, [...args, '--cloud-qps=1000'], env).exited;
}

async function served(name: string, annotations = {}) {
  const made = await markedBalancer(user, { service: `shop/${name}`, members: [NODE] });
  await showing(name, made.address.floating_ip_address, { annotations });
  return made.address.floating_ip_address;
}

test('lists every address with its user and its fate, ends with the quota, and writes nothing', async () => {
  const web = await served('web', { [HOSTNAME]: '=cmd|shop.example.com' });
  const leak = await markedBalancer(user, { service: 'bank/gone', clusterId, members: [NODE] });
  const kept = await tagged('old');
  await user.floatingIps.addTag(kept.id, 'mooring-keep');
  const own = await user.createFloatingIp({ description: '@SUM(A1),\u001b[2J"mine"' });

  const [table, csv, json] = await Promise.all([
    run('addresses'),
    run('addresses', '-o', 'csv'),
    run('addresses', '-n', 'shop', '-o', 'json'),
  ]);

  const quota = 'Quota of 50 floating IPs: 1 in use, 1 kept, 1 leaked, 1 attached to nothing, 46 free.\n';
  expect(table).toMatchObject({ code: 0, stderr: '' });
  for (const row of [
    `${web} +shop/web +\\d+s +in use +=cmd.shop.example.com +released for good with shop/web\n`,
    `${leak.address.floating_ip_address} +nobody .made for bank/gone. .* leaked .* stays until a sweep`,
    `${kept.floating_ip_address} .* kept .* stays: tagged mooring-keep\n`,
    `${own.floating_ip_address} +nobody .* borrowed .* stays: the controller did not make it\n`,
    'first remove or repoint the DNS for =cmd',
    `${quota}$`,
  ])
    expect(table.stdout).toMatch(new RegExp(row));

  expect(csv.stderr).toBe(quota);
  expect(csv.stdout.trimEnd().split('\n')).toHaveLength(5);
  expect(csv.stdout).toContain(",'=cmd|shop.example.com,released,");
  expect(csv.stdout).toContain(`,"'@SUM(A1), [2J""mine""",idle,`);

  const inventory: Inventory = JSON.parse(json.stdout);
  expect(inventory.items.map(({ address }) => address)).toEqual([web, kept.floating_ip_address]);
  expect(inventory.quota).toMatchObject({ limit: 50, used: 4, leaked: 1, free: 46 });
  expect(gateway.calls.filter(isWrite)).toEqual([]);
});

test('guesses neither a quota that is unlimited or hidden, nor what it could not read', async () => {
  await tagged();
  cloud.simulator.configure({ floatingIpQuota: -1 });
  expect(await succeeded(run('addresses'))).toMatch(/0 in use, 0 kept, 1 leaked; there is no limit.\n$/);

  for (const path of [/quotas/, /loadbalancers/]) gateway.inject({ path }, { kind: 'status', status: 403 });
  const { code, stdout, stderr } = await run('addresses');
  expect(stdout).toMatch(/ unknown .* cannot tell: not everything could be read\n/);
  expect(stdout).toMatch(
    /The quota cannot be read .*403.*\n.* 0 leaked, 1 not checked; how many are free is not known/,
  );
  expect({ code, stderr }).toEqual({
    code: 1,
    stderr: expect.stringContaining('cannot list load balancers'),
  });
});

test('explain answers for an address or an ID that no Service has, and says where it looked', async () => {
  const { balancer, address } = await markedBalancer(user, {
    service: 'shop/gone',
    clusterId,
    members: [NODE],
  });
  const web = await served('web', { [HOSTNAME]: 'shop.example.com' });

  const [byAddress, byId, unknown, live] = await Promise.all([
    run('explain', address.floating_ip_address),
    run('explain', balancer.id, '-ojson'),
    run('explain', '192.0.2.1'),
    mooring(plane, 'explain', web),
  ]);

  expect(byAddress.stdout).toMatch(
    /Used by: +nobody .made for shop\/gone.[^]*Verdict: +leaked: [^]*mooring sweep/,
  );
  expect(JSON.parse(byId.stdout)).toMatchObject({
    name: null,
    asked: { presence: 'present', kind: 'load balancer', verdict: 'orphan', addresses: [{ id: address.id }] },
  });
  expect(unknown).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(
      /nothing is known of 192.0.2.1 in this cluster or project .* keeps no history/,
    ),
  });
  expect(live.stdout).toMatch(/Service: +shop\/web \(live\)/);
  expect(live.stdout).toContain(`If the cloud controller made ${web}, it releases that for good.`);
  expect(live.stdout).toContain('repoint the DNS for shop.example.com');
});

test('explain says how much of a used-up quota is leaked, or whom to ask', async () => {
  await Promise.all([tagged('a'), tagged('b')]);
  cloud.simulator.configure({ floatingIpQuota: 2 });
  const refusal = await markedAddress(user, { service: 'shop/web' }).catch((error: Error) => error.message);
  const { metadata } = await team.create('web');
  await plane.api.create('/api/v1/namespaces/shop/events', {
    metadata: { generateName: 'web.' },
    involvedObject: { kind: 'Service', namespace: 'shop', name: 'web', uid: metadata.uid },
    ...{
      type: 'Warning',
      reason: 'SyncLoadBalancerFailed',
      message: `Error syncing load balancer: ${refusal}`,
    },
  });

  const [operator, developer] = await Promise.all([
    succeeded(run('explain', 'shop/web')),
    succeeded(mooring(plane, 'explain', 'web', await asEditor(plane, 'shop'))),
  ]);

  for (const text of [operator, developer])
    expect(text).toMatch(/The cloud controller cannot create its load balancer .*\n .*Quota exceeded/);
  expect(operator).toContain('Quota of 2 floating IPs: 0 in use, 0 kept, 2 leaked, 0 free.');
  expect(developer).toMatch(
    /How much of it is leaked cannot be told: .*\n.*operator to run: mooring addresses/,
  );
});

test('on Google Cloud, lists ephemeral and reserved addresses once each', async () => {
  const simulator = await startSimulator();
  Object.assign(simulator.quotas, { IN_USE_ADDRESSES: 8 });
  const insert = (collection: string, name: string, fields = {}) =>
    simulator.model.insert(`${REGIONAL}/${collection}`, { name, ...fields });
  const front = insert('addresses', 'front');
  for (const [name, IPAddress] of [
    ['web', '192.0.2.1'],
    ['pay', String(front.address)],
  ]) {
    await showing(name, IPAddress);
    const { metadata } = (await team.get(name))!;
    const description = JSON.stringify({ 'kubernetes.io/service-name': `shop/${name}` });
    insert('forwardingRules', `a${metadata.uid.replaceAll('-', '')}`.slice(0, 32), {
      description,
      IPAddress,
    });
  }
  insert('addresses', 'spare');
  insert('forwardingRules', 'vpn', { IPAddress: '192.0.2.2' });
  simulator.model.insert(`projects/${PROJECT}/regions/asia-east1/forwardingRules`, { name: 'far' });
  const token = join(plane.directory, 'token');
  writeFileSync(token, simulator.tokenFor('a person'));

  const stdout = await succeeded(
    mooring(
      plane,
      ...['addresses', '-ojson', '--conventions=gce', `--gce-project=${PROJECT}`, `--gce-region=${REGION}`],
      ...[`--gce-endpoint=${simulator.endpoint}`, `--gce-token-file=${token}`],
    ),
  );

  expect(JSON.parse(stdout)).toMatchObject({
    items: [
      { address: '192.0.2.1', kind: 'forwarding rule', services: ['shop/web'], outcome: 'released' },
      { name: 'vpn', state: 'inUse', services: [], outcome: 'stays' },
      { name: 'front', kind: 'address', services: ['shop/pay'], outcome: 'stays' },
      { name: 'spare', state: 'idle', outcome: 'stays' },
    ],
    quota: { kind: 'external IP', limit: 8, used: 3, inUse: 3, idle: 0, free: 5 },
  });
  expect(simulator.calls.filter(({ method }) => method !== 'GET')).toEqual([]);
});
