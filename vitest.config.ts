import { defineConfig } from 'vitest/config';
import { BaseSequencer, type TestSpecification } from 'vitest/node';

export const CONTROL_PLANE_TOOLS = 'test/lab/kube/global-setup.ts';
const SLOW = 'test/cluster/**/*.slow.test.ts';

/** With no times from an earlier run, vitest starts the largest files first. The longest tests are in tiny ones. */
const STARTS_FIRST = ['/test/cluster/scenarios/', '/test/cluster/', '/test/unit/model/', '/'];

class LongestFirst extends BaseSequencer {
  override async sort(files: TestSpecification[]) {
    const rank = ({ moduleId }: TestSpecification) =>
      STARTS_FIRST.findIndex((part) => moduleId.includes(part));
    return (await super.sort(files)).sort((a, b) => rank(a) - rank(b));
  }
}

export default defineConfig({
  test: {
    // A test on a control plane waits for much of its time, so it takes three to fill two cores.
    maxWorkers: 3,
    sequence: { sequencer: LongestFirst },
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
      {
        extends: true,
        test: {
          name: 'aws',
          include: ['test/aws/**/*.test.ts'],
          globalSetup: [CONTROL_PLANE_TOOLS, 'test/lab/aws/global-setup.ts'],
        },
      },
      // On whatever cluster the kubeconfig names.
      { extends: true, test: { name: 'pods', include: ['test/pods/**/*.test.ts'], testTimeout: 900_000 } },
    ],
  },
});
