import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFailed, onTestFinished, test } from 'vitest';
import { isWrite, MOORING } from '../../lab/aws/index.js';
import { expectEventually } from '../../lab/expect.js';
import { serveOnLoopback } from '../../lab/openstack/loopback.js';
import { FINALIZER, SERVICES } from '../../support/installed.js';
import { EXTERNAL, Site } from './site.js';

let site: Site;
beforeAll(async () => {
  site = await Site.start();
  await site.install({ controllerGrace: '0s' });
});
afterAll(() => site?.stop());

/** A load balancer that its controller never hears of again goes only if this caller deletes it. */
async function expectCleanUpBy(caller: string, name: string, annotations = {}, spec = {}) {
  const { plane, lab, controllers, release } = site;
  onTestFailed(() => console.error(release!.logs.slice(-4000)));
  const hostname = await site.expose(name, annotations, spec);
  const path = `${SERVICES}/${name}`;
  expect((await plane.api.get(path)).metadata.finalizers).toContain(FINALIZER);

  await Promise.all(controllers.map((each) => each.stop()));
  await plane.api.patch(path, { metadata: { finalizers: [FINALIZER] } });
  await plane.api.delete(path);
  await expectEventually(async () => expect(await plane.api.find(path)).toBeUndefined(), { timeout: 60_000 });
  const { balancers, targetGroups } = await lab.inventory();
  expect({ hostname, balancers, targetGroups }).toEqual({ hostname, balancers: [], targetGroups: [] });
  expect(lab.callsOf({ caller }).filter(isWrite)).not.toEqual([]);
  await Promise.all(controllers.map((each) => each.start()));
}

/** As EKS's webhook would add them to the Pod. */
const injected = (env: Record<string, string>) => ({
  aws: { keySecret: '' },
  extraEnv: Object.entries(env).map(([name, value]) => ({ name, value })),
});

async function tokenFile(token: string): Promise<string> {
  const path = join(site.plane.directory, token);
  await writeFile(path, token);
  return path;
}

test('with static keys, it holds and cleans up after a NodePort Service of the controller', async () => {
  expect(site.release!.notes).toContain(
    'Secret kube-system/aws-keys exists, with the keys AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY:',
  );
  await expectCleanUpBy(MOORING, 'by-keys', EXTERNAL, { type: 'NodePort' });
  expect(await site.release!.test()).not.toBe('');
});

test('it logs in by a web identity token, as with IRSA', async () => {
  const role = `arn:aws:iam::${site.lab.account}:role/mooring`;
  await site.release!.upgrade({
    ...injected({ AWS_ROLE_ARN: role, AWS_WEB_IDENTITY_TOKEN_FILE: await tokenFile('irsa') }),
    serviceAccount: { annotations: { 'eks.amazonaws.com/role-arn': role } },
  });
  const account = await site.plane.api.get('/api/v1/namespaces/kube-system/serviceaccounts/mooring');
  expect(account.metadata.annotations).toMatchObject({ 'eks.amazonaws.com/role-arn': role });
  await expectCleanUpBy('irsa', 'by-token');
});

test("it logs in at a container's credentials endpoint, as with Pod Identity", async () => {
  const { accessKeyId: AccessKeyId, secretAccessKey: SecretAccessKey } = site.lab.credentials('pod-identity');
  const Expiration = new Date(Date.now() + 3_600_000).toISOString();
  const agent = await serveOnLoopback(async ({ headers }, _, response) => {
    response.statusCode = headers.authorization === 'pod-token' ? 200 : 403;
    const credentials = { AccessKeyId, SecretAccessKey, Token: 'lab', Expiration };
    response.end(JSON.stringify(response.statusCode === 200 ? credentials : {}));
  });
  onTestFinished(() => agent.close());
  await site.release!.upgrade(
    injected({
      AWS_CONTAINER_CREDENTIALS_FULL_URI: `${agent.url}/v1/credentials`,
      AWS_CONTAINER_AUTHORIZATION_TOKEN_FILE: await tokenFile('pod-token'),
    }),
  );
  await expectCleanUpBy('pod-identity', 'by-agent', { type: 'nlb' });
});

test('with no credentials it still starts, and says what it lacks', async () => {
  await site.release!.upgrade(injected({}));
  await site.expose('unread');
  await expectEventually(() => expect(site.release!.replicas[0].logs).toContain('IRSA or Pod Identity'));
});
