import { request } from 'node:https';
import { text } from 'node:stream/consumers';
import { expect } from 'vitest';
import { ANNOTATIONS } from '../../lab/occm/index.js';
import { FINALIZER, manifest, SKIP_WAIT, type Service, type Team } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';
import { testsWithMooring } from '../../support/with-mooring.js';

// With Fail, a webhook that errs or is missed cannot pass for one that allowed the request.
const test = testsWithMooring({ values: { webhook: { failurePolicy: 'Fail' } } });

const TAG = 'mooring.internal/fip-tag';
const STAMPED = {
  finalizers: [FINALIZER],
  annotations: {
    'mooring.internal/owner-cluster': expect.stringMatching(/^[0-9a-f-]{36}$/),
    'mooring.internal/created-by': 'admin',
    [TAG]: expect.stringMatching(/^mooring-svc-[a-z0-9]{20}$/),
  },
};

/** Gives the API server's own reply, so that what it shows is the webhook's work and not the guard's. */
async function send({ plane, namespace }: Team, body: object, ...args: string[]) {
  const command = [...args, `--namespace=${namespace}`, '--filename=-', '--output=json'];
  const { code, stdout, stderr } = await plane.spawn('kubectl', command, { input: JSON.stringify(body) })
    .exited;
  expect(code, stderr).toBe(0);
  return { ...(JSON.parse(stdout) as Service).metadata, stderr };
}

test('stamps a Service however it is created', async ({ team, plane }) => {
  const generated = await send(team, { ...manifest(''), metadata: { generateName: 'web-' } }, 'create');
  expect(generated).toMatchObject(STAMPED);
  const { metadata: kubeSystem } = await plane.api.get('/api/v1/namespaces/kube-system');
  expect(generated.annotations?.['mooring.internal/owner-cluster']).toBe(kubeSystem.uid);

  expect(await send(team, manifest('trial'), 'create', '--dry-run=server')).toMatchObject(STAMPED);
  expect(await team.get('trial')).toBeUndefined();
  expect(await send(team, manifest('applied'), 'apply', '--server-side')).toMatchObject(STAMPED);

  const annotations = {
    ...generated.annotations,
    'mooring.internal/created-by': 'forged',
    [SKIP_WAIT]: 'always',
  };
  const copy = await send(team, manifest('copy', { annotations, finalizers: [FINALIZER] }), 'create');
  expect(copy).toMatchObject(STAMPED);
  expect(copy.annotations?.[TAG]).not.toBe(generated.annotations?.[TAG]);
  expect(copy.annotations).not.toHaveProperty([SKIP_WAIT]);

  const plain = manifest('plain', { annotations, finalizers: [FINALIZER], spec: { type: 'ClusterIP' } });
  expect(await send(team, plain, 'create')).not.toHaveProperty('finalizers');
});

test('puts back what replace, apply or a status write drops', async ({ team, plane }) => {
  const first = await send(
    team,
    manifest('web', { annotations: { note: 'mine' } }),
    'apply',
    '--server-side',
  );
  const same = { ...STAMPED, annotations: { ...STAMPED.annotations, [TAG]: first.annotations?.[TAG] } };
  expect(await send(team, manifest('web'), 'apply', '--server-side')).toMatchObject(same);

  // An update with no resourceVersion is what kubectl replace sends, less its race with the guard.
  expect((await plane.api.replace(team.path('web'), manifest('web'))).metadata).toMatchObject(same);
  const patch = { metadata: { annotations: { [TAG]: 'forged' }, finalizers: null } };
  expect((await plane.api.patch(`${team.path('web')}/status`, patch)).metadata).toMatchObject(same);
  await team.condition('web', 'NothingOwned');
  expect(await send(team, manifest('web'), 'replace')).toMatchObject(same);
});

test('follows a change of type in both directions', async (stage) => {
  const { team } = stage;
  expect((await team.create('web', { spec: { type: 'ClusterIP' } })).metadata.finalizers).toBeUndefined();
  expect((await team.changeType('web', 'LoadBalancer')).metadata).toMatchObject(STAMPED);
  await stage.startController();
  await stage.served('web');

  await stage.killController();
  await team.removeFinalizer('web');
  expect((await team.changeType('web', 'ClusterIP')).metadata).toMatchObject(STAMPED);
  await expect
    .poll(async () => (await team.get('web'))?.metadata.finalizers, { timeout: 45_000 })
    .toBeUndefined();
  expect(await stage.judge.inventory()).toEqual([]);
  expect(JSON.stringify({ ...(await team.get('web'))?.metadata.annotations })).not.toContain('mooring');
});

test('warns of a keep-floatingip that the controller would ignore', async ({ team }) => {
  const { stderr } = await send(
    team,
    manifest('web', { annotations: { [ANNOTATIONS.keepFloatingIp]: 'True' } }),
    'create',
  );
  expect(stderr).toMatch(/^Warning: .*keep-floatingip must be exactly "true".*"True"\n$/);
});

