import { describe, expect, it, onTestFinished } from 'vitest';
import { expectEventually } from '../../../lab/expect.js';
import { setNodes } from '../../../lab/kube/index.js';
import { ANNOTATIONS, CLEANUP_FINALIZER } from '../../../lab/occm/index.js';
import type { Service } from '../../../lab/occm/stand-in/service.js';
import { boot, isWrite, NODE, server } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { cloud, demo } from '../../../openstack/cloud-under-test.js';
import {
  create,
  event,
  expose,
  gateway,
  gone,
  killController,
  leftovers,
  patch,
  PATIENCE,
  plane,
  read,
  remove,
  removeAndWait,
  runController,
  useController,
} from './controller-under-test.js';

useController();

const NAME = 'kube_service_base_default_web';
const FAILED = 'SyncLoadBalancerFailed';
const EVERYTHING = { loadBalancers: 1, ports: 1, floatingIps: 1, securityGroups: 1 };
const LOAD_BALANCER_DELETE = { method: 'DELETE', path: /\/loadbalancers\// };

const idOf = (service: Service) => String(service.metadata.annotations?.[ANNOTATIONS.id]);
const annotated = (key: string, value: string) => ({ annotations: { [key]: value } });
const theFloatingIp = () => eventually(async () => (await demo.floatingIps.list())[0]);

describe('the controller', () => {
  it('marks what it makes, and removes it all in its order', async () => {
    await runController();
    const web = await expose('web');
    const made = await cloud.inventory();
    const address = made.floatingIps[0]?.floating_ip_address;

    expect(made).toMatchObject({
      loadBalancers: [
        {
          id: idOf(web),
          name: NAME,
          tags: [NAME],
          description: 'Kubernetes external service default/web from cluster base',
        },
      ],
      listeners: [{ name: `listener_0_${NAME}`, tags: [NAME] }],
      pools: [{ name: `pool_0_${NAME}`, tags: [] }],
      floatingIps: [
        {
          description: 'Floating IP for Kubernetes external service default/web from cluster base',
          tags: [],
        },
      ],
      securityGroups: [
        {
          name: `lb-sg-${web.metadata.uid}-default-web`,
          description: 'Security Group for default/web Service LoadBalancer in cluster base',
        },
      ],
    });
    expect((await cloud.nodePort()).security_groups).toContain(made.securityGroups[0]?.id);
    expect(web).toMatchObject({
      metadata: { finalizers: [CLEANUP_FINALIZER], annotations: { [ANNOTATIONS.address]: address } },
      status: { loadBalancer: { ingress: [{ ip: address, ipMode: 'VIP' }] } },
    });

    const callsBefore = gateway.calls.length;
    await removeAndWait('web');

    const writes = gateway.calls.slice(callsBefore).filter(isWrite);
    expect(writes.map(({ method, path }) => `${method} ${path.split('/').at(-2)}`)).toEqual([
      'DELETE floatingips',
      'DELETE loadbalancers',
      'PUT ports',
      'DELETE security-groups',
    ]);
    expect(await leftovers()).toEqual({});
  });

  it('adopts by name what it had made when it was killed', async () => {
    const killed = gateway.after({ method: 'POST', path: /loadbalancers$/ }, killController, { times: 1 });
    await runController();
    await create('web');
    await eventually(() => killed.hits === 1, PATIENCE);
    const { id } = await eventually(async () => (await demo.loadBalancers.list())[0]);
    await demo.settled(id);
    expect(await leftovers()).toEqual({ loadBalancers: 1, ports: 1 });

    await runController();
    await eventually(async () => (await read('web')).status.loadBalancer?.ingress, PATIENCE);

    expect(idOf(await read('web'))).toBe(id);
    expect(await leftovers()).toEqual(EVERYTHING);
  });

  it('renames under a new cluster name, all but the descriptions', async () => {
    await runController();
    const id = idOf(await expose('web'));
    await killController();
    await runController({ clusterName: 'new_name' });

    const name = 'kube_service_new_name_default_web';
    await eventually(async () => (await demo.loadBalancers.get(id)).name === name, PATIENCE);
    expect(await cloud.inventory()).toMatchObject({
      loadBalancers: [{ tags: [name], description: expect.stringMatching(/cluster base$/) }],
      listeners: [{ name: `listener_0_${name}`, tags: [name] }],
      pools: [{ name: `pool_0_${name}` }],
    });
  });

  it('keeps its members in step with the Nodes, and leaves its group on a former one', async () => {
    const second = server(2);
    await runController();
    const id = idOf(await expose('web'));
    const { pools, securityGroups } = await cloud.inventory();
    const members = demo.members(pools[0].id);
    expect(await members.list()).toMatchObject([{ name: NODE.name, address: NODE.address }]);
    await members.create({ name: 'by hand', address: '10.0.9.9', protocol_port: 80 });
    await demo.settled(id);

    await boot(demo, second);
    await setNodes(plane.api, [second]);
    onTestFinished(() => setNodes(plane.api, [NODE]));
    await expectEventually(async () => {
      expect(await members.list()).toMatchObject([{ name: second.name, address: second.address }]);
      for (const machine of [NODE, second])
        expect((await cloud.nodePort(machine)).security_groups).toContain(securityGroups[0].id);
    }, PATIENCE);
  });

  it("leaves a shared load balancer, under its first owner's name, to the last user", async () => {
    await runController();
    const id = idOf(await expose('web'));
    await expose('api', annotated(ANNOTATIONS.id, id), { ports: [{ port: 81 }] });

    await removeAndWait('web');
    expect(await cloud.inventory()).toMatchObject({
      loadBalancers: [{ name: NAME, tags: ['kube_service_base_default_api'] }],
      listeners: [{ protocol_port: 81 }],
    });
    await removeAndWait('api');
    expect(await leftovers()).toEqual({});
  });

  it("gives back a user's load balancer with one empty tag", async () => {
    const { id, vip_port_id } = await demo.createLoadBalancer({ name: 'mine' });
    await demo.createFloatingIp({ port_id: vip_port_id });
    await runController();
    await expose('web', annotated(ANNOTATIONS.id, id));
    await removeAndWait('web');

    expect(await demo.loadBalancers.get(id)).toMatchObject({ tags: [''], listeners: [] });
    expect(await leftovers()).toEqual({ loadBalancers: 1, ports: 1, floatingIps: 1 });
  });

  it("spares a user's port and address", async () => {
    const [port, address] = await Promise.all([demo.createPort(), demo.createFloatingIp()]);
    await runController();
    await expose('web', annotated(ANNOTATIONS.portId, port.id), {
      loadBalancerIP: address.floating_ip_address,
    });
    await removeAndWait('web');

    expect(await demo.floatingIps.get(address.id)).toMatchObject({ port_id: port.id, description: '' });
    expect(await leftovers()).toEqual({ ports: 1, floatingIps: 1 });
  });

  it('keeps an address for `true`, and deletes it with a later Service that says `True`', async () => {
    await runController();
    await expose('web', annotated(ANNOTATIONS.keepFloatingIp, 'true'));
    await removeAndWait('web');
    expect(await leftovers()).toEqual({ floatingIps: 1 });

    const loadBalancerIP = (await theFloatingIp()).floating_ip_address;
    await expose('api', annotated(ANNOTATIONS.keepFloatingIp, 'True'), { loadBalancerIP });
    await removeAndWait('api');
    expect(await leftovers()).toEqual({});
  });

  it('deletes the floating IP of a Service that becomes internal', async () => {
    await runController();
    const { vip_address } = await demo.loadBalancers.get(idOf(await expose('web')));
    await patch('web', { metadata: annotated(ANNOTATIONS.internal, 'true') });

    await eventually(
      async () => (await read('web')).status.loadBalancer?.ingress?.[0]?.ip === vip_address,
      PATIENCE,
    );
    expect(await demo.floatingIps.list()).toEqual([]);
  });

  it('cleans up on a change of type, and trips over its stale annotation on the way back', async () => {
    await runController();
    const web = await expose('web');
    await patch('web', { spec: { type: 'ClusterIP' } });
    await eventually(async () => !(await read('web')).metadata.finalizers, PATIENCE);
    expect(await leftovers()).toEqual({});

    await patch('web', { spec: { type: 'LoadBalancer' } });
    await event(web, FAILED, /failed to get load balancer/);
  });

  it('beside a second finalizer, is set looping by an annotation but makes nothing', async () => {
    await runController();
    const web = await expose('web', { finalizers: ['example.com/other'] });
    await remove('web');
    await eventually(async () => !(await read('web')).status.loadBalancer?.ingress, PATIENCE);
    expect((await read('web')).metadata.finalizers).toEqual(['example.com/other']);

    await patch('web', { metadata: annotated('note', 'anything') });
    await event(web, FAILED, /no new finalizers/);
    expect(await leftovers()).toEqual({});
  });
});

describe('the controller leaks', () => {
  it('everything if its finalizer was stripped', async () => {
    await runController();
    await expose('web');
    await patch('web', { metadata: { finalizers: null } });
    await removeAndWait('web');
    // Its one worker takes Services in order, so by now it has passed over the deletion.
    await expose('later');
    await removeAndWait('later');

    expect(await leftovers()).toEqual(EVERYTHING);
  });

  it('a floating IP that was detached', async () => {
    await runController();
    await expose('web');
    await demo.detach((await theFloatingIp()).id);
    await removeAndWait('web');

    expect(await leftovers()).toEqual({ floatingIps: 1 });
  });

  it('the floating IP and the group of a load balancer deleted by hand', async () => {
    await runController();
    await demo.deleteLoadBalancer(idOf(await expose('web')));
    await removeAndWait('web');

    expect(await leftovers()).toEqual({ floatingIps: 1, securityGroups: 1 });
  });

  it('all but the group if it comes back under another cluster name', async () => {
    await runController();
    await expose('web');
    await killController();
    await remove('web');
    await runController({ clusterName: 'renamed' });
    await gone('web');

    expect(await leftovers()).toEqual({ loadBalancers: 1, ports: 1, floatingIps: 1 });
  });

  it('the group if the delete is slow', async () => {
    await runController();
    const web = await expose('web');
    const release = cloud.hold(NAME);
    await remove('web');
    await event(web, FAILED, /allotted time/);
    release();
    await gone('web');

    expect(await leftovers()).toEqual({ securityGroups: 1 });
  });

  it('a load balancer that it never annotated, if the slow delete ends in ERROR', async () => {
    const releaseCreate = cloud.hold(NAME);
    await runController();
    await create('web');
    const { id } = await eventually(async () => (await demo.loadBalancers.list())[0], PATIENCE);
    await killController();
    await remove('web');
    releaseCreate();
    await demo.settled(id);

    const releaseDelete = cloud.hold(id);
    await runController();
    await gone('web');
    cloud.fail(id);
    releaseDelete();

    expect(await demo.settled(id)).toMatchObject({ provisioning_status: 'ERROR' });
    expect(await leftovers()).toEqual({ loadBalancers: 1, ports: 1 });
  });

  it("a load balancer with a legacy name, which it takes for a user's", async () => {
    const { uid } = (await create('web')).metadata;
    await demo.createLoadBalancer({ name: `a${uid.replaceAll('-', '')}`.slice(0, 32) });
    await runController();
    await eventually(async () => (await read('web')).status.loadBalancer?.ingress, PATIENCE);
    await removeAndWait('web');

    expect(await leftovers()).toEqual({ loadBalancers: 1, ports: 1, floatingIps: 1 });
  });

  it('in v1.16 a bare load balancer after one 409, and never lets the Service go', async () => {
    await runController({ release: 'v1.16', manageSecurityGroups: false });
    const web = await expose('web');
    gateway.inject(LOAD_BALANCER_DELETE, { kind: 'status', status: 409 }, { times: 1 });
    await remove('web');
    await event(web, FAILED, /error getting floating ip for port/, 2);

    expect(await cloud.inventory()).toMatchObject({ loadBalancers: [{ listeners: [] }], floatingIps: [] });
    expect((await read('web')).metadata.finalizers).toEqual([CLEANUP_FINALIZER]);
  });
});
