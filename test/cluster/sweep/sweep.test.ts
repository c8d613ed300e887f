import { describe, expect, test } from 'vitest';
import { DESCRIPTION, INBOUND_PORT } from '../../lab/ch-k8s-lbaas/index.js';
import { succeeded } from '../../lab/kube/index.js';
import { boot, isWrite, NODE, server } from '../../lab/openstack/index.js';
import { listenersFor } from '../../lab/occm/index.js';
import { DELETE, DELETE_UNTAGGED, markedAddress, markedBalancer } from '../../support/operator.js';
import {
  addressesLeft,
  cloud,
  clusterId,
  gateway,
  HOUR,
  idsOf,
  operator,
  plane,
  showing,
  tagged,
  team,
  user,
} from './project.js';

/** Returns the flag for a kubeconfig that may read only these. */
async function allowedOnly(...resources: string[]) {
  const name = resources.join('-');
  const role = ['clusterrole', name, '--verb=get,list', `--resource=${resources.join(',')}`];
  const binding = ['clusterrolebinding', name, `--clusterrole=${name}`, `--serviceaccount=shop:${name}`];
  for (const args of [['serviceaccount', name], role, binding])
    await succeeded(team.kubectl('create', ...args));
  return `--kubeconfig=${await plane.kubeconfigFor('shop', name)}`;
}

describe('the report', () => {
  test('shows each leak with its owner, verdict and the quota, as plain text, and writes nothing', async () => {
    const leak = await markedAddress(user, { service: 'shop/gone' });
    cloud.simulator.backdate(leak.id, 72 * HOUR);
    await user.createLoadBalancer({ name: 'kube_service_prod_shop_\u001b[2J\u009b\u202eevil' });
    const live = await markedBalancer(user, { service: 'shop/web' });
    await showing('web', live.address.floating_ip_address);

    const { code, stdout, stderr } = await operator.run();

    expect({ code, stderr }).toEqual({ code: 2, stderr: '' });
    expect(stdout).toMatch(
      new RegExp(`floating IP +${leak.floating_ip_address} +${leak.id} +3d +shop/gone +orphan`),
    );
    expect(stdout).toContain('Found 2 orphans, 2 in use.');
    expect(stdout).toContain('Quota: 2 of 50 floating IPs in use.');
    expect(stdout).toContain('evil');
    expect(stdout.replaceAll('\n', '')).not.toMatch(/[\p{Cc}\p{Cf}]/u);
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  });

  test('shows, and spares, a leak that only the annotation of a retyped Service mentions', async () => {
    const { balancer } = await markedBalancer(user, { service: 'shop/web', clusterId });
    const port = await user.createPort({ description: DESCRIPTION });
    await team.create('web', {
      spec: { type: 'ClusterIP' },
      annotations: { 'loadbalancer.openstack.org/load-balancer-id': balancer.id, [INBOUND_PORT]: port.id },
    });

    const pool = ['--conventions=occm,ch-k8s-lbaas', `--exclusive-subnets=${cloud.accounts.demo.subnetId}`];
    const { stdout, stderr } = await operator.run(...DELETE_UNTAGGED, ...pool, '-n', 'shop');

    for (const { id } of [balancer, port])
      expect(stdout).toMatch(new RegExp(`${id} .* unproven +it may be a leak: shop/web still mentions it`));
    expect(stdout).toContain('Found 0 orphans, 3 unproven.\nWhat is unproven may be a leak.');
    expect(stderr).toContain('-n does not narrow a sweep');
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  });

  test('gives the proof of each orphan, what its delete takes along, and the marks of departed Services', async () => {
    const members = [NODE];
    const withTag = await markedBalancer(user, { service: 'shop/gone', clusterId, members });
    const without = await markedBalancer(user, { service: 'shop/older', members });
    const live = await markedBalancer(user, { service: 'shop/web', members }, [
      'kube_service_prod_shop_left',
    ]);
    await showing('web', live.address.floating_ip_address);

    const { about } = await operator.report();

    expect([withTag.balancer, withTag.address, without.balancer, without.address].map(about)).toMatchObject(
      ['ClusterTag', 'ClusterTag', 'MarksAlone', 'MarksAlone'].map((proof) => ({ verdict: 'orphan', proof })),
    );
    const { vip_port_id, listeners, pools } = withTag.balancer;
    expect(idsOf(about(withTag.balancer)!.parts)).toEqual(
      idsOf([{ id: vip_port_id }, ...listeners, ...pools]),
    );
    expect(about(withTag.address)?.parts).toEqual([]);
    expect(about(live.balancer)).toMatchObject({ verdict: 'shared', staleMarks: ['shop/left'] });
  });

  test('is clean for a project that holds only what people made', async () => {
    await user.createFloatingIp({ description: 'mail server' });
    const { code, report } = await operator.report();
    expect({ code, findings: report.findings }).toEqual({ code: 0, findings: [] });
  });
});

