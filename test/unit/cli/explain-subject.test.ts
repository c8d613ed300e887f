import { expect, test } from 'vitest';
import { subject } from '../../../src/cli/explain-subject.js';

const UUID = 'f72c32d9-0000-4000-8000-000000000000';
const RULE = `us-central1/a${'0'.repeat(31)}`;

test.each([
  ['web', { service: { name: 'web' } }],
  ['shop/web', { service: { namespace: 'shop', name: 'web' } }],
  [' 203.0.113.7 ', { resource: '203.0.113.7' }],
  ['2001:DB8:0:0::0007', { resource: '2001:db8::7' }],
  [UUID.toUpperCase(), { service: { name: UUID }, resource: UUID }],
  ['f72c32d9', { service: { name: 'f72c32d9' }, resource: 'f72c32d9' }],
  ['svc/f72c32d9', { service: { name: 'f72c32d9' } }],
  ['us-central1/front@8001', { resource: 'us-central1/front@8001' }],
  [RULE, { service: { namespace: 'us-central1', name: RULE.split('/')[1] }, resource: RULE }],
])('%j', (text, expected) => {
  expect(subject(text)).toEqual(expected);
});

test.each(['203.0.113', '203.0.113.256', '203.0.113.0/24', 'web.shop', 'front@1'])(
  '%s is refused with what would do',
  (text) => expect(() => subject(text)).toThrow('a whole IP address'),
);

test("a host name loses its capitals and its last dot, and an ARN keeps its name's capitals", () => {
  expect(subject('Front-1.ELB.eu-west-1.amazonaws.com.')).toEqual({
    resource: 'front-1.elb.eu-west-1.amazonaws.com',
  });
  const arn = 'arn:aws:elasticloadbalancing:eu-west-1:123456789012:loadbalancer/net/Front/50dc6c495c0c9188';
  expect(subject(arn)).toEqual({ resource: arn });
});