test(
  'tells kubectl what a delete waits for, and guards the finalizer until skip-wait',
  async (stage) => {
    const { team, plane, cloud } = stage;
    const { address, balancer } = await stage.serve('web');
    await team.condition('web', 'InUse');
    const resume = cloud.hold(balancer.id);
    await team.removeFinalizer('web');

    const { stderr } = await team.kubectl('delete', 'service', 'web', '--wait=false');
    expect(stderr).toMatch(
      /^Warning: Mooring: Deletion waits for .{1,230}\nWarning: .* is released for good\.\n$/,
    );
    expect(stderr).toContain(`floating IP ${address.floating_ip_address}`);
    await team.condition('web', 'Deleting');
    await team.event('web', 'Deleting');
    expect((await team.kubectl('describe', 'service', 'web')).stdout).toContain(`${SKIP_WAIT}=REASON`);
    expect((await plane.kubectl('get', 'lbrecord')).stdout).toMatch(
      new RegExp(
        `SINCE +REASON +WAITING-FOR\\n.* ${team.namespace} +web +Deleting +\\d+s +Deleting +.*load balancer`,
      ),
    );

    for (const path of [team.path('web'), `${team.path('web')}/status`]) {
      await expect(plane.api.patch(path, { metadata: { finalizers: null } })).rejects.toThrow(
        /Deletion waits for .*load balancer .*kubectl annotate -n \S+ service\/web mooring.internal\/skip-wait=REASON$/,
      );
    }
    await team.annotate('web', { [SKIP_WAIT]: 'the cloud is stuck' });
    await team.gone('web');
    expect(await team.event('web', 'WaitSkipped')).toContain('the cloud is stuck');
    resume();
  },
  { letsGoEarly: true },
);

function post({ mooring }: Stage, path: string, body: string, type = 'application/json', method = 'POST') {
  const [replica] = mooring!.replicas;
  const target = {
    host: replica.podIP,
    port: replica.port('webhook'),
    rejectUnauthorized: false,
    agent: false,
  };
  return new Promise<string>((resolve, reject) => {
    request({ ...target, path, method, headers: { 'content-type': type } }, async (response) =>
      resolve(`${response.statusCode} ${JSON.parse(await text(response)).message}`),
    )
      .on('error', reject)
      .end(body);
  });
}

test('answers a bad request with a clear error, and goes on serving', async (stage) => {
  const review = (changes: object) =>
    JSON.stringify({
      apiVersion: 'admission.k8s.io/v1',
      kind: 'AdmissionReview',
      request: {
        uid: '1',
        namespace: 'a',
        userInfo: {},
        operation: 'CREATE',
        object: manifest('web'),
        kind: { group: '', version: 'v1', kind: 'Service' },
        ...changes,
      },
    });
  expect(await post(stage, '/mutate', review({}))).toBe('200 undefined');
  expect(await post(stage, '/mutate', '{"secret')).toBe('400 the body is not valid JSON');
  expect(await post(stage, '/mutate', '[]')).toMatch(/^400 not an admission.k8s.io\/v1 review/);
  expect(await post(stage, '/mutate', review({ object: null }))).toMatch(/^400 .*request\.object/);
  expect(await post(stage, '/validate', review({ operation: 'CONNECT' }))).toMatch(
    /^400 .*request\.operation/,
  );
  expect(await post(stage, '/validate', review({ kind: { group: '', version: 'v1', kind: 'Pod' } }))).toMatch(
    /^400 .*request\.kind/,
  );
  expect(await post(stage, '/mutate', review({ padding: 'x'.repeat(7 << 20) }))).toBe('200 undefined');
  expect(await post(stage, '/mutate', review({ padding: 'x'.repeat(8 << 20) }))).toBe(
    '413 the review is larger than 8 MiB',
  );
  const numbers = { ...manifest('web'), metadata: { finalizers: Array(4_000_000).fill(1) } };
  expect(await post(stage, '/mutate', review({ object: numbers }))).toMatch(/^400 .*finalizers\.0/);
  expect(await post(stage, '/mutate', review({ padding: Array(500_000).fill({}) }))).toBe(
    '400 the review has over 500000 objects, lists and keys',
  );
  expect(await post(stage, '/mutate', '{}', 'application/json; charset=utf-16')).toMatch(/^415 .*UTF-8/);
  expect(await post(stage, '/mutate', 'hello', 'text/plain')).toMatch(/^415 /);
  expect(await post(stage, '/mutate', '', 'application/json', 'GET')).toBe('405 use POST');
  expect(await post(stage, '/other', '{}')).toMatch(/^404 /);
  expect((await stage.team.create('web')).metadata).toMatchObject(STAMPED);
});

test('refuses large reviews beyond its budget, drops slow clients, and answers the API server meanwhile', async (stage) => {
  const [replica] = stage.mooring!.replicas;
  const target = {
    host: replica.podIP,
    port: replica.port('webhook'),
    rejectUnauthorized: false,
    agent: false,
  };
  const headers = { 'content-type': 'application/json', 'content-length': 8_000_000 };
  const neverFinished = () =>
    new Promise<number | undefined>((resolve, reject) => {
      const sending = request({ ...target, path: '/mutate', method: 'POST', headers }, ({ statusCode }) => {
        resolve(statusCode);
        sending.destroy();
      });
      sending.on('error', reject).write('{');
    });
  const statuses = Array.from({ length: 50 }, neverFinished);

  expect(await Promise.race(statuses)).toBe(429);
  expect((await stage.team.create('web')).metadata).toMatchObject(STAMPED);
  expect((await Promise.all(statuses)).sort()).toEqual([...Array(3).fill(408), ...Array(47).fill(429)]);
});

test('is never asked about other Services', async ({ team, mooring }) => {
  await mooring!.replicas[0].kill();
  await expect(team.create('web')).rejects.toThrow('failed calling webhook');
  await team.create('plain', { spec: { type: 'ClusterIP' } });
  await team.annotate('plain', { note: 'changed' });
  await team.delete('plain');
  expect(await team.get('plain')).toBeUndefined();
});
