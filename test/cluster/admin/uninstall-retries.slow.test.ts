import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import { CHART, ControlPlane, succeeded } from '../../lab/kube/index.js';
import { mooring } from '../../support/program.js';

const SERVICES = '/api/v1/namespaces/default/services';

let plane: ControlPlane;
beforeAll(async () => {
  plane = await ControlPlane.start();
  const finalizers = ['mooring.internal/wait-for-cloud-resources'];
  await plane.api.create(SERVICES, {
    metadata: { name: 'web', finalizers },
    spec: { ports: [{ port: 80 }] },
  });
  await succeeded(plane.helm('install', 'mooring', CHART, '-n', 'kube-system', '--set=clusterName=prod'));
});
afterAll(() => plane?.stop());

type Fault = number | 'drop';

/** Runs uninstall through a proxy that fails the calls for which `faultOf` gives a fault. */
async function uninstall(faultOf: (call: string) => Fault | undefined, ...flags: string[]) {
  const [cert, key] = ['crt', 'key'].map((end) => readFileSync(join(plane.directory, `apiserver.${end}`)));
  const server = createServer({ cert, key }, (incoming, response) => {
    const { method, url = '', headers } = incoming;
    const fault = faultOf(`${method} ${url.replace(/\?.*/, '')}`);
    if (fault === 'drop') return void response.destroy();
    if (fault) return void response.writeHead(fault).end();
    incoming.pipe(
      request(plane.url + url, { method, headers, ca: cert }, (reply) =>
        reply.pipe(response.writeHead(reply.statusCode!, reply.headers)),
      ),
    );
  }).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  const url = `https://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const path = join(plane.directory, 'proxied');
  writeFileSync(path, readFileSync(plane.kubeconfig, 'utf8').replace(plane.url, url));
  return mooring(plane, 'uninstall', '--yes', `--kubeconfig=${path}`, ...flags);
}

test('gives up at --timeout on an API server that stays busy, and says why', async () => {
  expect(await uninstall(() => 429, '--timeout=1s')).toMatchObject({
    code: 1,
    stderr: expect.stringMatching(/not done after 1s .* answered 429/),
  });
});

test('does not repeat a call that is refused', async () => {
  const calls: string[] = [];
  const outcome = await uninstall((call) => {
    calls.push(call);
    return 403;
  });
  expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('grant the permission') });
  expect(calls).toHaveLength(1);
});

test('finishes though each of its calls fails once', { timeout: 90_000 }, async () => {
  const faults: Fault[] = [429, 503, 'drop', 500];
  const failed = new Set<string>();
  await succeeded(uninstall((call) => (failed.has(call) ? undefined : faults[failed.add(call).size % 4])));

  expect([...failed].join('\n')).toMatch(/DELETE [^]*\/scale[^]*leases[^]*services\/web[^]*records/);
  expect((await plane.api.get(`${SERVICES}/web`)).metadata.finalizers).toBeUndefined();
  const left = plane.kubectl(
    'get',
    'mutatingwebhookconfigurations,validatingwebhookconfigurations',
    '-oname',
  );
  expect(await succeeded(left)).toBe('');
});
