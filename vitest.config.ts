import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

export const CONTROL_PLANE_TOOLS = 'test/lab/kube/global-setup.ts';
const SLOW = 'test/cluster/**/*.slow.test.ts';

/** With no times from an earlier run, vitest starts the largest files first. The scenarios' are tiny and take longest. */
class ScenariosFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) => (moduleId.includes('/cluster/scenarios/') ? 0 : 1);
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    maxWorkers: 2,
    sequence: { sequencer: ScenariosFirst },
    testTimeout: 90_000,
    hookTimeout: 120_000,
    projects: [
      {
        extends: true,
        test: {
          name: 'unit',
          // Here test/openstack runs on the simulator. vitest.openstack.config.ts runs it on the real lab.
          include: ['test/{unit,openstack}/**/*.test.ts'],
          // No test mocks a module, and loading them anew for each file would take longer than the tests.
          isolate: false,
        },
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
