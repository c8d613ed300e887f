import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import type { Account } from '../../../src/addresses/account.js';
import { isWrite, REGION, startAwsLab, tagList } from '../../lab/aws/index.js';
import { serveOnLoopback } from '../../lab/openstack/loopback.js';
import { SERVICES } from '../../support/installed.js';
import { EXTERNAL, PERSON, PROTECTED, READS, Site } from './site.js';

let site: Site;
const hostnames: Record<string, string> = {};

beforeAll(async () => {
  site = await Site.start();
  hostnames.classic = await site.expose('classic');
  hostnames.nlb = await site.expose('nlb', { type: 'nlb' });
  hostnames.web = await site.expose('web', {}, { loadBalancerClass: 'service.k8s.aws/nlb' });
  hostnames.port = await site.expose('port', EXTERNAL, { type: 'NodePort' });
  hostnames.safe = await site.expose('safe', PROTECTED);
});
afterAll(() => site?.stop());
afterEach(() => {
  site.lab.allowOnly(PERSON, undefined);
  expect(site.lab.callsOf({ caller: PERSON }).filter(isWrite)).toEqual([]);
});

const run = (command: string, ...args: string[]) => site.run([command, ...site.flags, ...args]);

describe('doctor', () => {
  const doctor = (args: string[] = [], env = {}) => site.doctor([...site.flags, ...args], env);

  test('passes with the read-only policy', async () => {
    site.lab.allowOnly(PERSON, READS);
    const { code, checks } = await doctor();
    expect(code).toBe(0);
    for (const name of ['credentials', 'cloud reads', 'region', 'vpc', 'iam', 'cluster name'])
      expect(checks[name], name).toMatchObject({ result: 'ok' });
    expect(checks.project.message).toBe(`account ${site.lab.account} in ${REGION} (${site.cluster.vpc.id})`);
  });

  test.each(READS)('names the missing right %s', async (missing) => {
    site.lab.allowOnly(
      PERSON,
      READS.filter((action) => action !== missing),
    );
    const { code, failed } = await doctor();
    expect(code).toBe(1);
    expect(failed).toMatchObject([
      { message: expect.stringContaining(missing), fix: expect.stringContaining('iam-read-only.json') },
    ]);
  });

  test('names the right region', async () => {
    const { checks } = await doctor([], { AWS_REGION: 'eu-west-1' });
    expect(checks.region).toMatchObject({ result: 'failed', fix: expect.stringContaining(`to ${REGION}`) });
  });

  test("says that another VPC of the account is not the Nodes'", async () => {
    const { id } = await site.lab.createVpc();
    const { checks } = await doctor([`--aws-vpc-id=${id}`]);
    const fix = expect.stringContaining(`to the VPC of instance ${site.cluster.instances[0].id}`);
    expect(checks.vpc).toMatchObject({ result: 'failed', fix });
  });

  test('says that another account has no such VPC', async () => {
    const other = await startAwsLab();
    onTestFinished(() => other.close());
    expect((await doctor([], other.env(PERSON))).failed).toMatchObject([
      {
        message: expect.stringContaining(`account ${other.account} has no ${site.cluster.vpc.id}`),
        fix: expect.stringContaining("credentials for the cluster's account"),
      },
    ]);
  });

  test('names the cluster name that is in the tags', async () => {
    expect((await doctor(['--cluster-name=staging'])).failed).toMatchObject([
      { name: 'cluster name', fix: expect.stringContaining('clusterName) to prod') },
    ]);
  });

  test("takes a profile's credentials and region", async () => {
    const { accessKeyId, secretAccessKey } = site.lab.credentials(PERSON);
    const AWS_CONFIG_FILE = join(site.plane.directory, 'aws-config');
    const lines = [`aws_access_key_id=${accessKeyId}`, `aws_secret_access_key=${secretAccessKey}`];
    await writeFile(AWS_CONFIG_FILE, ['[default]', `region=${REGION}`, ...lines].join('\n'));
    const unset = { AWS_ACCESS_KEY_ID: undefined, AWS_SECRET_ACCESS_KEY: undefined, AWS_REGION: undefined };
    expect((await doctor([], { ...unset, AWS_CONFIG_FILE })).checks.vpc).toMatchObject({ result: 'ok' });
  });

  test('with no credentials, says so and calls nothing', async () => {
    let calls = 0;
    const listener = await serveOnLoopback(async (_, __, response) => {
      calls++;
      response.writeHead(404).end();
    });
    onTestFinished(() => listener.close());
    const { checks } = await doctor([], { AWS_ACCESS_KEY_ID: undefined, AWS_ENDPOINT_URL: listener.url });
    expect(checks.credentials).toMatchObject({
      result: 'warning',
      fix: expect.stringContaining('--aws-node-role'),
    });
    expect(calls).toBe(0);
  });
});

