import { describe, expect, test } from 'vitest';
import type { CloudReader, Resource } from '../../../../src/clouds/cloud.js';
import { follow } from '../../../../src/clouds/follow.js';
import { kindsReadBy } from '../../../../src/conventions/convention.js';
import { occm } from '../../../../src/conventions/occm/index.js';
import { takeSnapshot } from '../../../../src/guard/snapshot.js';
import { Nodes } from '../../../../src/kube/node.js';
import { listenersFor } from '../../../lab/occm/marks.js';
import { openClient } from '../../../support/openstack/client.js';
import { connectToSimulator } from '../../../support/openstack/lab.js';
import { startScriptedCloud } from '../../../support/openstack/scripted-cloud.js';

const NAME = 'kube_service_prod_shop_web';
const facts = { names: { current: 'prod', former: [] }, nodes: new Nodes([]), objects: () => [] };

/** The unit of one resource, from all that its links lead to. */
async function unitOf(reader: CloudReader, kind: string, id: string) {
  const linksFrom = (soFar: readonly Resource[]) => occm.links(soFar, facts);
  const { found } = await follow(reader, { known: [{ kind, id }], linksFrom });
  return occm.read(found, facts).find(({ parts }) => parts[0].resource.id === id)!;
}

test('listeners and pools that no listing shows are read by their IDs', async () => {
  const { lab, user, session } = await connectToSimulator();
  const listeners = listenersFor(NAME, [{ name: 'node', address: '10.0.0.1' }], lab.accounts.demo.subnetId);
  const { id } = await user.createLoadBalancer({ name: NAME, listeners });
  await user.addListener(id, 22);
  const blind: CloudReader = Object.assign(Object.create(session), { search: async () => [] });

  const unit = await unitOf(blind, 'load balancer', id);
  expect(unit.addedTo).toContain('a listener');
  expect(unit.backends).toHaveLength(2);
});

test('a deleted listener that is still listed holds nothing, and unlisted members are read', async () => {
  const server = await startScriptedCloud();
  const { cloud } = await openClient(server.cloudConf);
  const session = await cloud.connect();
  const project_id = session.scope.project;
  const body = {
    loadbalancer: { id: 'lb', project_id, name: NAME, listeners: ['old'], pools: [{ id: 'pool' }] },
    listener: { id: 'old', project_id, provisioning_status: 'DELETED' },
    pool: { id: 'pool', project_id, name: `pool_0_${NAME}` },
    members: [{ id: 'member', address: '10.0.0.1' }],
  };
  server.answer = () => ({ body: { ...body, listeners: [], pools: [], ports: [] } });

  expect(await unitOf(session, 'load balancer', 'lb')).toMatchObject({
    parts: [{ resource: { id: 'lb' } }],
    backends: [{ address: '10.0.0.1' }],
    addedTo: undefined,
  });
});

describe.each([{}, { ignoreFilters: true }])('with %j', (options) => {
  test.each(['ingress', 'egress'])(
    "a group is in use while another's %s rule names it",
    async (direction) => {
      const { user, session, gateway } = await connectToSimulator(options);
      const create = (uid: string) =>
        user.securityGroups.create({ name: `lb-sg-${uid.repeat(8)}-2222-4222-8222-222222222222-shop-web` });
      const [named, free] = [await create('1'), await create('2')];
      const database = await user.securityGroups.create({ name: 'database' });
      await user.session.call('network', 'POST', '/v2.0/security-group-rules', {
        security_group_rule: { security_group_id: database.id, direction, remote_group_id: named.id },
      });
      const additionsBy = async (reader: CloudReader) => [
        (await unitOf(reader, 'security group', named.id)).addedTo,
        (await unitOf(reader, 'security group', free.id)).addedTo,
      ];
      const expected = [expect.stringContaining(`security group ${database.id}`), undefined];

      expect(await additionsBy(session)).toEqual(expected);
      expect(gateway.calls.filter(({ path }) => path.endsWith('/security-groups'))).toEqual([]);
      expect(await additionsBy(await takeSnapshot(session, kindsReadBy(occm)))).toEqual(expected);
    },
  );
});
