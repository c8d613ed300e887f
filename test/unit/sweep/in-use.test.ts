/** The periodic sweep omits what is in use, which must still speak for the rest. */
import { expect, test } from 'vitest';
import { occm } from '../../../src/conventions/occm/index.js';
import { balancer, changed, NODE_PORT, resource, sweep, WEB } from '../ownership/project.js';

const looseAddress = resource('floating IP', 'loose', {
  address: '198.18.0.9',
  description: 'Floating IP for Kubernetes external service shop/gone from cluster prod',
});

test.each([
  ['this name', 'prod', 'owned'],
  ["another name, so that this one may be a sibling's", 'green', 'planned'],
])("a load balancer in use shows that the cluster's Services are served under %s", (_, cluster, verdict) => {
  const name = `kube_service_${cluster}_shop_web`;
  const serving = changed(balancer({ tags: [] }), 'load balancer', { name, tags: [name] });
  const resources = [...serving, looseAddress, NODE_PORT];
  expect(sweep(resources, { services: [WEB] }).loose).toBe(verdict);
  expect(sweep(resources, { services: [WEB], omitsInUse: true })).toEqual({ loose: verdict });
});

test.each([
  ['first', (naive) => [naive, occm]],
  ['last', (naive) => [occm, naive]],
])("what one convention finds in use is no orphan of another's that comes %s", (_, conventionsWith) => {
  const naive = {
    name: 'naive',
    kinds: ['floating IP'],
    read: (resources) =>
      resources
        .filter(({ kind }) => kind === 'floating IP')
        .map((each) => ({ parts: [{ resource: each, role: 'address', mark: {} }] })),
  };
  // Only the marks on its load balancer show whose it is.
  const cluster = { services: [{ ...WEB, addresses: [] }], omitsInUse: true };
  const resources = [...balancer(), NODE_PORT];
  expect(sweep(resources, { ...cluster, conventions: [naive] })['address-aa']).toBe('owned');
  expect(sweep(resources, { ...cluster, conventions: conventionsWith(naive) })).toEqual({});
});
