import { expect, test } from 'vitest';
import { MOST_POOLS_READ, type Inventory } from '../../../src/addresses/inventory.js';
import { succeeded } from '../../lab/kube/index.js';
import { NODE } from '../../lab/openstack/index.js';
import { markedAddress, markedBalancer } from '../../support/operator.js';
import { start } from '../../support/program.js';
import { cloud, gateway, plane, user } from '../sweep/project.js';

const ADDRESSES = 10_000;
const PAGE = 1000;
/** More than `addresses` reads the members of. */
const BALANCERS = MOST_POOLS_READ + 20;

async function times(count: number, make: (index: number) => Promise<unknown>) {
  const indexes = Array.from({ length: count }).keys();
  const worker = async () => {
    for (const index of indexes) await make(index);
  };
  await Promise.all(Array.from({ length: 8 }, worker));
}

test('10,000 addresses cost requests by the page', async () => {
  cloud.simulator.configure({ floatingIpQuota: 20_000 });
  await times(BALANCERS, (index) => markedBalancer(user, { service: `shop/lb-${index}`, members: [NODE] }));
  await times(ADDRESSES - BALANCERS, (index) =>
    index % 2 ? user.createFloatingIp({}) : markedAddress(user, { service: `shop/gone-${index % 100}` }),
  );

  const flags = [
    '--cluster-name=prod',
    `--cloud-config=${await gateway.writeCloudConf()}`,
    '--cloud-qps=1000',
  ];
  const { items, quota }: Inventory = JSON.parse(
    await succeeded(start(plane, ['addresses', '-ojson', ...flags]).exited),
  );

  const loose = (ADDRESSES - BALANCERS) / 2;
  expect(new Set(items.map(({ address }) => address)).size).toBe(ADDRESSES);
  expect(quota).toMatchObject({
    used: ADDRESSES,
    idle: loose,
    leaked: loose + MOST_POOLS_READ,
    unchecked: 20,
  });
  const count = (pattern: RegExp) => gateway.calls.filter(({ path }) => pattern.test(path)).length;
  // A full last page is followed by an empty one.
  expect(count(/floatingips/)).toBe(ADDRESSES / PAGE + 1);
  expect(count(/members/)).toBe(MOST_POOLS_READ);
  expect(gateway.calls.length - count(/floatingips|members/)).toBeLessThanOrEqual(10);
});