describe('--delete', () => {
  test('leaves whatever anyone refers to, keeps, has taken or may own', async () => {
    const marked = (name: string, more = {}) => markedAddress(user, { service: `shop/${name}`, ...more });
    const [terminating, otherClass, pinned, external, kept, foreign, sibling, moved, forwarded, pending] = [
      ...(await Promise.all(['a', 'b', 'c', 'd', 'e'].map((name) => marked(`old-${name}`)))),
      await marked('f', { clusterId: 'another' }),
      await marked('g', { cluster: 'prod_eu' }),
      ...(await Promise.all(['h', 'i', 'pending'].map((name) => marked(name)))),
    ];
    await showing('leaving', terminating.floating_ip_address, { finalizers: ['example.com/hold'] });
    await team.delete('leaving');
    await showing('metal', otherClass.floating_ip_address, { spec: { loadBalancerClass: 'example.com/lb' } });
    await team.create('pin', { spec: { loadBalancerIP: pinned.floating_ip_address } });
    await team.create('plain', { spec: { type: 'ClusterIP', externalIPs: [external.floating_ip_address] } });
    await team.create('pending');
    await user.floatingIps.addTag(kept.id, 'mooring-keep');
    await user.attach(moved.id, (await user.createPort()).id);
    await user.forwardPort(forwarded.id, await user.createPort());
    const joined = await markedBalancer(user, { service: 'shop/first' }, ['kube_service_prod_shop_pending']);
    const abroad = await markedBalancer(user, { service: 'shop/second' }, ['kube_service_dev_shop_web']);
    const named = await markedBalancer(user, { service: 'shop/third' });
    await team.create('by-id', {
      annotations: { 'loadbalancer.openstack.org/load-balancer-id': named.balancer.id },
    });
    const keptPort = await markedBalancer(user, { service: 'shop/fourth' });
    await user.ports.addTag(keptPort.balancer.vip_port_id, 'mooring-keep');

    const { code, about } = await operator.report(...DELETE_UNTAGGED);

    const expected = {
      shared: [
        terminating,
        otherClass,
        pinned,
        external,
        pending,
        ...[joined, abroad, named].flatMap(Object.values),
      ],
      kept: [kept, keptPort.address, keptPort.balancer],
      foreign: [foreign],
      unproven: [sibling],
      borrowed: [moved, forwarded],
    };
    for (const [verdict, resources] of Object.entries(expected)) {
      expect(resources.map((each) => about(each)?.verdict)).toEqual(resources.map(() => verdict));
    }
    expect({ code, writes: gateway.calls.filter(isWrite) }).toEqual({ code: 0, writes: [] });
  });

  test('takes only what is tagged, old enough and within the cap', async () => {
    const old = [await tagged(), await tagged(), await tagged()];
    const [young, untagged] = [await tagged(), await markedAddress(user, { service: 'shop/gone' })];
    for (const { id } of [...old, untagged]) cloud.simulator.backdate(id, 2 * HOUR);
    const touched = await tagged();
    cloud.simulator.backdate(touched.id, 2 * HOUR);
    await user.floatingIps.addTag(touched.id, 'seen');

    const { code, about } = await operator.report('--delete', '--yes', '--max-deletes=2');

    const holds = [young, touched, untagged].map((each) => about(each)?.hold?.reason);
    expect(holds).toEqual(['TooYoung', 'TooYoung', 'Untagged']);
    const overCap = old.filter((each) => about(each)?.hold?.reason === 'OverCap');
    expect(overCap).toHaveLength(1);
    expect(await addressesLeft()).toEqual(idsOf([...overCap, young, touched, untagged]));
    expect(code).toBe(2);
  });

  test('refuses when there is no terminal to ask on', async () => {
    const leak = await tagged();
    const { code, stderr } = await operator.run('--delete', '--min-age=0');
    expect({ code, stderr }).toEqual({ code: 1, stderr: expect.stringContaining('pass --yes') });
    expect(await addressesLeft()).toEqual([leak.id]);
  });

  test('spares what a Service, a tag or a port claims after the listing', async () => {
    const [first, pinned, kept, moved] = (await Promise.all([tagged(), tagged(), tagged(), tagged()])).sort(
      (a, b) => a.id.localeCompare(b.id),
    );
    const { balancer } = await markedBalancer(user, { service: 'shop/gone', clusterId }).then(
      async (made) => {
        await user.floatingIps.delete(made.address.id);
        return made;
      },
    );
    gateway.after({ method: 'DELETE', path: new RegExp(first.id) }, async () => {
      await team.create('pin', { spec: { loadBalancerIP: pinned.floating_ip_address } });
      await user.floatingIps.addTag(kept.id, 'mooring-keep');
      await user.attach(moved.id, (await user.createPort()).id);
      await user.addListener(balancer.id, 443, { tags: ['kube_service_dev_shop_web'] });
    });

    const { about } = await operator.report(...DELETE);

    const outcomes = [first, pinned, kept, moved, balancer].map((each) => about(each)?.deletion?.outcome);
    expect(outcomes).toEqual(['deleted', 'spared', 'spared', 'spared', 'spared']);
    expect(await addressesLeft()).toEqual(idsOf([pinned, kept, moved]));
    expect(await user.loadBalancers.list()).toHaveLength(1);
  });
});

