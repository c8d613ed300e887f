import assert from 'node:assert/strict';
import type { ControlPlane } from '../lab/kube/index.js';
import { ANNOTATIONS, CLEANUP_FINALIZER } from '../lab/occm/index.js';
import type { Gateway, LabCloud } from '../lab/openstack/index.js';
import { eventually } from '../lab/wait.js';
import { FINALIZER, type Service } from '../cluster/scenarios/harness/cluster.js';
import { kubectl, mooring, say } from './terminal.js';

export interface Cast {
  plane: ControlPlane;
  cloud: LabCloud;
  controllerGateway: Gateway;
  controller: { stop(): Promise<unknown> };
}

async function listCloud(cloud: LabCloud) {
  const found = await cloud.inventory();
  const tags = (resource: { tags: string[] }) =>
    resource.tags.map((tag) => tag.replace(/^(.{24}).{9,}/, '$1...')).join(' ');
  const rows = [
    ...found.floatingIps.map((each) => ['floating IP', each.floating_ip_address, tags(each)]),
    ...found.loadBalancers.map((each) => ['load balancer', each.name, '']),
    ...found.ports.map((each) => ['port', each.name.slice(0, 19), tags(each)]),
    ...found.securityGroups.map((each) => ['security group', each.name.slice(0, 14), tags(each)]),
  ];
  for (const [kind, name, marks] of [['KIND', 'NAME', 'TAGS'], ...rows]) {
    console.log(`${kind.padEnd(16)}${name.padEnd(32)}${marks}`.trimEnd());
  }
  return rows;
}

const reportsIn = (plane: ControlPlane) => (name: string, text: RegExp) =>
  eventually(async () => {
    const { status } = await plane.api.get<Service>(`/api/v1/namespaces/default/services/${name}`);
    return text.test(JSON.stringify(status?.conditions));
  });

/** Every claim that the narration makes is checked, so the demo is also a test. */
export async function tellStory({ plane, cloud, controllerGateway }: Cast) {
  const reports = reportsIn(plane);

  say('An app team creates a LoadBalancer Service, as it always has. Mooring stamps it.');
  await kubectl(plane, 'create', 'service', 'loadbalancer', 'web', '--tcp=80');
  await reports('web', /floating IP .*security group/);
  const template =
    '{{range $k, $v := .metadata.annotations}}{{println $k $v}}{{end}}{{println .metadata.finalizers}}';
  assert.ok(
    (await kubectl(plane, 'get', 'service', 'web', '-o', `go-template=${template}`)).includes(FINALIZER),
  );

  say('The cloud controller has built its load balancer, and Mooring has recorded and tagged it.');
  await eventually(async () => (await cloud.inventory()).securityGroups[0].tags.length === 2);
  await listCloud(cloud);

  say(
    'The controller will fail half-way: it deletes the address, the cloud refuses the rest, and it gives up.',
  );
  const [{ id }] = (await cloud.inventory()).loadBalancers;
  const refusal = controllerGateway.inject(
    { method: 'DELETE', path: /loadbalancers/ },
    { kind: 'status', status: 500 },
  );
  const resume = cloud.hold(id);
  const deleting = kubectl(plane, 'delete', 'service', 'web');
  deleting.catch(() => undefined); // It is awaited below.
  await eventually(() => refusal.hits > 0);

  say(
    'In another terminal, someone in a hurry strips the finalizer of the controller. Without Mooring, that is a leak.',
  );
  const strip = JSON.stringify({ metadata: { '$deleteFromPrimitiveList/finalizers': [CLEANUP_FINALIZER] } });
  await kubectl(plane, 'patch', 'service', 'web', '-p', strip);
  await reports('web', /PENDING_DELETE/);

  say('The delete is still held, and anyone can see what it waits for.');
  assert.match(await kubectl(plane, 'get', 'lbrecord'), /web +Deleting .*load balancer/);

  say('Mooring finishes the job. Only then does kubectl delete return.');
  resume();
  assert.match(await deleting, /Warning: Mooring: Deletion waits for floating IP/);
  assert.deepEqual(await listCloud(cloud), []);
  refusal.remove();
  const columns = 'custom-columns=REASON:.reason,MESSAGE:.message';
  await kubectl(
    plane,
    'get',
    'events',
    '--field-selector=source=mooring,reason=DeletingResource',
    '-o',
    columns,
  );

  say('Another team wants to keep its address.');
  await kubectl(plane, 'create', 'service', 'loadbalancer', 'shop', '--tcp=443');
  await reports('shop', /floating IP .*security group/);
  await kubectl(plane, 'annotate', 'service', 'shop', `${ANNOTATIONS.keepFloatingIp}=true`);
  await reports('shop', /waits for load balancer/);
  const [kept] = (await cloud.inventory()).floatingIps;
  await kubectl(plane, 'delete', 'service', 'shop');

  say('The cloud is clean, but for the kept address, which is tagged so that nobody takes it for a leak.');
  assert.deepEqual(await listCloud(cloud), [['floating IP', kept.floating_ip_address, 'mooring-keep']]);

  say('On call is asked what happened to the first address, and what the project has now.');
  await kubectl(plane, 'create', 'service', 'loadbalancer', 'api', '--tcp=443');
  await reports('api', /floating IP .*security group/);
  assert.match(await mooring(plane, 'history', 'web'), /load balancer \w+ +deleted +guard/);
  assert.match(await mooring(plane, 'addresses'), /released for good with default\/api/);
}

export async function endWithDrain({ plane, cloud, controller }: Cast) {
  say(
    'The cluster is to be deleted, and its cloud controller is already dead. A drain leaves nothing behind.',
  );
  await controller.stop();
  const output = await mooring(plane, 'drain', '--yes', '--controller-grace=1s');
  assert.match(output, /Nothing of the cluster's remains/);
  assert.deepEqual(
    (await listCloud(cloud)).map(([, , tags]) => tags),
    ['mooring-keep'],
  );
}
