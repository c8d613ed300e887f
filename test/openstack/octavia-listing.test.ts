import { beforeAll, describe, expect, it } from 'vitest';
import type { LoadBalancer } from '../lab/openstack/index.js';
import {
  demo,
  ids,
  MISSING_ID,
  nextQuery,
  octavia,
  octaviaError,
  useCloud,
  type Link,
} from './cloud-under-test.js';

useCloud();

const page = async (query: string) =>
  (
    await octavia<{ loadbalancers: LoadBalancer[]; loadbalancers_links: Link[] }>(
      'GET',
      `/loadbalancers?${query}`,
    )
  ).body;

/** Two named `dup` and tagged `a` and `b`, and one with neither. */
let twins: string[];
let plain: LoadBalancer;

beforeAll(async () => {
  const twin = () => demo.createLoadBalancer({ name: 'dup', tags: ['a', 'b'] });
  twins = ids([await twin(), await twin()]).sort();
  plain = await demo.createLoadBalancer({ name: 'plain' });
});

describe('paging in Octavia', () => {
  it('has no links on a single page', async () => {
    expect((await page('')).loadbalancers_links).toEqual([]);
  });

  it('drops the filter from its next link', async () => {
    const { loadbalancers, loadbalancers_links } = await page('tags=a&limit=1');
    expect(nextQuery(loadbalancers_links)).toEqual({ limit: '1', marker: loadbalancers[0]?.id });
  });

  it('links from a full last page to an empty one', async () => {
    const next = nextQuery((await page('limit=3')).loadbalancers_links);
    expect(await page(String(new URLSearchParams(next)))).toMatchObject({ loadbalancers: [] });
  });

  it('is right for a client that resends the filter with its own marker', async () => {
    expect(ids(await demo.loadBalancers.list({ tags: 'a', limit: '1' })).sort()).toEqual(twins);
  });

  it('ends early under tags-any', async () => {
    const { loadbalancers, loadbalancers_links } = await page('tags-any=a,b&limit=2');

    expect(loadbalancers).toHaveLength(1);
    expect(nextQuery(loadbalancers_links)).toBeUndefined();
  });

  it('goes on from a deleted marker, but not from an unknown one', async () => {
    const { id } = await demo.createLoadBalancer();
    await demo.deleteLoadBalancer(id);

    expect(await octavia('GET', `/loadbalancers?marker=${id}`)).toMatchObject({ status: 200 });
    expect(await octavia('GET', `/loadbalancers?marker=${MISSING_ID}`)).toMatchObject(
      octaviaError(400, `Supplied pagination marker '${MISSING_ID}' is not valid.`),
    );
  });
});

describe('a filter in Octavia', () => {
  it.each([
    ['name=DUP', () => twins],
    ['name=du', () => []],
    ['name=', () => []],
    ['tags=A,b', () => twins],
    ['not-tags-any=a', () => [plain.id]],
  ])('%s', async (query, expected) => {
    expect(ids((await page(query)).loadbalancers).sort()).toEqual(expected());
  });

  it('finds a load balancer by its VIP port', async () => {
    expect(ids((await page(`vip_port_id=${plain.vip_port_id}`)).loadbalancers)).toEqual([plain.id]);
  });

  it.each([
    ['bogus=1', 400],
    ['project_id=', 403],
    ['name=a&name=b', 500],
    ['limit=0', 500],
  ])('%s gives %i', async (query, status) => {
    expect(await octavia('GET', `/loadbalancers?${query}`)).toMatchObject({ status });
  });
});
