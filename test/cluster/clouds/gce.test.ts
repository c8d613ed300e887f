/** What needs a cluster beside the guard: the sweep, the watch on the cluster ID, and the chart. */
import { pino } from 'pino';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { openGce } from '../../../src/clouds/gce/connect.js';
import { IngressUid } from '../../../src/clouds/gce/ingress-uid.js';
import { gce } from '../../../src/conventions/gce/index.js';
import { Audit } from '../../../src/record/audit.js';
import { connect, readClusterId } from '../../../src/kube/connect.js';
import { systemClock as clock } from '../../../src/support/clock.js';
import { remainingOrphans, type Report } from '../../../src/sweep/report.js';
import { Sweep } from '../../../src/sweep/sweep.js';
import { GLOBAL, INGRESS_UID, pathOf, PROJECT, REGION } from '../../lab/gce/index.js';
import { CHART, ControlPlane, succeeded } from '../../lab/kube/index.js';
import { eventually } from '../../lab/wait.js';
import { clientOptions, startSimulator } from '../../support/gce/client.js';
import { FIRST_ID, GceStage } from '../scenarios/gce/stage.js';

const log = pino({ level: 'silent' });

let plane: ControlPlane;
beforeAll(async () => void (plane = await ControlPlane.start()));
afterAll(() => plane?.stop());

test('the cluster ID is followed with get and watch on that one ConfigMap', async () => {
  const rbac = '/apis/rbac.authorization.k8s.io/v1/namespaces/kube-system';
  const metadata = { name: 'reader' };
  await plane.api.create('/api/v1/namespaces/kube-system/serviceaccounts', { metadata });
  const { api } = connect({ kubeconfig: await plane.kubeconfigFor('kube-system', 'reader') });
  const life = new AbortController();
  onTestFinished(() => life.abort());
  await expect(IngressUid.read({ api, clock, log })).rejects.toThrow('grant the permission');

  await plane.api.create(`${rbac}/roles`, {
    metadata,
    rules: [
      { apiGroups: [''], resources: ['configmaps'], resourceNames: ['ingress-uid'], verbs: ['get', 'watch'] },
    ],
  });
  await plane.api.create(`${rbac}/rolebindings`, {
    metadata,
    roleRef: { apiGroup: 'rbac.authorization.k8s.io', kind: 'Role', name: 'reader' },
    subjects: [{ kind: 'ServiceAccount', namespace: 'kube-system', name: 'reader' }],
  });
  let warnings = '';
  const watchful = pino({ level: 'warn' }, { write: (line) => void (warnings += line) });
  const id = await eventually(() => IngressUid.read({ api, clock, log: watchful }));
  void id.follow(life.signal);
  expect(id.current()).toBe('');

  const configMap = { metadata: { name: 'ingress-uid' }, data: { uid: 'federation' } };
  await plane.api.create('/api/v1/namespaces/kube-system/configmaps', configMap);
  await eventually(() => id.current() === 'federation');
  await plane.api.patch(INGRESS_UID, { data: { 'provider-uid': 'member' } });
  await eventually(() => id.current() === 'member');
  await plane.api.delete(INGRESS_UID);
  await eventually(() => id.current() === '');
  expect(warnings).toBe('');
});

/** An empty project, and a sweep of it that deletes all that it may. */
async function openProject() {
  const simulator = await startSimulator();
  const stage = await GceStage.open({ plane, simulator });
  const cloud = await openGce(clientOptions(simulator));
  const { api } = connect({ kubeconfig: plane.kubeconfig });
  onTestFinished(async () => void (await Promise.all([stage.close(), cloud.close(), api.close()])));
  const clusterId = await readClusterId(api);
  const sweep = async (plan?: Report) => {
    const limits = { includeUntagged: true, minAge: 0, maxDeletes: 100, deleteTimeout: 20_000 };
    const run = await Sweep.scan({
      ...limits,
      cloud,
      conventions: [gce({ region: REGION, project: PROJECT, networkProject: PROJECT })],
      clusterNames: () => ({ current: undefined, former: [] }),
      maxReadAge: 10_000,
      clusterId,
      cluster: { api, id: clusterId },
      plan,
      clock,
      log,
      audit: new Audit({ by: 'sweep', log, clock, history: undefined }),
    });
    await run.deleteOrphans();
    expect(run.report.problems).toEqual([]);
    return run.report;
  };
  return { stage, sweep };
}

