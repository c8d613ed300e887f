import { describe, expect, it } from 'vitest';
import { authRequest } from '../lab/openstack/logins.js';
import { send } from '../lab/openstack/session.js';
import {
  cloud,
  demo,
  ids,
  neutron,
  neutronError,
  octavia,
  octaviaError,
  useCloud,
} from './cloud-under-test.js';

useCloud();

const logIn = (auth: object) => send('POST', `${cloud.authUrl}/auth/tokens`, { body: { auth } });
const byCredential = (credential: object) => ({
  identity: { methods: ['application_credential'], application_credential: credential },
});

describe('logging in', () => {
  it.each(['password', 'application-credential', 'trust'] as const)(
    'by %s gives a token for the project, with a catalog',
    async (login) => {
      const token = await cloud.as('demo', { login }).session.token();

      expect(token.project?.id).toBe(cloud.accounts.demo.projectId);
      expect(token.expires_at).toMatch(/^\d{4}-.*T.*\.\d{6}Z$/);
      expect(token.catalog?.map(({ type }) => type).sort()).toEqual(['identity', 'load-balancer', 'network']);
    },
  );

  it('tells a wrong secret (401) from an unknown credential (404)', async () => {
    const { id, secret } = cloud.accounts.demo.applicationCredential;

    expect(await logIn(byCredential({ id, secret: 'wrong' }))).toMatchObject({ status: 401 });
    expect(await logIn(byCredential({ id: 'f'.repeat(32), secret }))).toMatchObject({ status: 404 });
  });

  it('refuses a wrong password', async () => {
    const auth = authRequest({ name: 'demo', password: 'wrong' }, 'password');
    expect(await logIn(auth)).toMatchObject({ status: 401, body: { error: { code: 401 } } });
  });

  it('refuses an application credential that asks for a scope', async () => {
    const { applicationCredential, projectId } = cloud.accounts.demo;
    const reply = await logIn({
      ...byCredential(applicationCredential),
      scope: { project: { id: projectId } },
    });

    expect(reply).toMatchObject({
      status: 401,
      body: { error: { message: expect.stringContaining('cannot request a scope') } },
    });
  });

  it('without /v3 finds an HTML page', async () => {
    const reply = await send('POST', cloud.authUrl.replace(/v3$/, 'auth/tokens'), { body: {} });
    expect(reply).toMatchObject({ status: 404, body: expect.stringMatching(/<html|<!doctype/i) });
  });
});

describe('a token', () => {
  it('that is junk gets the same 401 from both services', async () => {
    const headers = { 'X-Auth-Token': 'junk' };
    for (const reply of [
      await neutron('GET', '/floatingips', { headers }),
      await octavia('GET', '/loadbalancers', { headers }),
    ]) {
      expect(reply).toMatchObject({ status: 401, body: { error: { code: 401, title: 'Unauthorized' } } });
      expect(reply.headers.get('WWW-Authenticate')).toMatch(/^Keystone uri=/);
    }
  });

  it('that is revoked still works at a service that has seen it', async () => {
    const { id } = await cloud.as('demo').session.token();
    const headers = { 'X-Auth-Token': id };
    await neutron('GET', '/floatingips', { headers });
    await send('DELETE', `${cloud.authUrl}/auth/tokens`, { headers: { ...headers, 'X-Subject-Token': id } });

    expect(await neutron('GET', '/floatingips', { headers })).toMatchObject({ status: 200 });
    expect(await octavia('GET', '/loadbalancers', { headers })).toMatchObject({ status: 401 });
  });

  it('that is unscoped makes every floating IP look absent', async () => {
    const { id } = await demo.createFloatingIp();
    const token = await cloud.as('demo', { login: 'unscoped' }).session.token();
    const headers = { 'X-Auth-Token': token.id };

    expect(token.project).toBeUndefined();
    expect((await neutron('GET', '/floatingips', { headers })).body).toEqual({ floatingips: [] });
    expect(await neutron('GET', `/floatingips/${id}`, { headers })).toMatchObject(
      neutronError(404, 'FloatingIPNotFound'),
    );
  });
});

describe("another project's resources", () => {
  it('are not found in Neutron and forbidden in Octavia, but an admin lists them unasked', async () => {
    const [other, admin] = [cloud.as('other'), cloud.as('admin')];
    const [address, loadBalancer] = await Promise.all([other.createFloatingIp(), other.createLoadBalancer()]);
    const denied = octaviaError(403, 'Policy does not allow this request to be performed.');
    const theirs = { project_id: cloud.accounts.other.projectId };
    const ours = { project_id: cloud.accounts.demo.projectId };

    expect(await neutron('GET', `/floatingips/${address.id}`)).toMatchObject(
      neutronError(404, 'FloatingIPNotFound', `Floating IP ${address.id} could not be found`),
    );
    expect(await demo.floatingIps.list(theirs)).toEqual([]);
    expect(await octavia('GET', `/loadbalancers/${loadBalancer.id}`)).toMatchObject(denied);
    expect(await octavia('GET', `/loadbalancers?project_id=${theirs.project_id}`)).toMatchObject(denied);
    expect(await demo.loadBalancers.list()).toEqual([]);

    expect(ids(await admin.floatingIps.list())).toContain(address.id);
    expect(ids(await admin.loadBalancers.list())).toContain(loadBalancer.id);
    expect(ids(await admin.floatingIps.list(ours))).not.toContain(address.id);
    expect(await admin.loadBalancers.list(ours)).toEqual([]);
  });
});

describe('Neutron', () => {
  it('shows a project its own quota only', async () => {
    const { demo: ours, other: theirs } = cloud.accounts;
    const used = (await demo.floatingIps.list()).length;

    expect((await neutron('GET', `/quotas/${ours.projectId}/details`)).body).toMatchObject({
      quota: { floatingip: { limit: expect.any(Number), used, reserved: 0 } },
    });
    expect(await neutron('GET', `/quotas/${theirs.projectId}/details`)).toMatchObject({ status: 403 });
  });

  it('lists its extensions, and lbaasv2 is not among them', async () => {
    const { body } = await neutron<{ extensions: { alias: string }[] }>('GET', '/extensions');

    expect(body.extensions.map(({ alias }) => alias)).toEqual(
      expect.arrayContaining(['standard-attr-tag', 'revision-if-match', 'filter-validation']),
    );
    expect(await neutron('GET', '/extensions/lbaasv2')).toMatchObject({ status: 404 });
  });
});
