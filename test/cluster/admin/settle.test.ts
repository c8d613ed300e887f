import { afterAll, beforeAll, expect, test } from 'vitest';
import { CHART, ControlPlane, succeeded } from '../../lab/kube/index.js';
import { eventually } from '../../lab/wait.js';
import { mooring, onTerminal } from '../../support/program.js';

const SERVICES = '/api/v1/namespaces/default/services';
const RECORDS = '/apis/mooring.internal/v1alpha1/loadbalancerrecords';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await ControlPlane.start();
  const values = 'clusterName=prod,noWebhook=true';
  await succeeded(plane.helm('install', 'mooring', CHART, '-n', 'kube-system', '--set', values));
  await eventually(() => plane.api.get(RECORDS));
});
afterAll(() => plane?.stop());

const create = (name: string, type: string, finalizers: string[] = []) =>
  plane.api.create(SERVICES, { metadata: { name, finalizers }, spec: { type, ports: [{ port: 80 }] } });

/** Gives a new Service an Unverified record, and returns the record's path. */
async function unverified(name: string, type: string, finalizers?: string[], namespace = 'default') {
  const { uid } = (await create(name, type, finalizers)).metadata;
  const now = new Date().toISOString();
  await plane.api.create(RECORDS, {
    apiVersion: 'mooring.internal/v1alpha1',
    kind: 'LoadBalancerRecord',
    metadata: { name: uid },
    spec: {
      formatVersion: 1,
      clusterID: 'any',
      convention: 'occm',
      fipTag: `mooring-svc-${'a'.repeat(20)}`,
      service: { namespace, name, createdAt: now },
      addresses: ['203.0.113.7'],
      wishes: { keepAddress: false, pinnedAddresses: [], references: [] },
    },
    status: {
      phase: 'Unverified',
      since: now,
      reason: 'Unverified',
      message: 'No resource has the address.',
      clusterNames: [],
      matchedAddresses: [],
      sharers: [],
      resources: [],
    },
  });
  return `${RECORDS}/${uid}`;
}

test('settle refuses while a finalizer holds the Service, and is not put off by a later namesake', async () => {
  const record = await unverified('web', 'LoadBalancer', ['example.com/dns']);
  await plane.api.delete(`${SERVICES}/web`);
  expect(await mooring(plane, 'settle', 'web', '--yes')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('default/web still exists, held by example.com/dns'),
  });
  expect(await plane.api.find(record)).toBeDefined();

  await plane.api.patch(`${SERVICES}/web`, { metadata: { finalizers: null } });
  await create('web', 'LoadBalancer');
  await succeeded(mooring(plane, 'settle', 'web', '--yes'));
  expect(await plane.api.find(record)).toBeUndefined();
});

test.runIf(process.platform === 'linux')(
  'settle names the cluster, and ends the record of a Service that lives on as another type',
  async () => {
    const record = await unverified('internal', 'ClusterIP');
    const said = await succeeded(onTerminal(plane, ['settle', 'internal'], { input: 'y\n' }));
    expect(said).toContain(`Using context lab at ${plane.url}.`);
    expect(await plane.api.find(record)).toBeUndefined();
  },
);

test('with -A, a name must be that of one record, and --all leaves what a Service still needs', async () => {
  const elsewhere = async (name: string, namespace: string) => {
    const record = await unverified(name, 'ClusterIP', [], namespace);
    await plane.api.delete(`${SERVICES}/${name}`);
    return record;
  };
  const records = [
    await elsewhere('api', 'shop'),
    await elsewhere('api', 'blog'),
    await elsewhere('only', 'shop'),
  ];
  const needed = await unverified('live', 'LoadBalancer');
  const left = async () =>
    (await Promise.all([...records, needed].map((path) => plane.api.find(path)))).map(Boolean);

  expect((await mooring(plane, 'settle', 'api', '-A', '-y')).stderr).toMatch(/several .*\(blog\/api\)/);
  expect((await mooring(plane, 'settle', '-A', '-y')).stderr).toContain('or pass --all');
  await succeeded(mooring(plane, 'settle', 'only', '-A', '-y'));
  expect(await left()).toEqual([true, true, false, true]);

  const { code, stdout, stderr } = await mooring(plane, 'settle', '--all', '-A', '-y', '-ojson');
  expect([code, JSON.parse(stdout).items.length]).toEqual([1, 2]);
  expect(stderr).toContain('default/live still exists');
  expect(await left()).toEqual([false, false, false, true]);
});
