import type { V1Deployment, V1Service } from '@kubernetes/client-node';
import { afterAll, beforeAll, expect, test } from 'vitest';
import { ControlPlane, Release, setNodes, type KubeObject } from '../../lab/kube/index.js';
import { NODE, startSimulatedCloud, type Gateway, type LabCloud } from '../../lab/openstack/index.js';
import { eventually } from '../../lab/wait.js';
import { start } from '../../support/program.js';

const FINALIZER = 'mooring.internal/wait-for-cloud-resources';
const SERVICES = '/api/v1/namespaces/default/services';
const DEPLOYMENT = '/apis/apps/v1/namespaces/infra/deployments/mooring';

let plane: ControlPlane;
let cloud: LabCloud;
let gateway: Gateway;
let release: Release;

beforeAll(async () => {
  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  await setNodes(plane.api, [NODE]);
  gateway = await cloud.gateway();
  release = await Release.install(plane, {
    namespace: 'infra',
    cloudConfig: gateway.cloudConf(),
    values: {
      clusterName: 'prod',
      mode: 'hold',
      resync: '1s',
      leaseDuration: '4s',
      shutdownDelay: '0s',
      webhook: { failurePolicy: 'Fail' },
    },
  });
});
afterAll(() => Promise.all([release?.stop(), plane?.stop(), cloud?.stop()]));

const uninstall = (...args: string[]) => start(plane, ['uninstall', ...args]).exited;
const read = (name: string) => plane.api.find<KubeObject & V1Service>(`${SERVICES}/${name}`);
const replicas = async () => (await plane.api.get<V1Deployment>(DEPLOYMENT)).spec?.replicas;
const webhooks = async () =>
  (await plane.kubectl('get', 'mutatingwebhookconfigurations,validatingwebhookconfigurations', '-oname'))
    .stdout;

/** A Service whose record owns a load balancer, which nobody deletes in hold mode. */
async function holding(name: string, finalizers: string[] = []) {
  const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
  await plane.api.create(SERVICES, { metadata: { name, finalizers }, spec });
  const balancer = await cloud.as().createLoadBalancer({ name: `kube_service_prod_default_${name}` });
  await eventually(async () => (await read(name))?.status?.conditions?.[0].reason === 'InUse');
  return balancer;
}

test('changes nothing unless confirmed, nor in the wrong namespace, nor to a stranger of that name', async () => {
  await plane.kubectl('create', 'deployment', 'dns', '-n', 'infra', '--image=dns');
  const refusals = await Promise.all([
    uninstall(),
    uninstall('--yes', '-n', 'default'),
    uninstall('--yes', '-n', 'infra', '--name', 'dns'),
  ]);
  expect(refusals).toMatchObject([
    { code: 1, stderr: expect.stringContaining('pass --yes') },
    { code: 1, stderr: expect.stringContaining('pass -n infra') },
    { code: 1, stderr: expect.stringContaining('is not Mooring') },
  ]);
  expect(await replicas()).toBe(2);
  expect(await webhooks()).toMatch(/mutating.*\n.*validating/);
});

test('releases nothing until the guard has stopped, then everything, and lists what is left', async () => {
  const [live, stuck] = await Promise.all([holding('live', ['example.com/other']), holding('stuck')]);
  await plane.api.delete(`${SERVICES}/stuck`);

  const early = await uninstall('--yes', '--timeout=1s');
  expect(early).toMatchObject({
    code: 1,
    stderr: expect.stringContaining('still holds Lease infra/mooring'),
  });
  expect((await read('stuck'))?.metadata.finalizers).toEqual([FINALIZER]);
  expect(await replicas()).toBe(0);

  const run = start(plane, ['uninstall', '--yes']);
  await eventually(() => run.stdout.includes('Waiting for the guard'), { signal: run.ended });
  await release.rollOut();
  const { code, stdout } = await run.exited;

  expect(code).toBe(0);
  expect(await webhooks()).toBe('');
  expect(await read('stuck')).toBeUndefined();
  expect((await read('live'))?.metadata.finalizers).toEqual(['example.com/other']);
  expect((await read('live'))?.status?.conditions).toBeUndefined();
  expect(stdout).toMatch(new RegExp(`default/live +Active .* load balancer ${live.id.slice(0, 8)}`));
  expect(stdout).toMatch(new RegExp(`default/stuck +Deleting .* load balancer ${stuck.id.slice(0, 8)}`));
  expect(await uninstall('--yes')).toMatchObject({ code: 0, stdout: expect.stringContaining('taken off 0') });
});

test('gets past a crashed guard, whose Lease is still claimed and whose webhook fails closed', async () => {
  await release.upgrade({ replicaCount: 1 });
  await eventually(async () => (await read('live'))?.metadata.finalizers?.includes(FINALIZER));
  await release.replicas[0].kill();

  const outcome = await uninstall('--yes', '--namespace=infra', '--name=mooring');

  expect(outcome).toMatchObject({ code: 0, stdout: expect.stringContaining('taken off 1') });
  expect((await read('live'))?.metadata.finalizers).toEqual(['example.com/other']);
});
