import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { ClusterApi } from '../../lab/capo/index.js';
import { DESCRIPTION, INBOUND_PORT } from '../../lab/ch-k8s-lbaas/index.js';
import { CHART, setNodes, succeeded } from '../../lab/kube/index.js';
import { EMPTY_INVENTORY, isWrite, NODE, server, startSimulatedCloud } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { RECORDS } from '../scenarios/harness/cluster.js';
import { DELETE, DELETE_UNTAGGED, markedAddress, markedBalancer, Operator } from '../../support/operator.js';
import {
  addressesLeft,
  cloud,
  clusterId,
  gateway,
  idsOf,
  operator,
  plane,
  showing,
  tagged,
  team,
  user,
} from './project.js';

test('--delete says what it could not remove, and goes on with the rest', async () => {
  const { balancer } = await markedBalancer(user, { service: 'shop/gone', clusterId });
  const refused = await tagged();
  gateway.inject({ method: 'DELETE', path: new RegExp(refused.id) }, { kind: 'status', status: 403 });
  cloud.fail(balancer.id);

  const { code, stdout } = await operator.run(...DELETE, '--delete-timeout=1s');

  expect(stdout).toMatch(new RegExp(`Could not delete floating IP .*${refused.id}.*HTTP 403`));
  expect(stdout).toMatch(new RegExp(`Could not delete load balancer .*${balancer.id}.*still there after 1s`));
  expect({ code, left: await addressesLeft() }).toEqual({ code: 2, left: [refused.id] });
});

test('--delete shows its progress on a terminal, and leaves none of it on the screen or in a pipe', async () => {
  const erase = '\r\u001b[K';
  const { balancer, address } = await markedBalancer(user, { service: 'shop/gone', clusterId });
  cloud.fail(balancer.id);
  const flags = ['--delete', '--min-age=0', '--delete-timeout=2s'];

  const { stdout } = await operator.runOnTerminal(flags, { input: 'y\n' });

  expect(stdout).toContain(`${erase}Deleting floating IP ${address.floating_ip_address} (1 of 2)${erase}`);
  expect(stdout).toContain(`${erase}Deleting load balancer ${balancer.vip_address} (2 of 2) 1s${erase}`);
  const screen = stdout.split('\r\n').map((line) => line.split(erase).at(-1));
  expect(screen.join('\n')).not.toMatch(/Deleting|Listing|Reading|Logging/);
  expect(screen).toContain('Deleted 1; 1 left.');

  const again = [...DELETE, '--delete-timeout=100ms'];
  expect((await operator.runOnTerminal(again, { TERM: 'dumb' })).stdout).not.toMatch(/Deleting|Listing/);
  expect(await operator.run(...again)).toMatchObject({
    code: 2,
    stderr: expect.not.stringMatching(/Deleting|Listing/),
  });
});

test('--delete takes a neutron-lbaas load balancer with a legacy name apart, but only by a plan', async () => {
  const old = await startSimulatedCloud({ lbaas: 'neutron-lbaas' });
  onTestFinished(() => old.stop());
  const live = await team.create('web');
  const legacy = (uid: string) => ({ name: `a${uid.replaceAll('-', '')}`.slice(0, 32) });
  const used = await old.as().createLoadBalancer(legacy(live.metadata.uid));
  const leak = await old.as().createLoadBalancer(legacy(crypto.randomUUID()));
  await old.as().addListener(leak.id, 80);
  // The member that comes with that listener must be a Node, or the load balancer would be another cluster's.
  await setNodes(plane.api, [NODE, { ...server(9), address: '10.0.0.9' }]);
  onTestFinished(() => setNodes(plane.api, [NODE]));
  const there = new Operator(plane, await old.gateway());

  const { report, about } = await there.report(...DELETE_UNTAGGED);
  expect(about(leak)?.hold?.reason).toBe('NeedsPlan');
  await succeeded(there.run(...DELETE_UNTAGGED, await there.savePlan(report)));

  expect(idsOf(await old.as().loadBalancers.list())).toEqual([used.id]);
});

