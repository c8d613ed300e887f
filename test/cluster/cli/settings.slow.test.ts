import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { CHART, ControlPlane, succeeded } from '../../lab/kube/index.js';
import { startSimulatedCloud, type SimulatedCloud } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { RECORDS } from '../../support/installed.js';
import { markedBalancer } from '../../support/operator.js';
import { mooring, start } from '../../support/program.js';

const USING = 'Using the settings of Deployment ops/mooring in context lab (occm, cluster name prod)';

let plane: ControlPlane;
let cloud: SimulatedCloud;
let cloudConf: string;
let leaked: string;

const install = (namespace: string, values: string) =>
  succeeded(plane.helm('install', 'mooring', CHART, '-n', namespace, '--set', `noWebhook=true,${values}`));

beforeAll(async () => {
  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  const content = (await cloud.gateway()).cloudConf();
  cloudConf = join(plane.directory, 'cloud.conf');
  writeFileSync(cloudConf, content);
  for (const name of ['ops', 'tenant']) {
    await plane.api.create('/api/v1/namespaces', { metadata: { name } });
    await plane.api.create(`/api/v1/namespaces/${name}/secrets`, {
      metadata: { name: 'cloud-config' },
      stringData: { 'cloud.conf': content },
    });
  }
  leaked = (await markedBalancer(cloud.as(), { service: 'shop/gone' })).address.floating_ip_address;
  await plane.api.create('/apis/apps/v1/namespaces/tenant/deployments', {
    metadata: { name: 'mooring', labels: { 'app.kubernetes.io/name': 'mooring' } },
    spec: {
      selector: { matchLabels: { app: 'mooring' } },
      template: {
        metadata: { labels: { app: 'mooring' } },
        spec: { containers: [{ name: 'main', image: 'any', args: ['serve', '--cluster-name=neighbour'] }] },
      },
    },
  });
});
afterAll(() => Promise.all([plane?.stop(), cloud?.stop()]));

test("with no install, a tenant's Deployment of the same name is not one", async () => {
  const { code, stderr } = await mooring(plane, 'sweep', `--cloud-config=${cloudConf}`);
  expect([code, stderr]).toEqual([1, expect.stringMatching(/^mooring: --cluster-name is missing[^\n]*\n$/)]);
});

describe('with an install', () => {
  beforeAll(async () => {
    await install('ops', 'clusterName=prod,sweep.delete=true,sweep.includeUntagged=true,sweep.minAge=0s');
    await eventually(() => plane.api.get(RECORDS));
  });

  test("a sweep takes its name and credentials, and neither its deletes nor the person's variables", async () => {
    const { stdout, stderr } = await start(plane, ['sweep', '-ojson'], { OS_CLOUD: 'another' }).exited;
    expect(stderr).toBe(`${USING}, and the credentials in Secret ops/cloud-config.\n`);
    expect(JSON.parse(stdout).findings).toContainEqual(
      expect.objectContaining({ address: leaked, verdict: 'orphan', deletion: null }),
    );
  });

  test('keep needs no flag', async () => {
    expect(await succeeded(mooring(plane, 'keep', leaked))).toContain('mooring-keep');
  });

  test('a name and credentials of your own leave the install out', async () => {
    const args = ['sweep', '-ojson', '--cluster-name=other', `--cloud-config=${cloudConf}`];
    expect(await mooring(plane, ...args)).toMatchObject({ code: 0, stderr: '' });
  });

  test("another cluster's name does not get the install's credentials", async () => {
    const { code, stderr } = await mooring(plane, 'sweep', '--cluster-name=other');
    expect(code).toBe(1);
    expect(stderr).toMatch(/ops\/mooring has another --cluster-name.*no OpenStack credentials found/s);
  });

  test('a cluster that is gone gets nothing from it', async () => {
    const { code, stderr } = await mooring(plane, 'sweep', '--cluster-id=old', '--cluster-gone');
    expect([code, stderr]).toEqual([1, expect.stringMatching(/^mooring: no OpenStack credentials found/)]);
  });

  test("your own credentials get the install's name only in the install's project", async () => {
    const sweep = async () => (await mooring(plane, 'sweep', `--cloud-config=${cloudConf}`)).stderr;
    expect(await sweep()).toMatch(/no record shows .*--cluster-name is missing/s);

    const now = new Date().toISOString();
    const { metadata } = await plane.api.create(RECORDS, {
      apiVersion: 'mooring.internal/v1alpha1',
      kind: 'LoadBalancerRecord',
      metadata: { name: 'any' },
      spec: {
        formatVersion: 1,
        clusterID: (await plane.api.get('/api/v1/namespaces/kube-system')).metadata.uid,
        convention: 'occm',
        fipTag: `mooring-svc-${'a'.repeat(20)}`,
        service: { namespace: 'default', name: 'web', createdAt: now },
        addresses: [],
        wishes: { keepAddress: false, pinnedAddresses: [], references: [] },
      },
      status: {
        ...{ phase: 'Active', since: now, reason: 'Watching', message: '' },
        ...{ clusterNames: [], matchedAddresses: [], sharers: [], resources: [] },
        scope: { project: 'elsewhere', region: 'RegionOne' },
      },
    });
    const refusal = await sweep();
    expect(refusal).toMatch(/works in project elsewhere.*--cluster-name is missing/s);

    const [, project] = /your credentials are for project (\S+)/.exec(refusal)!;
    await plane.api.patch(`${RECORDS}/${metadata.name}`, { status: { scope: { project } } });
    expect(await sweep()).toContain(`${USING}, with your own credentials.`);
  });
});
