import { once } from 'node:events';
import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { openStack } from '../../../src/clouds/openstack/index.js';
import { findController } from '../../../src/doctor/controller.js';
import { connect } from '../../../src/kube/connect.js';
import { writeFiles } from '../../support/files.js';

const PROGRAM = 'openstack-cloud-controller-manager';
const CONFIG = '--cloud-config=/etc/config/cloud.conf';

/** What doctor makes of a cluster whose kube-system has one Deployment, with this container. */
async function examine(container: object, { replicas = 1, conf = '[Global]\n' } = {}) {
  const spec = {
    containers: [
      { image: `${PROGRAM}:v1`, volumeMounts: [{ name: 'config', mountPath: '/etc/config' }], ...container },
    ],
    volumes: [{ name: 'config', secret: { secretName: 'login' } }],
  };
  const deployment = {
    metadata: { namespace: 'kube-system', name: 'occm' },
    spec: { replicas, template: { spec } },
  };
  const server = createServer(({ url = '' }, response) => {
    const items = url.includes('/kube-system/deployments') ? [deployment] : [];
    const secret = { data: { 'cloud.conf': btoa(conf) } };
    response.end(
      JSON.stringify(url.includes('/secrets/') ? secret : { metadata: { resourceVersion: '1' }, items }),
    );
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');

  const cluster = {
    server: `http://127.0.0.1:${(server.address() as AddressInfo).port}`,
    'insecure-skip-tls-verify': true,
  };
  const config = JSON.stringify({
    'current-context': 'a',
    clusters: [{ name: 'a', cluster }],
    contexts: [{ name: 'a', context: { cluster: 'a' } }],
  });
  const { api } = connect({ kubeconfig: writeFiles({ config })('config') });
  return findController(api, openStack.doctor.controller!).finally(() => api.close());
}

const byVariable = [CONFIG, '--cluster-name=$(NAME)'];
const fromConfigMap = { valueFrom: { configMapKeyRef: { name: 'occm', key: 'value' } } };

test.each([
  ['no flag', { args: [CONFIG] }, 'kubernetes'],
  ['an empty kubeconfig', { args: ['--kubeconfig=', CONFIG] }, 'kubernetes'],
  [
    'a kubeconfig only for its own clients',
    { args: [CONFIG, '--authentication-kubeconfig=/a'] },
    'kubernetes',
  ],
  ['a flag with an underscore', { args: [CONFIG, '--cluster_name=prod'] }, 'prod'],
  ['a flag in a script', { command: ['sh', '-c', `exec /occm ${CONFIG} \\\n --cluster-name=prod`] }, 'prod'],
  [
    'a variable that is set twice',
    { args: byVariable, env: ['old', 'prod'].map((value) => ({ name: 'NAME', value })) },
    'prod',
  ],
])('the cluster name of a controller with %s', async (_, container, name) => {
  const { clusterName, check } = await examine(container);
  expect(clusterName).toBe(name);
  expect(check.message).toContain(`clusterName=${name} `);
});

// Any guess is some other cluster's name, and the default is that of many.
test.each([
  ['a name from a ConfigMap', { args: byVariable, env: [{ name: 'NAME', ...fromConfigMap }] }],
  ['flags from a ConfigMap', { args: [CONFIG, '$(MORE)'], env: [{ name: 'MORE', ...fromConfigMap }] }],
  ["flags in a shell's variable", { command: ['sh', '-c', `/occm ${CONFIG} $MORE`] }],
  ['flags in a script of its image', { command: ['/start.sh'] }],
  ['only its name', { image: 'busybox', command: ['tail', '-F', `/var/log/${PROGRAM}.log`] }],
])('no cluster name is guessed for a workload with %s', async (_, container) => {
  const { clusterName, check } = await examine(container);
  expect(clusterName).toBeUndefined();
  expect(check.message).toMatch(/clusterName=NAME.*NAME is its --cluster-name, which cannot be read/);
});

test.each([
  { args: [CONFIG, '--cluster-name=guest', '--kubeconfig=/etc/guest/value'] },
  { args: [CONFIG, '--kubeconfig', '/etc/guest/value'] },
  { args: [CONFIG, '--kubeconfig=$(FILE)'], env: [{ name: 'FILE', ...fromConfigMap }] },
  { args: [CONFIG, '--master=https://guest.example'] },
  { command: ['sh', '-c', `exec /occm ${CONFIG} \\\n "--kubeconfig=/etc/guest/value"`] },
])('a controller that may serve another cluster gives no name, Secret or command: %j', async (container) => {
  const { check, ...values } = await examine(container);
  expect(values).toEqual({});
  expect(check.result).toBe('skipped');
  expect(check.message).toMatch(
    /^kube-system\/occm has a kubeconfig of its own, so it may serve another cluster/,
  );
  expect(check.message).not.toContain('helm install');
});

test('a controller that is scaled to zero may be a former one, and says nothing', async () => {
  const found = await examine({ args: [CONFIG, '--cluster-name=old'] }, { replicas: 0 });
  expect(found).toEqual({ check: expect.objectContaining({ result: 'skipped' }) });
});

test.each([
  ['/etc/config/ca.crt', false],
  ['"/etc/kubernetes/external-openstack-cacert.pem"', true],
])('with ca-file=%s, a values file is called for: %s', async (file, isNeeded) => {
  const { check } = await examine({ args: [CONFIG] }, { conf: `[Global]\nca-file=${file}\n` });
  expect(check.message).toContain('existingSecret=login');
  expect(check.message.includes('the values file')).toBe(isNeeded);
});
