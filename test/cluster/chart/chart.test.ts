import type { V1PodSpec } from '@kubernetes/client-node';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import { CHART, ControlPlane, succeeded, type Values } from '../../lab/kube/index.js';
import { freePort } from '../../lab/net.js';
import { expectEventually } from '../../lab/expect.js';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await ControlPlane.start();
});
afterAll(() => plane?.stop());

const template = (values: Values = {}) =>
  plane.spawn('helm', ['template', 'mooring', CHART, '--namespace=kube-system', '--values=-'], {
    input: JSON.stringify({ clusterName: 'lab', ...values }),
  }).exited;

/** Of the Deployment, and then of each hook. */
async function podsOf(values?: Values): Promise<V1PodSpec[]> {
  const objects = parseAllDocuments(await succeeded(template(values))).map((document) => document.toJS());
  return ['Deployment', 'Job', 'Pod'].map((kind) => {
    const { spec } = objects.find((object) => object?.kind === kind);
    return spec.template?.spec ?? spec;
  });
}

describe('rendering', () => {
  test('gives the same bytes every time, with no caBundle for an upgrade to wipe', async () => {
    const manifest = await succeeded(template());
    expect(await succeeded(template())).toBe(manifest);
    expect(manifest).not.toContain('caBundle:');
  });

  test.each([
    [{ clusterName: undefined }, '--set clusterName=NAME'],
    [{ clustername: 'lab' }, 'clustername'],
    [{ image: { tags: 'v1' } }, 'tags'],
    [{ webhook: { namespaceSelector: { team: 'net' } } }, 'team'],
    [{ mode: 'enforcing' }, 'mode'],
    [{ settle: '10 minutes' }, 'settle'],
    [{ resync: '0s' }, 'resync'],
    [{ formerClusterNames: ['a,b'] }, 'formerClusterNames'],
    [{ securityContext: { readOnlyRootFilesytem: true } }, 'readOnlyRootFilesytem'],
    [{ podSecurityContext: { fsgroup: 1 } }, 'fsgroup'],
    [{ resync: '0.5h', metrics: { prometheusRule: { enabled: true } } }, 'cloudSilenceSeconds'],
  ])('refuses %o', async (values, culprit) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(culprit) });
  });

  test('with every option set, gives objects that the API server accepts', async () => {
    const digest = `sha256:${'0'.repeat(64)}`;
    const values = {
      name: 'anchor',
      conventions: ['occm', 'capo'],
      maxHold: '1h30m',
      namespaces: ['default', 'b'],
      cloud: 'prod',
      cloudRegion: 'north',
      formerClusterNames: ['old', 'cluster.local'],
      maxReadAge: '20s',
      cloudConfig: '/etc/openstack/clouds.yaml',
      caFile: { configMap: 'roots' },
      proxy: { httpsProxy: 'http://proxy.example:3128' },
      tls: { existingSecret: 'issued' },
      webhook: { annotations: { a: 'b' }, namespaceSelector: { matchLabels: { team: 'net' } } },
      image: { registry: 'registry.example', digest },
      imagePullSecrets: [{ name: 'pull' }],
      commonLabels: { team: 'net' },
      podLabels: { tier: 'system' },
      hostNetwork: true,
      strategy: { type: 'Recreate' },
      priorityClassName: 'system-cluster-critical',
      tolerations: [{ operator: 'Exists' }],
      networkPolicy: { enabled: true, from: [{ ipBlock: { cidr: '192.0.2.0/24' } }] },
      affinity: { nodeAffinity: {}, podAntiAffinity: {} },
      podAnnotations: { a: 'b' },
      extraArgs: ['--log-level=debug'],
      extraEnv: [{ name: 'TZ', value: 'UTC' }],
      extraVolumes: [{ name: 'tmp', emptyDir: {} }],
      extraVolumeMounts: [{ name: 'tmp', mountPath: '/tmp' }],
    };
    const input = await succeeded(template(values));
    // A dry run does not make the account that the test's Pod names.
    await plane.api.create('/api/v1/namespaces/kube-system/serviceaccounts', {
      metadata: { name: 'anchor-test' },
    });
    await succeeded(
      plane.spawn('kubectl', ['apply', '--server-side', '--dry-run=server', '-f', '-'], { input }).exited,
    );

    expect(input).not.toContain('resources: [secrets]');
    expect(input).toContain('resources: [openstackclusters,');
    const containers = (await podsOf(values)).map(({ containers }) => containers[0]);
    for (const { image } of containers) expect(image).toBe(`registry.example/mooring@${digest}`);
    const [{ args }] = containers;
    expect(args).toEqual(
      expect.arrayContaining(['--max-hold=1h30m', '--namespaces=default,b', '--tls-dir=/etc/mooring/tls']),
    );
    expect(args).toEqual(
      expect.arrayContaining([
        '--cloud-region=north',
        '--former-cluster-names=old,cluster.local',
        '--max-read-age=20s',
      ]),
    );
  });

  describe('credentials', () => {
    const gce = { project: 'shop', region: 'us-central1' };
    const credentialsOf = async (values: Values) => {
      const [{ containers, volumes }] = await podsOf(values);
      return {
        flags: containers[0].args!.filter((arg) => /^--(cloud-config|gce-(workload|key|token))/.test(arg)),
        secrets: (volumes ?? []).map(({ secret }) => secret?.secretName),
      };
    };

    test.each([
      ['workload identity by default', {}, [], ['--gce-workload-identity'], []],
      ['a key in its place', { keySecret: 'key' }, [], ['--gce-key-file=/etc/mooring/gce/key.json'], ['key']],
      ['no credential for another endpoint', { endpoint: 'https://compute.example/v1' }, [], [], []],
      [
        'workload identity for another endpoint, if asked',
        { endpoint: 'https://compute.example/v1' },
        ['--gce-workload-identity'],
        ['--gce-workload-identity'],
        [],
      ],
    ])('gce gets %s', async (_, more, extraArgs, flags, secrets) => {
      const values = { conventions: ['gce'], gce: { ...gce, ...more }, extraArgs };
      expect(await credentialsOf(values)).toEqual({ flags, secrets });
    });

    test('OpenStack gets no workload identity', async () => {
      const { flags } = await credentialsOf({});
      expect(flags).toEqual(['--cloud-config=/etc/config/cloud.conf']);
    });
  });

  test('gives Pods that pass the restricted Pod Security level', async () => {
    const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
    await plane.api.create('/api/v1/namespaces', { metadata: { name: 'strict', labels } });
    const admit = (spec: V1PodSpec) =>
      plane.api.create('/api/v1/namespaces/strict/pods?dryRun=All', { metadata: { name: 'mooring' }, spec });

    for (const pod of await podsOf()) {
      const account = { metadata: { name: pod.serviceAccountName } };
      await plane.api.create('/api/v1/namespaces/strict/serviceaccounts', account);
      await admit(pod);
    }
    const [onHost] = await podsOf({ hostNetwork: true });
    await expect(admit(onHost)).rejects.toThrow('violates PodSecurity "restricted');
  });
});

