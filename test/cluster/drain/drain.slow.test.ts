/** What a drain shows, asks and refuses, in a cluster that has nothing of Mooring and no controller. */
import { afterEach, expect, onTestFinished, test } from 'vitest';
import { ControlPlane, setNodes } from '../../lab/kube/index.js';
import { ANNOTATIONS, CLEANUP_FINALIZER } from '../../lab/occm/index.js';
import { isWrite, NODE } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { markedBalancer } from '../../support/operator.js';
import { mooring, onTerminal, start } from '../../support/program.js';
import type { ServiceOptions } from '../scenarios/harness/cluster.js';
import { forgetDrain, LEASE, refusalIn } from '../scenarios/harness/drain.js';
import {
  addressesLeft,
  cloud,
  gateway,
  idsOf,
  plane,
  showing,
  tagged,
  team,
  user,
} from '../sweep/project.js';

afterEach(() => Promise.all([forgetDrain(plane), plane.api.delete(LEASE)]));

const flags = async () => [
  ...['drain', '--cluster-name=prod', `--cloud-config=${await gateway.writeCloudConf()}`],
  ...['--controller-grace=0s', '--cloud-qps=1000', '--timeout=1m'],
];
const drain = async (...args: string[]) => mooring(plane, ...(await flags()), ...args);

async function served(name: string, options: ServiceOptions = {}) {
  const made = await markedBalancer(user, { service: `shop/${name}`, members: [NODE] });
  const annotations = { [ANNOTATIONS.id]: made.balancer.id, ...options.annotations };
  await showing(name, made.address.floating_ip_address, {
    finalizers: [CLEANUP_FINALIZER],
    ...options,
    annotations,
  });
  return made;
}

async function expectUntouched(name: string) {
  expect((await team.get(name))?.metadata.deletionTimestamp).toBeUndefined();
  expect(await team.isHeld(name)).toBe(false);
  expect([await refusalIn(plane), gateway.calls.filter(isWrite)]).toEqual([undefined, []]);
  expect(await plane.api.find(LEASE)).toBeUndefined();
}

test('a dry run shows what goes and what stays, and writes nothing', async () => {
  const web = await served('web');
  const pay = await served('pay', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'true' } });
  const { code, stdout } = await drain('--dry-run');

  expect(stdout).toMatch(new RegExp(`Server: +${plane.url}\nCluster: +prod\n`));
  const [, released, stays] = stdout.split(/Released for good:|Stays:/);
  expect(released).toContain(`floating IP ${web.address.floating_ip_address}`);
  expect(stays).toMatch(
    new RegExp(`${pay.address.floating_ip_address} +shop/pay +kept: Service shop/pay asked`),
  );
  expect(code).toBe(2);
  await expectUntouched('web');
});

