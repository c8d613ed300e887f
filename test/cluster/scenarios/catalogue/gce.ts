/** Google Cloud's stories. Each brings a Compute simulator, and is judged from that. */
import { gceScenarios, healthCheckLeak } from '../gce/catalogue.js';
import { installed } from '../gce/installed.js';
import type { Scenario } from '../harness/scenario.js';

export const gce: Scenario[] = gceScenarios.map((story) => ({
  ...installed(story),
  slow: story !== healthCheckLeak,
}));
