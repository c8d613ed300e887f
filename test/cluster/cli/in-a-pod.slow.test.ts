/** What is different about a Pod, as far as it can be had without a kubelet. */
import { spawnSync } from 'node:child_process';
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, type AddressInfo } from 'node:net';
import { dirname, join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { ControlPlane, LabProcess, PROGRAM, Release, run, setNodes } from '../../lab/kube/index.js';
import { NODE, startSimulatedCloud, type LabCloud } from '../../lab/openstack/index.js';
import { renderCloudConf } from '../../lab/openstack/cloud-conf.js';
import { mooring, start } from '../../support/program.js';

const AS_PID_1 = ['--user', '--map-root-user', '--pid', '--kill-child'];

let plane: ControlPlane;
let cloud: LabCloud;
let release: Release;
let cloudConfig: string;
beforeAll(async () => {
  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  await setNodes(plane.api, [NODE]);
  // A path that is there on this machine too, as the Pod's is for a command in the Pod.
  cloudConfig = join(plane.directory, 'cloud.conf');
  writeFileSync(cloudConfig, renderCloudConf(cloud));
  const values = { clusterName: 'prod', replicaCount: 1, shutdownDelay: '0s', cloudConfig };
  release = await Release.install(plane, { cloudConfig: renderCloudConf(cloud), values, namespace: 'infra' });
});
afterAll(() => release?.stop().then(() => Promise.all([plane.stop(), cloud.stop()])));

test.runIf(spawnSync('unshare', [...AS_PID_1, 'true']).status === 0)(
  'as PID 1, it stops on a SIGTERM during start-up',
  async () => {
    const silent = createServer().listen(0, '127.0.0.1');
    onTestFinished(() => void silent.close());
    await once(silent, 'listening');
    const kubeconfig = join(plane.directory, 'silent');
    const url = `https://127.0.0.1:${(silent.address() as AddressInfo).port}`;
    writeFileSync(kubeconfig, readFileSync(plane.kubeconfig, 'utf8').replace(plane.url, url));
    const flags = ['--cluster-name=prod', `--kubeconfig=${kubeconfig}`, `--cloud-config=${cloudConfig}`];
    const pod = new LabProcess('unshare', [...AS_PID_1, process.execPath, PROGRAM, 'serve', ...flags]);
    onTestFinished(() => void pod.kill());

    const [connection] = await once(silent, 'connection');
    connection.on('error', () => undefined);
    const [child] = readFileSync(`/proc/${pod.pid}/task/${pod.pid}/children`, 'utf8').split(' ');
    process.kill(Number(child), 'SIGTERM');
    expect(await pod.exited).toMatchObject({ code: 143 });
  },
);

test("under kubectl exec, the commands work with the Pod's own account and files", async () => {
  const { env = [] } = release.replicas[0].spec.containers[0];
  const inPod = {
    ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
    KUBECONFIG: await plane.kubeconfigFor('infra', 'mooring'),
  };
  for (const command of ['status', 'addresses', 'history'])
    expect(await start(plane, [command], inPod).exited).toMatchObject({ code: 0 });
  const { stdout } = await start(plane, ['doctor'], inPod).exited;
  expect(stdout).toMatch(/ok +credentials [^]* 0 failed, 0 with a warning/);
});

test('test:pods refuses a cluster that is not marked as disposable', async () => {
  const PATH = `${dirname(plane.tools.kubectl)}:${process.env.PATH}`;
  const env = { PATH, HOME: plane.directory, KUBECONFIG: plane.kubeconfig };
  const outcome = await run('node_modules/.bin/vitest', ['run', '--project=pods'], { env });
  expect(outcome).toMatchObject({
    code: 1,
    output: expect.stringContaining('only for a cluster that you can lose'),
  });
  expect(await plane.api.find('/api/v1/namespaces/mooring-pods')).toBeUndefined();
});

test('uninstall does not finish while a Pod can still run', async () => {
  await release.stop();
  await plane.api.delete('/apis/coordination.k8s.io/v1/namespaces/infra/leases/mooring');
  const labels = { 'app.kubernetes.io/name': 'mooring', 'app.kubernetes.io/instance': 'mooring' };
  const spec = { serviceAccountName: 'mooring', containers: [{ name: 'mooring', image: 'mooring' }] };
  await plane.api.create('/api/v1/namespaces/infra/pods', { metadata: { name: 'starting', labels }, spec });
  const uninstall = () => mooring(plane, 'uninstall', '--yes', '-n', 'infra', '--timeout=5s');

  expect(await uninstall()).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('Pod starting in infra can still run'),
  });
  await plane.api.delete('/api/v1/namespaces/infra/pods/starting');
  expect(await uninstall()).toMatchObject({ code: 0 });
});