describe('deletes nothing, and could not tell, with', () => {
  async function expectNothingDeleted(problem: string, ...args: string[]) {
    const leak = await tagged();
    const { code, report, about } = await operator.report(...DELETE, ...args);
    expect({ code, problems: report.problems }).toEqual({
      code: 1,
      problems: [expect.stringContaining(problem)],
    });
    expect(about(leak)?.verdict).toBe('unknown');
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  }

  test('a listing that fails', async () => {
    gateway.inject({ path: /listeners/ }, { kind: 'status', status: 403 });
    await expectNothingDeleted('cannot list listeners');
  });

  test('a row that cannot be read', async () => {
    const port = await user.createPort({ name: 42 });
    await expectNothingDeleted(`the name of port ${port.id} is unreadable`);
  });

  test('no right to list Services', async () => {
    await expectNothingDeleted('cannot read Services', await allowedOnly('namespaces', 'nodes'));
  });
});

describe('members', () => {
  test('that are our Nodes let an untagged leak go, and those of a namesake cluster spare its load balancer', async () => {
    const machine = server(101);
    await boot(user, machine);
    const leak = await markedBalancer(user, { service: 'shop/gone', members: [NODE] });
    const theirs = await markedBalancer(user, { service: 'shop/web', members: [machine] });

    const { report } = await operator.report();
    await operator.run(...DELETE_UNTAGGED);
    expect(await addressesLeft()).toEqual([theirs.address.id]);
    await operator.run(...DELETE_UNTAGGED, await operator.savePlan(report));

    expect(idsOf(await user.loadBalancers.list())).toEqual([theirs.balancer.id]);
    expect(await user.floatingIps.find(leak.address.id)).toBeUndefined();
    expect(await addressesLeft()).toEqual([theirs.address.id]);
  });

  test("with our Nodes' names and addresses, but on another subnet, are a namesake cluster's", async () => {
    const live = await markedBalancer(user, { service: 'shop/web', members: [NODE] });
    await showing('web', live.address.floating_ip_address);
    const name = 'kube_service_prod_bank_api';
    const listeners = listenersFor(name, [NODE], cloud.accounts.other.subnetId);
    const theirs = await user.createLoadBalancer({ name, tags: [name], listeners });
    const address = await markedAddress(user, { service: 'bank/api' }, theirs.vip_port_id);

    const { report, about } = await operator.report(...DELETE_UNTAGGED);
    await operator.run(...DELETE_UNTAGGED, await operator.savePlan(report));

    expect([theirs, address].map((each) => about(each)?.verdict)).toEqual(['unproven', 'unproven']);
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  });

  test('that still have ports spare the load balancer of a cluster that is said to be gone', async () => {
    const [running, destroyed] = [server(101), server(102)];
    await boot(user, running);
    const live = await markedBalancer(user, { service: 'shop/web', clusterId: 'old', members: [running] });
    await markedBalancer(user, { service: 'shop/api', clusterId: 'old', members: [destroyed] });

    const { about } = await operator.report('--cluster-id=old', '--cluster-gone', ...DELETE);

    expect(about(live.balancer)?.message).toContain(running.address);
    expect(idsOf(await user.loadBalancers.list())).toEqual([live.balancer.id]);
    expect(await addressesLeft()).toEqual([live.address.id]);
  });

  test('cannot be checked with no right to list Nodes, so their load balancer is unknown', async () => {
    const leak = await markedBalancer(user, { service: 'shop/gone', clusterId, members: [NODE] });

    const { code, report, about } = await operator.report(
      ...DELETE,
      await allowedOnly('namespaces', 'services'),
    );

    expect(JSON.stringify(report)).toContain('cannot read Nodes');
    expect([leak.balancer, leak.address].map((each) => about(each)?.verdict)).toEqual(['unknown', 'unknown']);
    expect({ code, writes: gateway.calls.filter(isWrite) }).toEqual({ code: 1, writes: [] });
  });
});

