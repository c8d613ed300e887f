import { expect, test } from 'vitest';
import { AbridgedServiceSchema, dnsHostnames, ServiceSchema } from '../../../src/kube/service.js';
import { serviceKeys } from '../../../src/record/references.js';

const ID = '11111111-2222-4333-8444-555555555555';
const note = `${'x '.repeat(50_000)}${ID.toUpperCase()} and 203.0.113.7 ${'y '.repeat(50_000)}`;
const manifest = (type: string, finalizers?: string[]) => ({
  metadata: { annotations: { note }, finalizers },
  spec: { type },
});

test('of the long annotations of a Service that has no load balancer, only the mentions are kept', () => {
  const service = AbridgedServiceSchema.parse(manifest('ClusterIP'));
  expect(service.annotations.note.length).toBeLessThan(100);
  expect(serviceKeys(service)).toEqual([ID, '203.0.113.7']);
});

test.each([manifest('LoadBalancer'), manifest('ClusterIP', ['any/finalizer'])])(
  'any other is kept whole',
  (whole) => {
    expect(AbridgedServiceSchema.parse(whole).annotations.note).toBe(note);
  },
);

test('a long list of DNS names is kept, since a record takes them in after a change of type too', () => {
  const names = Array.from({ length: 20 }, (_, index) => `web-${index}.shop.example`);
  const annotations = { 'external-dns.alpha.kubernetes.io/hostname': names.join(',') };
  expect(dnsHostnames(AbridgedServiceSchema.parse({ metadata: { annotations }, spec: {} }))).toEqual(names);
});

test('a million bad items make one issue', () => {
  const { error } = ServiceSchema.safeParse({ metadata: { finalizers: Array(1_000_000).fill(1) }, spec: {} });
  expect(error?.issues).toMatchObject([{ path: ['metadata', 'finalizers', 0] }]);
});
