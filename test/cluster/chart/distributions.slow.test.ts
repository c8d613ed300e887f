/** Each distribution's Secret, as it lays it out, through the chart's own mounts and arguments. */
import { existsSync, readdirSync } from 'node:fs';
import { rootCertificates } from 'node:tls';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { parse } from 'yaml';
import { CHART, ControlPlane, succeeded } from '../../lab/kube/index.js';
import { Replica } from '../../lab/kube/replica.js';
import { renderCloudConf } from '../../lab/openstack/cloud-conf.js';
import { startSimulatedCloud, type LabCloud } from '../../lab/openstack/index.js';
import { doctor } from '../../support/doctor.js';
import { markedAddress } from '../../support/operator.js';

const [CA] = rootCertificates;

let plane: ControlPlane;
let cloud: LabCloud;
beforeAll(async () => {
  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  await markedAddress(cloud.as(), { service: 'shop/web', cluster: 'seen' });
});
afterAll(() => Promise.all([plane?.stop(), cloud?.stop()]));

const conf = (caFile?: string) => renderCloudConf(cloud, { global: caFile ? { 'ca-file': caFile } : {} });
function cloudsYaml(more = {}) {
  const { id, secret } = cloud.accounts.demo.applicationCredential;
  const auth = {
    auth_url: cloud.authUrl,
    application_credential_id: id,
    application_credential_secret: secret,
  };
  return JSON.stringify({ clouds: { openstack: { auth, auth_type: 'v3applicationcredential', ...more } } });
}

type Objects = Record<string, Record<string, string>>;

/** By the name of the values file, if there is one. */
const LAYOUTS: Record<string, () => { secrets: Objects; configMaps?: Objects }> = {
  'upstream, RKE2, and a Secret of your own': () => ({
    secrets: { 'cloud-config': { 'cloud.conf': conf() } },
  }),
  "Magnum's Cluster API driver": () => ({
    secrets: { 'cloud-config': { 'cloud.conf': conf('/etc/config/ca.crt'), 'ca.crt': CA } },
  }),
  scs: () => ({ secrets: { 'cloud-config': { 'cloud.conf': conf('/etc/config/cacert'), cacert: CA } } }),
  'magnum-capi-helm': () => ({
    secrets: {
      'cloud-config': {
        'cloud.conf':
          '[Global]\nuse-clouds=true\nclouds-file=/etc/config/clouds.yaml\ncloud=openstack\nca-file=/etc/config/cacert\n',
        'clouds.yaml': cloudsYaml(),
        cacert: CA,
      },
    },
  }),
  scs2: () => ({ secrets: { 'clouds-yaml': { 'clouds.yaml': cloudsYaml() } } }),
  kubespray: () => ({
    secrets: {
      'external-openstack-cloud-config': {
        'cloud.conf': conf('/etc/kubernetes/external-openstack-cacert.pem'),
        'ca.cert': CA,
      },
    },
  }),
  kubeone: () => ({ secrets: { 'cloud-config': { 'cloud-config': conf() } } }),
  kops: () => ({ secrets: { 'openstack-project': { 'cloud.config': conf() } } }),
  kubermatic: () => ({
    secrets: { 'cloud-config-csi': { config: conf() } },
    configMaps: { 'ca-bundle': { 'ca-bundle.pem': CA } },
  }),
  openshift: () => ({
    secrets: { 'openstack-cloud-credentials': { 'clouds.yaml': cloudsYaml() } },
    configMaps: { 'ccm-trusted-ca': { 'ca-bundle.crt': CA } },
  }),
};

let namespaces = 0;

/** Runs a command that only logs in and lists, in place of `serve`, with the Pod's cloud flags and volumes. */
async function listAsThePod(
  { secrets, configMaps = {} }: ReturnType<(typeof LAYOUTS)[string]>,
  ...helmFlags: string[]
) {
  const namespace = `layout-${++namespaces}`;
  const create = (kind: string, name: string, rest = {}) =>
    plane.api.create(`/api/v1/namespaces/${namespace}/${kind}`, { metadata: { name }, ...rest });
  await plane.api.create('/api/v1/namespaces', { metadata: { name: namespace } });
  await create('serviceaccounts', 'mooring');
  for (const [name, stringData] of Object.entries(secrets)) await create('secrets', name, { stringData });
  for (const [name, data] of Object.entries(configMaps)) await create('configmaps', name, { data });

  const rendering = plane.helm(
    'template',
    CHART,
    '--set=clusterName=a',
    '-s',
    'templates/deployment.yaml',
    ...helmFlags,
  );
  const { spec } = parse(await succeeded(rendering)).spec.template;
  const [container] = spec.containers;
  container.args = [
    'sweep',
    '--list-clusters',
    ...container.args.filter((arg: string) => arg.startsWith('--cloud')),
  ];
  const replica = new Replica(plane, namespace, spec, { env: { MOORING_INSTALL: '' } });
  onTestFinished(() => replica.remove());
  return (await replica.launch()).exited;
}

test.each(Object.keys(LAYOUTS))('logs in with the Secret of %s', async (name) => {
  const file = `${CHART}/distributions/${name}.yaml`;
  const outcome = listAsThePod(LAYOUTS[name](), ...(existsSync(file) ? [`--values=${file}`] : []));
  expect(await succeeded(outcome)).toMatch(/^seen +1 /m);
});

test('every values file has its layout here', () => {
  const files = readdirSync(`${CHART}/distributions`).map((file) => file.replace('.yaml', ''));
  expect(Object.keys(LAYOUTS)).toEqual(expect.arrayContaining(files));
});

test('a Secret or a key that is not where the chart looks gets the value to change', async () => {
  expect((await listAsThePod(LAYOUTS.kops())).stderr).toContain('existingSecret names a Secret');
  expect((await listAsThePod(LAYOUTS.kubeone())).stderr).toContain(
    "the Secret has cloud-config, so end the chart's cloudConfig",
  );
});

test("before an install, doctor finds the controller's Secret and name, and no tenant's", async () => {
  const runController = (namespace: string, clusterName: string) =>
    plane.api.create(`/apis/apps/v1/namespaces/${namespace}/daemonsets`, {
      metadata: { name: 'occm' },
      spec: {
        selector: { matchLabels: { app: 'occm' } },
        template: {
          metadata: { labels: { app: 'occm' } },
          spec: {
            containers: [
              {
                ...{ name: 'occm', image: 'openstack-cloud-controller-manager:v1.34.0' },
                args: ['--cluster-name=$(NAME)', '--cloud-config', '/etc/kubernetes/cloud.config'],
                env: [{ name: 'NAME', value: clusterName }],
                volumeMounts: [{ name: 'config', mountPath: '/etc/kubernetes' }],
              },
            ],
            volumes: [{ name: 'config', secret: { secretName: 'openstack-project' } }],
          },
        },
      },
    });
  await runController('default', 'forged');
  expect((await doctor(plane))['helm values']).toMatch(/^skipped/);

  await runController('kube-system', 'prod.k8s.local');
  const secret = { metadata: { name: 'openstack-project' }, stringData: { 'cloud.config': conf() } };
  await plane.api.create('/api/v1/namespaces/kube-system/secrets', secret);
  const checks = await doctor(plane);
  expect(checks['helm values']).toContain(
    'helm install mooring charts/mooring -n kube-system --set-string clusterName=prod.k8s.local ' +
      '--set existingSecret=openstack-project --set cloudConfig=/etc/kubernetes/cloud.config',
  );
  expect(checks.credentials).toBe('ok: logged in with Secret kube-system/openstack-project');
});
