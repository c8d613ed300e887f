import { describe, expect, it } from 'vitest';
import {
  demo,
  MISSING_ID,
  neutron,
  neutronError,
  octavia,
  octaviaError,
  useCloud,
} from './cloud-under-test.js';

useCloud();

describe.each(['GET', 'DELETE'])('%s of something missing names it', (method) => {
  it.each([
    ['floatingips', 'FloatingIPNotFound', `Floating IP ${MISSING_ID} could not be found`],
    ['ports', 'PortNotFound', `Port ${MISSING_ID} could not be found.`],
    ['security-groups', 'SecurityGroupNotFound', `Security group ${MISSING_ID} does not exist`],
  ])('in %s', async (path, type, message) => {
    expect(await neutron(method, `/${path}/${MISSING_ID}`)).toMatchObject(neutronError(404, type, message));
  });

  it.each([
    ['loadbalancers', 'Load Balancer'],
    ['listeners', 'Listener'],
    ['pools', 'Pool'],
    ['healthmonitors', 'Health Monitor'],
  ])('in %s', async (path, title) => {
    expect(await octavia(method, `/${path}/${MISSING_ID}`)).toMatchObject(
      octaviaError(404, `${title} ${MISSING_ID} not found.`),
    );
  });
});

describe('a 404 that says nothing about the resource', () => {
  it.each(['/v2.0/floatingips', '/floating-ips', '/lbaas/loadbalancers'])(
    'comes from Neutron for %s',
    async (path) => {
      expect(await neutron('GET', `${path}/${MISSING_ID}`)).toMatchObject(neutronError(404, 'HTTPNotFound'));
    },
  );

  it('has the right shape but the wrong ID from Octavia with its version doubled', async () => {
    const reply = await demo.session.request(
      'load-balancer',
      'GET',
      `/v2/v2/lbaas/loadbalancers/${MISSING_ID}`,
    );
    expect(reply).toMatchObject(octaviaError(404, 'Load Balancer v2 not found.'));
  });

  it.each([
    ['network', '/floatingips'],
    ['load-balancer', '/lbaas/loadbalancers'],
  ] as const)('is JSON of another shape, or HTML, from %s without its version', async (service, path) => {
    const get = (Accept: string) =>
      demo.session.request(service, 'GET', `${path}/${MISSING_ID}`, { headers: { Accept } });

    expect(await get('application/json')).toMatchObject({
      status: 404,
      body: { code: 404, title: 'Not Found' },
    });
    expect(await get('*/*')).toMatchObject({ status: 404, body: expect.stringContaining('<html') });
  });
});

it('a listing with its version doubled is forbidden in Octavia', async () => {
  const reply = await demo.session.request('load-balancer', 'GET', '/v2/v2/lbaas/loadbalancers');
  expect(reply).toMatchObject({ status: 403 });
});
