import { beforeAll, describe, expect, it } from 'vitest';
import type { FloatingIp } from '../lab/openstack/index.js';
import { demo, ids, MISSING_ID, neutron, nextQuery, useCloud, type Link } from './cloud-under-test.js';

useCloud();

const page = async (query: string) =>
  (await neutron<{ floatingips: FloatingIp[]; floatingips_links?: Link[] }>('GET', `/floatingips?${query}`))
    .body;

/** Three addresses tagged `a` and `b`, in the order of their IDs, and one with no tags. */
let tagged: string[];
let plain: string;

beforeAll(async () => {
  plain = (await demo.createFloatingIp({ description: 'Plain' })).id;
  tagged = [];
  while (tagged.length < 3) {
    const { id } = await demo.createFloatingIp();
    await neutron('PUT', `/floatingips/${id}/tags`, { body: { tags: ['a', 'b'] } });
    tagged.push(id);
  }
  tagged.sort();
});

describe('paging in Neutron', () => {
  it('does not happen unasked', async () => {
    expect(Object.keys(await page(''))).toEqual(['floatingips']);
  });

  it('goes by ID, and its next link keeps the filter', async () => {
    const first = await page('tags=a&limit=2');
    const next = nextQuery(first.floatingips_links);
    const second = await page(String(new URLSearchParams(next)));

    expect(next).toEqual({ tags: 'a', limit: '2', marker: tagged[1] });
    expect(ids([...first.floatingips, ...second.floatingips])).toEqual(tagged);
    expect(nextQuery(second.floatingips_links)).toBeUndefined();
  });

  it('starts again from a marker that has gone', async () => {
    expect(ids((await page(`tags=a&limit=2&marker=${MISSING_ID}`)).floatingips)).toEqual(tagged.slice(0, 2));
  });

  it('ends early under tags-any', async () => {
    const { floatingips, floatingips_links } = await page('tags-any=a,b&limit=2');

    expect(floatingips).toHaveLength(1);
    expect(nextQuery(floatingips_links)).toBeUndefined();
  });
});

describe('a filter in Neutron', () => {
  it.each([
    ['tags=a,b', () => tagged],
    ['tags=a&tags=c', () => []],
    ['tags=A', () => tagged],
    ['tags-any=a,c', () => tagged],
    ['not-tags-any=a,c', () => [plain]],
    ['description=PLAIN', () => [plain]],
    ['description=Pla', () => []],
    ['description=', () => tagged],
    ['port_id=', () => []],
    ['tags=', () => []],
  ])('%s', async (query, expected) => {
    expect(ids((await page(query)).floatingips).sort()).toEqual(expected());
  });

  it('takes a repeated key as either, and a comma literally', async () => {
    expect((await page(`id=${plain}&id=${tagged[0]}`)).floatingips).toHaveLength(2);
    expect((await page(`id=${plain},${tagged[0]}`)).floatingips).toHaveLength(0);
  });

  it.each(['bogus=1', 'name=x', 'created_at=x', 'limit=-1'])('%s is refused', async (query) => {
    expect(await neutron('GET', `/floatingips?${query}`)).toMatchObject({ status: 400 });
  });

  it('that is too long is refused', async () => {
    const query = Array(200).fill(`port_id=${MISSING_ID}`).join('&');
    expect(await neutron('GET', `/floatingips?${query}`)).toMatchObject({ status: 414 });
  });

  it('picks fields by a repeated key only', async () => {
    expect((await page(`id=${plain}&fields=id&fields=tags`)).floatingips).toEqual([{ id: plain, tags: [] }]);
    expect((await page(`id=${plain}&fields=id,tags`)).floatingips).toEqual([{}]);
  });
});
