import { defineConfig } from 'vitest/config';

export const CONTROL_PLANE_TOOLS = 'test/lab/kube/global-setup.ts';
const SLOW = 'test/cluster/**/*.slow.test.ts';

export default defineConfig({
  test: {
    maxWorkers: 2,
    testTimeout: 90_000,
    hookTimeout: 120_000,
    projects: [
      {
        extends: true,
        // Here test/openstack runs on the simulator. vitest.openstack.config.ts runs it on the real lab.
        test: { name: 'unit', include: ['test/{unit,openstack}/**/*.test.ts'] },
      },
      {
        extends: true,
        test: {
          name: 'cluster',
          include: ['test/cluster/**/*.test.ts'],
          exclude: [SLOW],
          globalSetup: CONTROL_PLANE_TOOLS,
        },
      },
      {
        extends: true,
        test: { name: 'slow', include: [SLOW], globalSetup: CONTROL_PLANE_TOOLS, testTimeout: 300_000 },
      },
    ],
  },
});