describe('installed, with no replica running', () => {
  const SERVICES = '/api/v1/namespaces/default/services';
  const service = (name: string, type: string, finalizers: string[] = []) => ({
    metadata: { name, finalizers },
    spec: { type, ports: [{ port: 80 }] },
  });
  const balancer = service('balancer', 'LoadBalancer');
  const held = service('held', 'ClusterIP', ['mooring.internal/wait-for-cloud-resources']);

  beforeAll(async () => {
    const values = `clusterName=lab,service.port=${await freePort()}`;
    await succeeded(plane.helm('install', 'mooring', CHART, '-n', 'kube-system', '--set', values));
  });

  test("the webhooks fail open, and are called only for Mooring's Services", async () => {
    for (const each of [balancer, held]) await plane.api.create(SERVICES, each);

    // With Fail, a refusal shows that the API server tried to call.
    const flags = ['-n', 'kube-system', '--reuse-values', '--set', 'webhook.failurePolicy=Fail'];
    await succeeded(plane.helm('upgrade', 'mooring', CHART, ...flags));
    for (const name of ['balancer', 'held']) {
      const path = `${SERVICES}/${name}`;
      const edit = { metadata: { annotations: { a: 'b' } } };
      await expectEventually(() =>
        expect(plane.api.delete(`${path}?dryRun=All`)).rejects.toThrow('"validate.mooring'),
      );
      await expect(plane.api.patch(`${path}/status`, edit)).rejects.toThrow('"mutate.mooring');
    }

    await plane.api.create(SERVICES, service('plain', 'ClusterIP'));
    await plane.api.patch(`${SERVICES}/plain`, { metadata: { finalizers: ['example.com/other'] } });
    await plane.api.delete(`${SERVICES}/plain`);
  });

  test.each([
    ['get secrets/mooring-tls', 'yes'],
    ['get secrets/cloud-config', 'no'],
    ['list secrets', 'no'],
    ['create secrets', 'no'],
    ['create secrets/other', 'no'],
    ['update loadbalancerrecords', 'no'],
    ['delete services', 'no'],
    ['list nodes', 'yes'],
    ['watch nodes', 'yes'],
    ['patch nodes', 'no'],
    ['create leases', 'no'],
    ['update leases/kube-scheduler', 'no'],
    ['patch mutatingwebhookconfigurations/other', 'no'],
  ])('may Mooring %s? %s', async (action, answer) => {
    const as = ['-n', 'kube-system', '--as=system:serviceaccount:kube-system:mooring'];
    expect((await plane.kubectl('auth', 'can-i', ...action.split(' '), ...as)).stdout.trim()).toBe(answer);
  });
});
