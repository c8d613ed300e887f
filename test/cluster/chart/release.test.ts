import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { expect, onTestFinished, test } from 'vitest';
import { ControlPlane, Release } from '../../lab/kube/index.js';
import { freePort } from '../../lab/net.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import { FINALIZER, loadBalancer, RECORDS, SECRET, SERVICES, STRICT } from '../../support/installed.js';

async function cloudThatIsDown(): Promise<string> {
  const port = await freePort();
  const cloud = createServer((_, response) => response.writeHead(503).end());
  await once(cloud.listen(port, '127.0.0.1'), 'listening');
  onTestFinished(() => void cloud.close());
  return `[Global]
auth-url=http://127.0.0.1:${port}/v3
application-credential-id=lab
application-credential-secret=lab
`;
}

test('the installed chart stamps Services through a crash, passes its test, and uninstalls', async () => {
  const plane = await ControlPlane.start();
  onTestFinished(() => plane.stop());
  const cloudConfig = await cloudThatIsDown();
  const release = await Release.install(plane, {
    helm: 'helm4',
    cloudConfig,
    values: { ...STRICT, leaseDuration: '4s' },
  });
  onTestFinished(() => release.stop());

  const clusterId = (await plane.api.get('/api/v1/namespaces/kube-system')).metadata.uid;
  const expectStamped = async () => {
    // The reply to the create, so that the webhook did it and not the guard.
    const { metadata } = await plane.api.create(SERVICES, loadBalancer());
    expect(metadata).toMatchObject({
      finalizers: [FINALIZER],
      annotations: { 'mooring.internal/owner-cluster': clusterId, 'mooring.internal/created-by': 'admin' },
    });
    return metadata.uid;
  };
  const uid = await expectStamped();
  await eventually(() => plane.api.get(`${RECORDS}/${uid}`));

  const [first, second] = release.replicas;
  await release.setCloudConfig({ 'cloud.conf': cloudConfig, note: 'see /etc/config/cloud.conf' });
  const mounted = () => readFileSync(second.path('/etc/config/note'), 'utf8');
  await expectEventually(() => expect(mounted()).toBe(`see ${second.path('/etc/config/cloud.conf')}`));

  await first.kill();
  await expectStamped();
  expect(await release.test()).toContain('The webhook stamps Services');
  expect(release.logs).not.toContain('forbidden');

  await release.uninstall();
  expect((await second.process?.exited)?.code).toBe(0);
  expect((await plane.api.list(SERVICES)).flatMap(({ metadata }) => metadata.finalizers ?? [])).toEqual([]);
  expect(await plane.api.find(SECRET)).toBeUndefined();
  expect(await plane.api.list(RECORDS)).not.toEqual([]);
});