describe('a plan', () => {
  test('is needed when the kubeconfig may be that of a cluster with no load balancer', async () => {
    const live = await markedBalancer(user, { service: 'bank/api' });
    const pinned = await markedAddress(user, { service: 'bank/old' });
    const { about } = await operator.report(...DELETE_UNTAGGED);
    for (const each of [live.balancer, live.address, pinned])
      expect(about(each)?.hold?.message).toContain("as if the kubeconfig were another cluster's");
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  });

  test('does not cover an address that a sibling cluster has put to use since', async () => {
    const marks = { service: 'shop/gone', cluster: 'kubernetes' };
    const [leak, reused] = [await markedAddress(user, marks), await markedAddress(user, marks)];
    for (const { id } of [leak, reused]) cloud.simulator.backdate(id, 72 * HOUR);
    const flags = [...DELETE_UNTAGGED, '--cluster-name=kubernetes'];
    const plan = await operator.savePlan((await operator.report(...flags)).report);
    const siblings = await user.createLoadBalancer({ name: 'kube_service_kubernetes_bank_api' });
    await user.attach(reused.id, siblings.vip_port_id);

    const { about } = await operator.report(...flags, plan);

    expect(about(reused)?.hold?.message).toBe('it has changed since the plan was made');
    expect(await addressesLeft()).toEqual([reused.id]);
  });

  test("does not cover a load balancer that has gained a listener since, even one of the controller's", async () => {
    const marks = { clusterId, members: [NODE] };
    const grown = await markedBalancer(user, { ...marks, service: 'shop/grown' });
    await markedBalancer(user, { ...marks, service: 'shop/gone' });
    const plan = await operator.savePlan((await operator.report()).report);
    const { id, name } = grown.balancer;
    const listener = { name: `listener_1_${name}`, tags: [name], protocol: 'TCP', protocol_port: 443 };
    await user.listeners.create({ ...listener, loadbalancer_id: id });
    await user.settled(id);

    const { about } = await operator.report(...DELETE, plan);

    expect([grown.balancer, grown.address].map((each) => about(each)?.hold?.reason)).toEqual([
      'NotInPlan',
      'NotInPlan',
    ]);
    expect(idsOf(await user.loadBalancers.list())).toEqual([id]);
    expect(await addressesLeft()).toEqual([grown.address.id]);
  });
});