test('a plan is needed under the default cluster name, and covers only its own IDs that are still orphans', async () => {
  const marked = () => markedAddress(user, { service: 'shop/gone', cluster: 'kubernetes' });
  const [leak, struckOut, usedSince] = [await marked(), await marked(), await marked()];
  const flags = [...DELETE_UNTAGGED, '--cluster-name=kubernetes'];
  const { report, about } = await operator.report(...flags);
  expect(about(leak)?.hold?.reason).toBe('NeedsPlan');

  const plan = await operator.savePlan({
    ...report,
    findings: report.findings.filter(({ id }) => id !== struckOut.id),
  });
  const later = await marked();
  await showing('web', usedSince.floating_ip_address);
  await operator.run(...flags, plan);

  expect(await addressesLeft()).toEqual(idsOf([struckOut, usedSince, later]));
});

test('a plan is needed despite the tag when a sharer may live in a cluster of the same name', async () => {
  const marks = { service: 'shop/gone', cluster: 'kubernetes', clusterId };
  await markedBalancer(user, marks);
  const shared = await markedBalancer(user, marks, ['kube_service_kubernetes_bank_api']);
  const { about } = await operator.report(...DELETE, '--cluster-name=kubernetes');
  expect(about(shared.balancer)?.hold?.reason).toBe('NeedsPlan');
  expect(await addressesLeft()).toEqual([shared.address.id]);
});

test("a plan is needed when the name is a sibling cluster's", async () => {
  const ours = await markedBalancer(user, { service: 'shop/web', cluster: 'dev' });
  await showing('web', ours.address.floating_ip_address);
  const siblings = await markedBalancer(user, { service: 'bank/api' });
  const { about } = await operator.report(...DELETE_UNTAGGED);
  expect(about(siblings.balancer)?.hold?.message).toContain('served under the name dev');
  expect(gateway.calls.filter(isWrite)).toEqual([]);
});

test('a plan is needed for a gone cluster while the kubeconfig, whose cluster may use its leavings, fails', async () => {
  const leak = await markedAddress(user, { service: 'shop/web', clusterId: 'old' });
  const flags = ['--cluster-id=old', '--cluster-gone'];
  const closed = createServer((socket) => socket.destroy()).listen(0, '127.0.0.1');
  onTestFinished(() => void closed.close());
  await once(closed, 'listening');
  const server = `https://127.0.0.1:${(closed.address() as AddressInfo).port}`;
  const whole = readFileSync(plane.kubeconfig, 'utf8');
  const [silent, broken] = [whole.replace(/https:\/\/[\w.:]+/, server), '{['].map((text, index) => {
    const KUBECONFIG = join(plane.directory, `failing-${index}`);
    writeFileSync(KUBECONFIG, text);
    return new Operator(plane, gateway, { KUBECONFIG });
  });

  for (const each of [silent, broken]) {
    expect(await each.run(...flags, ...DELETE)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('pass a reviewed --plan'),
    });
  }
  expect(await addressesLeft()).toEqual([leak.id]);
  await succeeded(
    silent.run(...flags, ...DELETE, await silent.savePlan((await silent.report(...flags)).report)),
  );
  expect(await addressesLeft()).toEqual([]);
});

test('a plan is refused if it is for another project or cluster, incomplete, or no plan at all', async () => {
  const leak = await tagged();
  const { report } = await operator.report();
  const refusals: [unknown, string][] = [
    [{ ...report, scopes: [{ ...report.scopes[0], project: 'another' }] }, 'not made for project'],
    [{ ...report, clusterId: 'another' }, 'is for cluster another'],
    [{ ...report, complete: false }, 'incomplete sweep'],
    [[leak.id], "not a sweep's report"],
    ['password=secret', 'not JSON'],
    [' '.repeat(33 * 2 ** 20), 'larger than 32 MiB'],
    [{ ...report, findings: Array(10_000_000).fill(1) }, 'see findings.0'],
  ];
  for (const [plan, why] of refusals) {
    const { code, stderr } = await operator.run(...DELETE, await operator.savePlan(plan));
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining(why) });
  }
  expect(await addressesLeft()).toEqual([leak.id]);
});

