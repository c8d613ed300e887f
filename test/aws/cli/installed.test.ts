// The tests follow one cluster from its install to its uninstall, in this order.
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { awsAnnotations, isWrite, MOORING, startAwsLab } from '../../lab/aws/index.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import { FINALIZER, RECORDS, SERVICES } from '../../support/installed.js';
import { asEditor, mooring } from '../../support/program.js';
import { EXTERNAL, PERSON, PROTECTED, READS, Site } from './site.js';

const PATIENT = { timeout: 60_000 };

let site: Site;
const hostnames: Record<string, string> = {};

beforeAll(async () => {
  site = await Site.start();
  await site.install({ controllerGrace: '0s', resync: '2s' });
});
afterAll(() => site?.stop());

/** With a kubeconfig and nothing else. */
const ask = async (...args: string[]) => {
  const { stdout, stderr } = await mooring(site.plane, ...args, '-o', 'json');
  if (stdout === '') throw new Error(stderr);
  return JSON.parse(stdout);
};

const warningsFor = async (name: string) =>
  (await site.plane.api.request('DELETE', `${SERVICES}/${name}?dryRun=All`)).warnings.join('\n');

test("a sweep takes the install's VPC, region and cluster name, even before there is a record", async () => {
  const { code, stderr } = await site.run(['sweep'], { AWS_REGION: 'eu-west-1' });
  expect(stderr).toContain('(aws, cluster name prod), with your own credentials');
  expect(code).toBe(0);
});

test('status shows host names, and a NodePort Service of the controller as live', async () => {
  hostnames.classic = await site.expose('classic');
  hostnames.web = await site.expose('web', EXTERNAL);
  hostnames.port = await site.expose('port', EXTERNAL, { type: 'NodePort' });
  hostnames.safe = await site.expose('safe', PROTECTED);
  const live = { phase: 'Active', blockedBy: null };
  await expectEventually(async () => {
    expect((await ask('status')).items).toMatchObject([
      { ...live, name: 'classic', reason: 'InUse', addresses: [hostnames.classic] },
      { ...live, name: 'port', reason: 'InUse' },
      { ...live, name: 'safe', addresses: [hostnames.safe] },
      { ...live, name: 'web', reason: 'InUse', addresses: [hostnames.web] },
    ]);
  }, PATIENT);
});

test('kubectl delete is told what becomes of the host name', async () => {
  const annotations = { 'external-dns.alpha.kubernetes.io/hostname': 'shop.example.com' };
  await site.plane.api.patch(`${SERVICES}/web`, { metadata: { annotations } });
  await expectEventually(async () => {
    for (const name of ['classic', 'web', 'port'])
      expect(await warningsFor(name)).toContain(`Host name ${hostnames[name]} is released for good.`);
    expect(await warningsFor('safe')).toMatch(/stays: .*\n.*leaves this Service terminating/);
  }, PATIENT);
  expect(await warningsFor('web')).toContain('The DNS for shop.example.com will lead nowhere');
  expect(await warningsFor('web')).not.toContain('stranger');
});

