import { expect, test } from 'vitest';
import { FLOATING_IP } from '../../../src/clouds/openstack/kinds.js';
import { glance, knowing } from '../../../src/guard/glance.js';
import { connectToSimulator } from '../../support/openstack/lab.js';

test("only the cloud's own not-found, under the same login, stands in for a read", async () => {
  const { cloud, session, gateway, user } = await connectToSimulator();
  const [gone, present] = [await user.createFloatingIp({}), await user.createFloatingIp({})];
  await user.floatingIps.delete(gone.id);
  const at = ({ id }) => glance(cloud, { kind: FLOATING_IP, id });
  const { absent } = await at(gone);
  expect((await at(present)).absent).toBeUndefined();

  gateway.inject({ method: 'GET' }, { kind: 'status', status: 403 });
  expect(await at(gone)).toEqual({});
  expect(await knowing(absent, session).get(FLOATING_IP, gone.id)).toBeUndefined();
  await expect(knowing(absent, session).get(FLOATING_IP, present.id)).rejects.toThrow('403');
  const elsewhere = { ...absent, scope: { ...absent.scope, project: 'another' } };
  await expect(knowing(elsewhere, session).get(FLOATING_IP, gone.id)).rejects.toThrow('403');
});
