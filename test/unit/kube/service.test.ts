import { expect, test } from 'vitest';
import { AbridgedServiceSchema, dnsHostnames, ServiceSchema } from '../../../src/kube/service.js';
import { serviceKeys } from '../../../src/record/references.js';
import { FINALIZER, SKIP_WAIT, STAMPS } from '../../../src/support/names.js';

const ID = '11111111-2222-4333-8444-555555555555';
const note = `${'x '.repeat(50_000)}${ID.toUpperCase()} and 203.0.113.7 ${'y '.repeat(50_000)}`;
const manifest = (type: string, finalizers: string[] = [], annotations: object = { note }) => ({
  metadata: { annotations, finalizers },
  spec: { type },
});
const short = Object.fromEntries(
  Array.from({ length: 2000 }, (_, index) => [`note-${index}`, 'x'.repeat(50)]),
);

test.each([
  ['a long annotation', manifest('ClusterIP')],
  ['a finalizer', manifest('ClusterIP', ['any/finalizer'])],
  ['many short annotations', manifest('ClusterIP', [], { a: ID, ...short, z: 'at 203.0.113.7' })],
])('of a Service with %s and no load balancer, only the mentions are kept', (_, whole) => {
  const service = AbridgedServiceSchema.parse(whole);
  expect(JSON.stringify(service.annotations).length).toBeLessThan(100);
  expect(serviceKeys(service)).toEqual([ID, '203.0.113.7']);
  expect(service.finalizers).toEqual(whole.metadata.finalizers);
});

test.each([manifest('LoadBalancer'), manifest('ClusterIP', [FINALIZER])])(
  'one that wants a load balancer, or that Mooring holds, is kept whole',
  (whole) => {
    expect(AbridgedServiceSchema.parse(whole).annotations.note).toBe(note);
  },
);

test('a Service of any type keeps each annotation that is read by its key, however long', () => {
  const keys = [
    ...STAMPS,
    SKIP_WAIT,
    'loadbalancer.openstack.org/keep-floatingip',
    'loadbalancer.openstack.org/load-balancer-id',
    'loadbalancer.openstack.org/port-id',
    'cah-loadbalancer.k8s.cloudandheat.com/managed',
    'cah-loadbalancer.k8s.cloudandheat.com/inbound-port',
    'networking.gke.io/load-balancer-type',
    'cloud.google.com/l4-rbs',
    'service.beta.kubernetes.io/aws-load-balancer-eip-allocations',
  ];
  const annotations = Object.fromEntries(keys.map((key) => [key, 'name,'.repeat(100)]));
  const whole = manifest('ClusterIP', ['service.k8s.aws/resources'], annotations);
  expect(AbridgedServiceSchema.parse(whole)).toEqual(ServiceSchema.parse(whole));
});

test('a long list of DNS names is kept, since a record takes them in after a change of type too', () => {
  const names = Array.from({ length: 20 }, (_, index) => `web-${index}.shop.example`);
  const annotations = { 'external-dns.alpha.kubernetes.io/hostname': names.join(',') };
  expect(dnsHostnames(AbridgedServiceSchema.parse({ metadata: { annotations }, spec: {} }))).toEqual(names);
});

test('a million bad items make one issue', () => {
  const { error } = ServiceSchema.safeParse({ metadata: { finalizers: Array(1_000_000).fill(1) }, spec: {} });
  expect(error?.issues).toMatchObject([{ path: ['metadata', 'finalizers', 0] }]);
});