test("addresses lists each load balancer's host name, with its Service and its fate", async () => {
  const { items } = JSON.parse((await run('addresses', '-o', 'json')).stdout) as { items: Account[] };
  const fates = items.map(({ address, services, outcome }) => [address, [services, outcome]]);
  expect(Object.fromEntries(fates)).toEqual({
    [hostnames.classic]: [['default/classic'], 'released'],
    [hostnames.nlb]: [['default/nlb'], 'released'],
    [hostnames.web]: [['default/web'], 'released'],
    [hostnames.port]: [['default/port'], 'released'],
    [hostnames.safe]: [['default/safe'], 'stays'],
  });

  const annotations = { 'external-dns.alpha.kubernetes.io/hostname': 'shop.example.com' };
  await site.plane.api.patch(`${SERVICES}/web`, { metadata: { annotations } });
  const { stdout } = await run('addresses');
  expect(stdout).toContain('leads nowhere, so first remove or repoint the DNS for shop.example.com');
  expect(stdout).not.toMatch(/stranger|project|quota/i);
});

describe('keep', () => {
  const protect = async (name: string) =>
    site.lab.elbv2.modifyLoadBalancerAttributes({
      LoadBalancerArn: (await site.balancerOf(name)).id,
      Attributes: [{ Key: 'deletion_protection.enabled', Value: 'true' }],
    });

  async function expectNotKept(subject: string, advice: string) {
    const { code, stdout, stderr } = await run('keep', subject, '-o', 'json');
    expect({ code, ...JSON.parse(stdout) }).toMatchObject({
      code: 1,
      items: [{ kept: false }],
      services: [],
    });
    expect(stderr).toContain(advice);
  }

  test.each([
    ['web', "add deletion_protection.enabled=true to the Service's annotation"],
    ['port', "add deletion_protection.enabled=true to the Service's annotation"],
    ['nlb', 'turn its deletion protection on in AWS'],
    ['classic', 'there is no way'],
  ])('leaves %s as it is, and says: %s', async (name, advice) => {
    const annotationsOf = async () => (await site.plane.api.get(`${SERVICES}/${name}`)).metadata.annotations;
    const before = await annotationsOf();
    await expectNotKept(name, advice);
    expect(await annotationsOf()).toEqual(before);
  });

  test('reads the protection of only the load balancer that is asked about', async () => {
    const since = site.lab.calls.length;
    await run('keep', 'nlb');
    const reads = site.lab.calls
      .slice(since)
      .filter(({ caller, action }) => caller === PERSON && action === 'DescribeLoadBalancerAttributes');
    expect(reads.map(({ params }) => params.LoadBalancerArn)).toEqual([(await site.balancerOf('nlb')).id]);
  });

  test('succeeds for what its own controller will leave', async () => {
    await protect('nlb');
    const { code, stdout } = await run('keep', 'nlb', `${hostnames.safe.toUpperCase()}.`);
    expect(code).toBe(0);
    expect(stdout).toContain(`Already kept: ${hostnames.nlb} of default/nlb`);
    expect(stdout).toContain(`Already kept: ${hostnames.safe} of default/safe`);
  });

  test('does not count on what binds only Mooring', async () => {
    await protect('web');
    const LoadBalancerNames = [(await site.balancerOf('classic')).name];
    await site.lab.elb.addTags({ LoadBalancerNames, Tags: tagList({ 'mooring-keep': '' }) });
    for (const name of ['web', 'classic'])
      await expectNotKept(name, 'the cloud controller deletes what it made, though Mooring would not');
  });

  test.each([
    [['nobody'], 'has no load balancer of default/nobody'],
    [['safe', '--undo', '--yes'], 'take off the protection or the tag that you set'],
  ])('refuses %j', async (args, why) => {
    expect(await run('keep', ...args)).toMatchObject({ code: 1, stderr: expect.stringContaining(why) });
  });
});

test('explain finds the Service of a host name or an ID in the cloud alone', async () => {
  const { id, groups } = await site.balancerOf('port');
  for (const subject of [hostnames.port, id, id.replace(/^.*?\//, ''), groups[0]]) {
    const { stdout, stderr } = await run('explain', subject);
    expect(stdout, stderr).toContain('default/port');
  }
  const { stderr } = await run('explain', 'sg-0123456789abcdef0');
  expect(stderr).toContain(`of sg-0123456789abcdef0 in this cluster or VPC ${site.cluster.vpc.id}`);
});

test('sweep --list-clusters needs no cluster name, which a sweep asks for', async () => {
  const flags = site.flags.filter((flag) => !flag.startsWith('--cluster-name'));
  const { stdout } = await site.run(['sweep', '--list-clusters', ...flags]);
  expect(stdout).toMatch(/^CLUSTER NAME .*\nprod .* alive /);
  expect((await site.run(['sweep', ...flags])).stderr).toContain("which on EKS is the cluster's");
});