test("it goes ahead only on the cluster's name, shows its progress, and --undo lifts the freeze", async () => {
  await served('web');
  expect((await drain()).stderr).toContain('pass --yes');
  expect((await onTerminal(plane, await flags(), { input: 'y\n' })).stdout).toContain(
    "not the cluster's name",
  );
  await expectUntouched('web');

  const { code, stdout } = await onTerminal(plane, await flags(), { input: 'prod\n' });
  expect(stdout).toContain('\u001b[K1 to go. shop/web');
  expect(stdout).toMatch(/floating IP +1 +0 +0[^]*Nothing of the cluster's remains/);
  expect([code, await addressesLeft(), await team.get('web')]).toEqual([0, [], undefined]);

  await team.create('inner', { spec: { type: 'ClusterIP' } });
  await expect(team.changeType('inner', 'LoadBalancer')).rejects.toThrow(
    'mooring drain is emptying this cluster',
  );
  expect((await drain('--yes')).code).toBe(0);
  expect(await mooring(plane, 'drain', '--undo')).toMatchObject({
    code: 0,
    stdout: expect.stringContaining('taken again'),
  });
  expect(await refusalIn(plane)).toBeUndefined();
});

test("it refuses another cluster's name, another project, and a cloud that it cannot read", async () => {
  await served('web');
  expect(await drain('--yes', '--cluster-name=staging')).toMatchObject({
    code: 1,
    stdout: expect.stringContaining('served under the name prod, not staging'),
  });
  const elsewhere = await cloud.gateway();
  expect(
    await drain('--yes', `--cloud-config=${await elsewhere.writeCloudConf({ account: 'other' })}`),
  ).toMatchObject({
    code: 1,
    stdout: expect.stringContaining("may be another cluster's"),
  });
  gateway.inject({ path: /security-groups/ }, { kind: 'status', status: 403 });
  expect(await drain('--yes')).toMatchObject({ code: 1, stdout: expect.stringContaining('Could not tell') });
  await expectUntouched('web');
});

test('it names what it cannot delete and what that blocks, and leaves earlier leaks to the sweep', async () => {
  const { balancer } = await served('web');
  const leak = await tagged();
  await team.create('metal', { spec: { loadBalancerClass: 'example.com/metal' } });
  const refusal = gateway.inject(
    { method: 'DELETE', path: /loadbalancers/ },
    { kind: 'status', status: 403 },
  );
  const { code, stdout } = await drain('--yes', '--timeout=15s');

  expect(stdout).toMatch(
    new RegExp(`load balancer ${balancer.id.slice(0, 8)} +blocks subnet ${balancer.vip_subnet_id}`),
  );
  expect(stdout).toMatch(/time ran out .* shop\/web: .*403/);
  expect(stdout).toMatch(/shop\/metal +its class example.com\/metal is not in --load-balancer-classes/);
  expect(stdout).toMatch(new RegExp(`${leak.floating_ip_address} .* it leaked earlier`));
  expect([code, await team.isHeld('web')]).toEqual([2, true]);

  refusal.remove();
  expect((await drain('--yes')).code).toBe(2);
  expect([await addressesLeft(), await user.loadBalancers.list()]).toEqual([idsOf([leak]), []]);
  expect((await team.get('metal'))?.metadata.deletionTimestamp).toBeUndefined();
});

test('a Service that asks to keep its address while the drain waits keeps it', async () => {
  const { address } = await served('web');
  const running = start(plane, [...(await flags()), '--yes', '--controller-grace=5s']);
  await eventually(async () => (await team.get('web'))?.metadata.deletionTimestamp, { timeout: 60_000 });
  await team.annotate('web', { [ANNOTATIONS.keepFloatingIp]: 'true' });

  expect([(await running.exited).code, await addressesLeft()]).toEqual([0, [address.id]]);
});

test('a drain that is given up leaves no finalizer, and no tag that a sweep would trust', async () => {
  const { address } = await served('web');
  const running = start(plane, [...(await flags()), '--yes', '--controller-grace=1h']);
  await eventually(async () => (await team.get('web'))?.metadata.deletionTimestamp, { timeout: 60_000 });
  await running.kill();

  expect((await mooring(plane, 'drain', '--undo')).stdout).toContain("Took Mooring's finalizer off shop/web");
  expect((await team.get('web'))?.metadata.finalizers).toEqual([CLEANUP_FINALIZER]);
  expect((await user.floatingIps.get(address.id)).tags).toEqual([]);
});

test('it keeps to the mode of a guard that has no Deployment', async () => {
  const { address } = await served('web');
  await plane.api.create(LEASE.replace(/\/mooring$/, ''), {
    metadata: { name: 'mooring', labels: { 'mooring.internal/mode': 'audit' } },
  });
  expect(await drain('--yes')).toMatchObject({
    code: 2,
    stdout: expect.stringContaining('nothing in audit mode'),
  });
  expect([await addressesLeft(), gateway.calls.filter(isWrite)]).toEqual([[address.id], []]);
});

test('on a cluster with no ValidatingAdmissionPolicy, it says so and goes on', async () => {
  const off = ['policies', 'policybindings'].map(
    (kind) => `admissionregistration.k8s.io/v1/validatingadmission${kind}=false`,
  );
  const old = await ControlPlane.start({
    apiServerArgs: [
      `--runtime-config=${off.join()}`,
      '--disable-admission-plugins=ValidatingAdmissionPolicy',
    ],
  });
  onTestFinished(() => old.stop());
  await setNodes(old.api, [NODE]);
  await old.kubectl('create', 'service', 'loadbalancer', 'web', '--tcp=80');
  await markedBalancer(user, { service: 'default/web', members: [NODE] });

  const { code, stdout } = await mooring(old, ...(await flags()), '--yes');
  expect(stdout).toContain('Going on with no freeze: this cluster has no ValidatingAdmissionPolicy');
  expect([code, await addressesLeft()]).toEqual([0, []]);
});