test("the sweep removes leaks by plan only, and never what may be another cluster's working load balancer", async () => {
  const { stage, sweep } = await openProject();
  await stage.serve('under-the-old-id');
  await stage.changeClusterId();
  await stage.team.delete('under-the-old-id');
  await stage.team.gone('under-the-old-id');
  const live = await stage.serve('live');
  const anyones = await stage.serve('anyones', { spec: { externalTrafficPolicy: 'Local' } });
  await stage.serve('leaked');
  await stage.serve('on-our-nodes', { spec: { externalTrafficPolicy: 'Local' } });
  for (const name of ['anyones', 'leaked', 'on-our-nodes']) await stage.deleteUnattended(name);
  // With no cluster ID in a name and no instance in its pool, nothing ties it to this cluster.
  stage.user.update(pathOf(anyones.own.find((row) => pathOf(row).includes('/targetPools/'))), {
    instances: [],
  });
  const wanted = [...live.own, ...anyones.own, ...stage.rows(/k8s-2+-node/)];
  const paths = (rows = stage.rows()) => rows.map(pathOf).sort();

  const before = paths();
  const plan = await sweep();
  expect(paths()).toEqual(before);
  await sweep(plan);
  expect(paths()).toEqual(paths(wanted));
});

test.each([
  ['a backend service of its own', `a${'0'.repeat(31)}`],
  ["a shared backend service with this cluster's ID", `k8s-${FIRST_ID}-internal-tcp-nmv1-0123456789abcdef`],
])('the sweep leaves a working load balancer in another region, on %s', async (_, backendName) => {
  const { stage, sweep } = await openProject();
  const { user } = stage;
  const [name, elsewhere] = [`a${'0'.repeat(31)}`, 'projects/shop/regions/asia-east1'];
  const description = JSON.stringify({ 'kubernetes.io/service-name': 'sibling/web' });
  const check = user.insert(`${GLOBAL}/healthChecks`, { name: `k8s-${FIRST_ID}-node` });
  const backend = user.insert(`${elsewhere}/backendServices`, {
    name: backendName,
    description: backendName === name ? description : '',
    healthChecks: [check.selfLink],
  });
  user.insert(`${elsewhere}/forwardingRules`, { name, description, backendService: backend.selfLink });
  user.insert(`${GLOBAL}/firewalls`, { name: `k8s-fw-${name}`, description });

  const before = user.all();
  const plan = await sweep();
  await sweep(plan);
  expect(user.all()).toEqual(before);
  expect(remainingOrphans(plan)).toEqual([]);
});

test('the sweep takes no ID for superseded while the ConfigMap is missing', async () => {
  const { stage, sweep } = await openProject();
  const check = stage.user.insert(`${GLOBAL}/healthChecks`, { name: `k8s-${FIRST_ID}-node` });
  await plane.api.delete(INGRESS_UID);
  await sweep(await sweep());
  expect(stage.user.all()).toEqual([check]);
});

const template = (values: string) =>
  plane.helm('template', 'mooring', CHART, '--namespace=default', `--set=${values}`);
const ON_GCE = 'conventions={gce},gce.project=shop,gce.region=us-central1';

test('the chart mounts a key only if there is one, and grants the ConfigMap from any namespace', async () => {
  const input = await succeeded(template(ON_GCE));
  expect(input).not.toMatch(/cloud-config|--cluster-name|--gce-key-file/);
  expect(input).toContain('l4-regional-internal-legacy,networking.gke.io/l4-regional-external-legacy');
  expect(input).toMatch(/kind: ClusterRole\n((?!---)[^])*resourceNames:\s+- ingress-uid\n/);
  expect(input).not.toMatch(/namespace: "?kube-system/);

  const withKey = await succeeded(template(`${ON_GCE},gce.keySecret=mooring-key`));
  for (const line of [
    '--gce-key-file=/etc/mooring/gce/key.json',
    'mountPath: "/etc/mooring/gce"',
    'secretName: "mooring-key"',
  ]) {
    expect(withKey).toContain(line);
  }
});

test.each([
  ['conventions={gce},gce.project=shop', 'gce.region=REGION'],
  ['conventions={gce,capo}', 'set conventions={gce}'],
  ['gce.project=shop', 'set conventions={gce}'],
])('the chart refuses %s', async (values, fix) => {
  expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(fix) });
});