test('explain goes from a Service, a host name, an ARN or a group to the same record', async () => {
  const { id, groups } = await site.balancerOf('web');
  const { resources, onDeletion } = await ask('explain', 'svc/web');
  const own = resources.find(({ kind }: { kind: string }) => kind === 'security group').id;
  expect(groups).toContain(own);
  expect(onDeletion).toContainEqual(expect.stringContaining('To keep it: add deletion_protection'));
  for (const subject of [hostnames.web, id, own, resources[1].id.replace(/^.*?\//, '')]) {
    expect(await ask('explain', subject)).toMatchObject({
      name: 'web',
      addresses: [hostnames.web],
      asked: { presence: 'present', verdict: 'owned' },
    });
  }
  expect(await ask('explain', (await site.balancerOf('classic')).name)).toMatchObject({ name: 'classic' });
  expect(await ask('explain', 'port')).toMatchObject({ reason: 'InUse', blockedBy: null });
});

test('explain finds a host name for someone who may not read the records', async () => {
  const editor = await asEditor(site.plane, 'default');
  expect(await ask('explain', hostnames.classic, editor)).toMatchObject({
    name: 'classic',
    source: 'service',
  });
});

test('credentials for another account are refused by name', async () => {
  const other = await startAwsLab();
  onTestFinished(() => other.close());
  const { code, stderr } = await site.run(['sweep'], other.env(PERSON));
  expect(stderr).toMatch(
    new RegExp(`^mooring: your credentials are for account ${other.account} .* account ${site.lab.account} `),
  );
  expect(code).toBe(1);
  expect((await site.doctor([], other.env(PERSON))).checks.project).toMatchObject({ result: 'failed' });
});

test("doctor needs no flag, and sees a right that only the Pod's role lacks", async () => {
  const { code, checks } = await site.doctor([], { AWS_REGION: undefined });
  expect(code).toBe(0);
  for (const name of ['webhook', 'proofs', 'vpc', 'iam', 'cluster name'])
    expect(checks[name], name).toMatchObject({ result: 'ok' });

  const missing = 'ec2:DescribeSecurityGroupRules';
  site.lab.allowOnly(
    MOORING,
    READS.filter((action) => action !== missing),
  );
  onTestFinished(() => site.lab.allowOnly(MOORING, undefined));
  await site.expose('late');
  await expectEventually(async () => {
    expect((await site.doctor([])).failed).toMatchObject([
      {
        name: "guard's reads",
        message: expect.stringContaining(missing),
        fix: expect.stringContaining('iam-read-only.json'),
      },
    ]);
  }, PATIENT);
  expect(site.lab.callsOf({ caller: PERSON }).filter(isWrite)).toEqual([]);
});

test("in the Pod, doctor checks the Pod's own role", async () => {
  site.lab.allowOnly('pod', ['elasticloadbalancing:*']);
  const { checks } = await site.doctor([], {
    ...site.lab.env('pod'),
    KUBECONFIG: await site.plane.kubeconfigFor('kube-system', 'mooring'),
    MOORING_IN_POD: 'true',
  });
  expect(checks['cloud reads']).toMatchObject({
    result: 'failed',
    message: expect.stringContaining('user/pod'),
  });
});

test('skip-wait lets a Service go, and history tells of the clean-up by host name and by ARN', async () => {
  const { plane, lab, controllers } = site;
  const { id } = await site.balancerOf('web');
  await Promise.all(controllers.map((each) => each.stop()));
  lab.setEndpointService(id, true);
  await plane.api.patch(`${SERVICES}/web`, { metadata: { finalizers: [FINALIZER] } });
  await plane.api.delete(`${SERVICES}/web`);
  await eventually(() => lab.callsOf({ caller: MOORING, action: 'DeleteLoadBalancer' }).length, PATIENT);
  expect((await ask('status')).items[0]).toMatchObject({ name: 'web', phase: 'Deleting' });

  const { stdout, stderr } = await mooring(plane, 'skip-wait', 'web', '--reason=testing');
  expect(stdout, stderr).toContain('default/web released by the guard');
  lab.setEndpointService(id, false);
  await expectEventually(async () => {
    expect((await ask('history', id, '--outcome=deleted')).items).toMatchObject([{ id, by: 'guard' }]);
  }, PATIENT);
  for (const subject of [hostnames.web, id.replace(/^.*?\//, '')])
    expect((await ask('history', subject, '--outcome=deleted')).items).toMatchObject([{ id }]);
  expect((await ask('explain', hostnames.web)).asked).toMatchObject({ presence: 'gone', id });
});

test('uninstall lets go of Services of every type', async () => {
  const printed = await site.release!.uninstall();
  expect(printed).toMatch(/default\/port +Active .* load balancer net\//);
  expect(printed).not.toContain('tags');
  const finalizers = (await site.plane.api.list(SERVICES)).flatMap(({ metadata }) => metadata.finalizers);
  expect(finalizers).not.toContain(FINALIZER);
});

test('settle leaves the record of a NodePort Service for as long as it has the annotations', async () => {
  const { plane } = site;
  const record = `${RECORDS}/${(await plane.api.get(`${SERVICES}/port`)).metadata.uid}`;
  await plane.api.patch(record, { status: { phase: 'Unverified' } });
  for (const subject of ['port', '--all']) {
    const { code, stderr } = await mooring(plane, 'settle', subject, '--yes');
    expect({ code, stderr }).toEqual({
      code: 1,
      stderr: expect.stringContaining('default/port still exists'),
    });
  }
  expect(await plane.api.find(record)).toBeDefined();

  await plane.api.patch(`${SERVICES}/port`, { metadata: { annotations: awsAnnotations({ type: null }) } });
  expect((await mooring(plane, 'settle', 'port', '--yes')).stdout).toContain('put the tag mooring-keep on');
  expect(await plane.api.find(record)).toBeUndefined();
});