test('the cluster that answers is neither gone nor there to be adopted', async () => {
  const leak = await tagged();
  const refusals = [
    [[`--cluster-id=${clusterId.toUpperCase()}`, '--cluster-gone', ...DELETE], 'is not gone'],
    [[`--adopt=${clusterId}`], 'own ID'],
    [['--cluster-id=old', ...DELETE], 'needs --cluster-gone'],
    [['--adopt=old', ...DELETE], 'do not go together'],
  ] as const;
  for (const [args, why] of refusals) {
    expect(await operator.run(...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
  }
  expect(await addressesLeft()).toEqual([leak.id]);
});

test("a pooled port goes only on an exclusive subnet, after two of the controller's periods", async () => {
  const port = await user.createPort({ description: DESCRIPTION });
  await user.createFloatingIp({ description: DESCRIPTION, port_id: port.id });
  const flags = [...DELETE_UNTAGGED, '--conventions=ch-k8s-lbaas'];
  expect((await operator.report(...flags)).about(port)?.verdict).toBe('unproven');

  flags.push(`--exclusive-subnets=${cloud.accounts.demo.subnetId}`);
  await team.create('waiting');
  expect((await operator.report(...flags)).about(port)?.message).toContain(
    'may be giving it to Service shop/waiting',
  );
  await team.annotate('waiting', { [INBOUND_PORT]: port.id });
  expect((await operator.report(...flags)).about(port)?.message).toBe('used by shop/waiting');
  await team.delete('waiting');
  const { report } = await operator.report(...flags);
  const planFrom = (minutes: number) => {
    const orphanSince = new Date(Date.now() - minutes * 60_000).toISOString();
    return operator.savePlan({
      ...report,
      findings: report.findings.map((each) => ({ ...each, orphanSince })),
    });
  };
  expect((await operator.report(...flags, await planFrom(29))).about(port)?.hold?.reason).toBe(
    'NotIdleLongEnough',
  );
  await succeeded(operator.run(...flags, await planFrom(31)));

  expect(await cloud.inventory()).toEqual(EMPTY_INVENTORY);
});

test('runaway allocation is named before the quota is gone, with what stops it', async () => {
  const clusterApi = await ClusterApi.install(plane.api, user, 'shop');
  onTestFinished(() => clusterApi.uninstall());
  await clusterApi.createCluster('test');
  const { attached } = await clusterApi.runAway('test', 4);

  const { code, stdout } = await new Operator(plane, gateway, {}).run('--conventions=capo');

  expect(code).toBe(2);
  expect(stdout).toMatch(
    /Runaway allocation: capo has left 4 new addresses loose for shop-test .* will be gone in/,
  );
  expect(stdout).toContain(
    `spec.apiServerFloatingIP of OpenStackCluster shop/test-infra to ${attached.floating_ip_address}`,
  );
});

// Last, because the definition stays.
test('a record protects what it lists, and one that is inert protects everything', async () => {
  const template = ['template', CHART, '--set=clusterName=prod', '--show-only=templates/crd.yaml'];
  const input = await succeeded(plane.helm(...template));
  await succeeded(plane.spawn('kubectl', ['apply', '-f', '-'], { input }).exited);
  const [listed, leak] = [await tagged('listed'), await tagged()];
  const time = new Date().toISOString();
  const record = (name: string, clusterID: string) => ({
    apiVersion: 'mooring.internal/v1alpha1',
    kind: 'LoadBalancerRecord',
    metadata: { name },
    spec: {
      ...{ formatVersion: 1, clusterID, convention: 'occm', fipTag: 'tag', addresses: [] },
      service: { namespace: 'shop', name: 'other', createdAt: time },
      wishes: { keepAddress: false, pinnedAddresses: [], references: [] },
    },
    status: {
      ...{
        phase: 'Deleting',
        since: time,
        reason: '',
        message: '',
        clusterNames: [],
        matchedAddresses: [],
        sharers: [],
      },
      resources: [{ kind: 'floating IP', id: listed.id, verdict: 'owned', reason: '', message: '' }],
    },
  });
  await eventually(() => plane.api.create(RECORDS, record('ours', clusterId)));
  await plane.api.create(RECORDS, record('restored', 'another'));

  const { code, report } = await operator.report(...DELETE);
  expect({ code, problems: report.problems }).toEqual({
    code: 1,
    problems: [expect.stringContaining('inert')],
  });
  expect(await addressesLeft()).toEqual(idsOf([listed, leak]));

  await plane.api.delete(`${RECORDS}/restored`);
  await succeeded(operator.run(...DELETE));
  expect(await addressesLeft()).toEqual([listed.id]);
});
