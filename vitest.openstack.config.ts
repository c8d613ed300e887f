import { defineConfig } from 'vitest/config';
import { CONTROL_PLANE_TOOLS } from './vitest.config.js';

/** The suites that can run on real Keystone, Neutron and Octavia. One worker, since all share one cloud. */
export default defineConfig({
  test: {
    include: ['test/openstack/*.test.ts', 'test/cluster/scenarios/*.test.ts'],
    globalSetup: [CONTROL_PLANE_TOOLS, 'test/lab/openstack/real/global-setup.ts'],
    env: { LAB_CLOUD: 'real' },
    maxWorkers: 1,
    testTimeout: 180_000,
    hookTimeout: 180_000,
  },
});
