import { expect, test } from 'vitest';
import { Interfaces } from '../../../../src/clouds/aws/interfaces.js';
import { InterfaceRow } from '../../../../src/clouds/aws/rows.js';

const interfaces = new Interfaces(
  [
    {
      ...{ NetworkInterfaceId: 'eni-trunk', Attachment: { InstanceId: 'i-node' } },
      Ipv4Prefixes: [{ Ipv4Prefix: '10.0.1.16/28' }],
      Ipv6Prefixes: [{ Ipv6Prefix: '2001:db8:0:1:2::/80' }],
    },
    {
      ...{ NetworkInterfaceId: 'eni-branch', Groups: [{ GroupId: 'sg-pods' }] },
      PrivateIpAddresses: [{ PrivateIpAddress: '10.0.2.1' }],
      TagSet: [{ Key: 'vpcresources.k8s.aws/trunk-eni-id', Value: 'eni-trunk' }],
    },
    {
      NetworkInterfaceId: 'eni-fargate',
      Groups: [{ GroupId: 'sg-pods' }],
      PrivateIpAddresses: [{ PrivateIpAddress: '10.0.3.1' }],
    },
    { NetworkInterfaceId: 'eni-elb', Description: 'ELB net/web/1', Groups: [{ GroupId: 'sg-front' }] },
  ].map((row) => InterfaceRow.parse(row)),
);

test.each([
  ['a Pod in a delegated prefix', '10.0.1.31', 'unhealthy', { server: 'i-node', exists: true }],
  ['a Pod in an IPv6 prefix', '2001:db8:0:1:2::9', 'unhealthy', { server: 'i-node', exists: true }],
  ['a Pod with a group of its own', '10.0.2.1', 'unhealthy', { server: 'i-node', exists: true }],
  ['a Pod on Fargate', '10.0.3.1', 'unhealthy', { server: undefined, exists: true }],
  ['an address that nothing has any more', '10.0.1.32', 'unhealthy', { server: undefined, exists: false }],
  ['a machine outside the VPC that answers', '192.0.2.1', 'healthy', { server: undefined, exists: true }],
  ['a terminated instance', 'i-gone', 'unused', { server: 'i-gone', exists: false }],
])('the target that is %s', (_, id, state, backend) => {
  expect(interfaces.backendsFor([{ id, state }])).toMatchObject([backend]);
});

test('a load balancer is no machine', () => {
  expect(['sg-pods', 'sg-front'].map((group) => interfaces.isOnMachines(group))).toEqual([true, false]);
});

test("a Pod's own group counts as its node's", () => {
  expect(interfaces.serversWith('sg-pods')).toEqual(['i-node']);
  expect(interfaces.serverlessWith('sg-pods')).toEqual(['10.0.3.1']);
});

test('only a target that has been taken off is left out', () => {
  const targets = ['draining', 'unhealthy.draining', 'unused'].map((state) => ({ id: `i-${state}`, state }));
  expect(interfaces.backendsFor(targets).map(({ server }) => server)).toEqual([
    'i-unhealthy.draining',
    'i-unused',
  ]);
});
