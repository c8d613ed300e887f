import type { V1PodSpec } from '@kubernetes/client-node';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { parseAllDocuments } from 'yaml';
import {
  isAnnotated,
  isAnnotatedInCel,
} from '../../../src/conventions/aws/load-balancer-controller/service.js';
import { ServiceSchema } from '../../../src/kube/service.js';
import { CHART, ControlPlane, succeeded, type Values } from '../../lab/kube/index.js';
import { freePort } from '../../lab/net.js';
import { expectEventually } from '../../lab/expect.js';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await ControlPlane.start();
});
afterAll(() => plane?.stop());

const AWS = { vpcId: 'vpc-0123456789abcdef0', region: 'eu-west-1' };
const onAws = (more: object = {}) => ({ conventions: ['aws'], aws: { ...AWS, ...more } });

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
    [{ conventions: ['gce', 'occm'] }, 'set conventions={gce}'],
    [{ ...onAws(), conventions: ['aws', 'occm'] }, 'set conventions={aws}'],
    [{ aws: AWS }, 'aws.vpcId has no effect'],
    [{ ...onAws(), gce: { project: 'shop' } }, 'gce.project has no effect'],
    [{ ...onAws(), clusterName: undefined }, '--set clusterName=NAME'],
    [onAws({ vpcId: undefined }), '--set aws.vpcId='],
    [onAws({ region: undefined }), '--set aws.region='],
    [onAws({ vpcId: 'subnet-01234567' }), 'vpcId'],
    [onAws({ region: 'eu-west-1a' }), 'region'],
    [onAws({ endpoint: 'ec2.example' }), 'endpoint'],
  ])('refuses %o', async (values, culprit) => {
    expect(await template(values)).toMatchObject({ code: 1, stderr: expect.stringContaining(culprit) });
  });

  test("for private GKE, the API server's calls go to port 10250 of each Pod", async () => {
    const values = { webhookPort: 10250, networkPolicy: { enabled: true } };
    const objects = parseAllDocuments(await succeeded(template(values))).map((document) => document.toJS());
    const specOf = (kind: string) => objects.find((object) => object?.kind === kind).spec;
    const [{ args, ports }] = specOf('Deployment').template.spec.containers;
    const [{ targetPort }] = specOf('Service').ports;
    expect(ports).toContainEqual(expect.objectContaining({ name: targetPort, containerPort: 10250 }));
    expect(args).toContain('--webhook-port=10250');
    expect(specOf('NetworkPolicy').ingress[0].ports).toContainEqual({ port: targetPort });
  });

  test('for Autopilot, a release in another namespace makes nothing in kube-system', async () => {
    const flags = [
      '--namespace=mooring',
      '--set=conventions={gce},gce.project=demo-project,gce.region=europe-west1',
    ];
    const manifest = await succeeded(plane.helm('template', 'mooring', CHART, ...flags));
    const namespaces = parseAllDocuments(manifest).flatMap(
      (document) => document.toJS()?.metadata.namespace ?? [],
    );
    expect(new Set(namespaces)).toEqual(new Set(['mooring']));
  });

  test('a slow start has minutes before the liveness probe judges it', async () => {
    const [
      {
        containers: [{ startupProbe, livenessProbe }],
      },
    ] = await podsOf();
    expect(startupProbe!.httpGet).toEqual(livenessProbe!.httpGet);
    expect(startupProbe!.periodSeconds! * startupProbe!.failureThreshold!).toBeGreaterThanOrEqual(120);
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

    test("AWS gets no Secret, and the node's role only if asked", async () => {
      const settingsOf = async (values: Values) => {
        const [{ args, env }] = (await podsOf(values))[0].containers;
        const variables = env!.map(({ name, value }) => `${name}=${value}`);
        return [...args!, ...variables].filter((each) => /^(--aws-|AWS_)/.test(each)).sort();
      };
      const always = [`--aws-vpc-id=${AWS.vpcId}`, '--aws-region=eu-west-1'];
      expect(await credentialsOf(onAws())).toEqual({ flags: [], secrets: [] });
      expect(await settingsOf(onAws())).toEqual([...always, 'AWS_EC2_METADATA_DISABLED=true'].sort());
      expect(await settingsOf(onAws({ nodeRole: true }))).toEqual([...always, '--aws-node-role'].sort());
    });

    test.each([
      [{}, 1000],
      [{ runAsGroup: 1000680000 }, 1000680000],
      [{ fsGroup: 0 }, 0],
      [{ runAsUser: null, runAsGroup: null }, undefined],
    ])("on AWS, with %o, the group of the Pod's token is %s", async (podSecurityContext, group) => {
      const [{ securityContext }] = await podsOf({ ...onAws(), podSecurityContext });
      expect(securityContext!.fsGroup).toBe(group);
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

describe('on AWS, with no replica running', () => {
  const SERVICES = '/api/v1/namespaces/default/services?dryRun=All';
  const PREFIX = 'service.beta.kubernetes.io/aws-load-balancer-';
  const services = [undefined, 'nlb', 'nlb-ip', 'external', 'NLB-IP', ''].flatMap((type) =>
    [undefined, 'ip', 'instance', 'alb'].map((targets) => ({
      metadata: {
        name: 'web',
        annotations: { [`${PREFIX}type`]: type, [`${PREFIX}nlb-target-type`]: targets },
      },
      spec: { type: 'NodePort', ports: [{ port: 80 }] },
    })),
  );

  /** With Fail, a refusal shows that the API server tried to call. */
  async function expectCalledForTheAnnotated() {
    const wanted = services.map((each) => isAnnotated(ServiceSchema.parse(JSON.parse(JSON.stringify(each)))));
    expect(wanted.filter(Boolean)).toHaveLength(6);
    await expectEventually(async () => {
      const replies = await Promise.all(services.map((each) => plane.api.request('POST', SERVICES, each)));
      const outcomes = replies.map(({ status, body }) =>
        status === 201 ? false : String(body.message).includes('failed calling webhook') || body.message,
      );
      expect(outcomes).toEqual(wanted);
    });
  }

  test('the webhooks are called for the Services of other types that the controller serves', async () => {
    const values = { ...onAws(), clusterName: 'lab', webhook: { failurePolicy: 'Fail' } };
    const args = ['upgrade', '--install', 'mooring', CHART, '-n', 'kube-system', '--values=-'];
    const input = JSON.stringify({ ...values, service: { port: await freePort() } });
    const notes = await succeeded(plane.spawn('helm', args, { input }).exited);
    expect(notes).toContain('the ServiceAccount kube-system/mooring needs a role');
    await expectCalledForTheAnnotated();

    // The program's own expression, with which a drain refuses new load balancers, picks the same ones.
    const path = '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/mooring';
    const matchOnly = (value: string) =>
      plane.api.patch(path, [{ op: 'add', path: '/webhooks/0/matchConditions/0/expression', value }], 'json');
    await matchOnly('true');
    await expectEventually(() => expect(plane.api.create(SERVICES, services[0])).rejects.toThrow('"mutate.'));
    await matchOnly(isAnnotatedInCel('object'));
    await expectCalledForTheAnnotated();
  });
});
