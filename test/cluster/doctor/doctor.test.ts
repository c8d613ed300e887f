import { randomUUID } from 'node:crypto';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, afterEach, beforeAll, expect, test } from 'vitest';
import { checkClock } from '../../../src/doctor/clock.js';
import { ControlPlane, NODES, setNodes } from '../../lab/kube/index.js';
import { NODE, startSimulatedCloud, type Gateway, type SimulatedCloud } from '../../lab/openstack/index.js';
import { DEFAULT_OPTIONS } from '../../lab/openstack/simulator/options.js';
import { confExpiringAt } from '../../support/openstack/credential.js';
import { markedBalancer } from '../../support/operator.js';
import { doctor } from '../../support/doctor.js';
import { asEditor } from '../../support/program.js';

const SERVICES = '/api/v1/namespaces/default/services';

let plane: ControlPlane;
let cloud: SimulatedCloud;
let gateway: Gateway;
beforeAll(async () => {
  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  gateway = await cloud.gateway();
});
afterEach(() => cloud.simulator.configure(DEFAULT_OPTIONS));
afterAll(() => Promise.all([plane?.stop(), cloud?.stop()]));

function examine(flags: string[] = [], cloudConf = gateway.cloudConf()) {
  const path = join(plane.directory, `${randomUUID()}.conf`);
  writeFileSync(path, cloudConf);
  return doctor(plane, `--cloud-config=${path}`, '--cluster-name=prod', ...flags);
}

async function serve(name: string, cluster: string) {
  const { address } = await markedBalancer(cloud.as(), { service: `default/${name}`, cluster });
  await plane.api.create(SERVICES, {
    metadata: { name },
    spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
  });
  await plane.api.patch(`${SERVICES}/${name}/status`, {
    status: { loadBalancer: { ingress: [{ ip: address.floating_ip_address }] } },
  });
}

test("tells how far the cloud's clock is from the API server's", async () => {
  expect((await examine()).clock).toMatch(/^ok: /);
  cloud.simulator.configure({ clockOffsetMs: -90_000 });
  expect((await examine()).clock).toMatch(/^warning: the cloud's is 1m(29|3[01])s behind .* FIX .*NTP/);
});

test('warns of a credential that expires soon', async () => {
  const checks = await examine([], await confExpiringAt(cloud, Date.now() + 3 * 86_400_000));
  expect(checks['credential expiry']).toMatch(/^warning: it expires at 20.* FIX make a new one/);
});

test.each([
  ['both far from ours', [60_000, 60_000], 61_000, /agrees/],
  ['one service ahead', [0, 60_000], 0, /1m ahead of/],
  ['an API server ahead', [0, 0], 60_000, /1m behind/],
  ['one service with no Date header', [0, undefined], 0, /load balancer told .* nothing can be proven/],
  ['no cluster', [60_000, 60_000], undefined, /not known/],
])('judges the clocks with %s', (_, offsets, clusterOffset, message) => {
  const kinds = ['port', 'load balancer'];
  const reader = { clockOffset: (kind: string) => offsets[kinds.indexOf(kind)] };
  expect(checkClock(reader, kinds, clusterOffset).message).toMatch(message);
});

test('says what cannot be proven without Nodes, their providerIDs or the right to list them', async () => {
  expect((await examine()).nodes).toMatch(/^warning: there are none/);
  await plane.api.create(NODES, { metadata: { name: 'bare' } });
  expect((await examine()).nodes).toMatch(/^warning: no providerID is on bare/);
  await setNodes(plane.api, [NODE]);
  expect((await examine()).nodes).toMatch(/^ok: /);

  const kubeconfig = await asEditor(plane, 'default');
  await plane.kubectl(
    'create',
    'clusterrolebinding',
    'all',
    '--clusterrole=view',
    '--serviceaccount=default:editor',
  );
  const resources = '--resource=mutatingwebhookconfigurations,validatingwebhookconfigurations';
  await plane.kubectl('create', 'clusterrole', 'hooks', '--verb=get', resources);
  await plane.kubectl(
    'create',
    'clusterrolebinding',
    'hooks',
    '--clusterrole=hooks',
    '--serviceaccount=default:editor',
  );
  expect(await examine([kubeconfig])).toMatchObject({
    nodes: expect.stringMatching(/^warning: they cannot be read/),
    rbac: expect.stringMatching(/^failed: you may not list nodes/),
  });
});

test('warns of a name that an installer gives to every cluster', async () => {
  const checks = await examine(['--cluster-name=cluster.local']);
  expect(checks['cluster name']).toMatch(/^warning: "cluster.local" is the default/);
});

test('accepts a former name on a load balancer, and no other', async () => {
  const name = async (...flags: string[]) => (await examine(flags))['cluster name'];
  await serve('first', 'old');
  expect(await name()).toMatch(/^failed: .* FIX .*add old to --former-cluster-names/);
  expect(await name('--former-cluster-names=old')).toMatch(/^ok: /);
  await serve('second', 'prod');
  expect(await name()).toMatch(/^warning: .* FIX .*add old to --former-cluster-names/);
});
