import { Command } from 'commander';
import { measureAdmission } from './admission.js';
import { measureCleanDelete } from './clean-delete.js';
import { measureCli } from './cli.js';
import { measureCosts } from './costs.js';
import { progress } from './rig.js';
import { measureBystanders, measureFirstOfMany, measureScale } from './scale.js';

const TARGETS = {
  admissionP50Ratio: 1.2,
  admissionP99Ratio: 1.5,
  admissionAddedRatio: 1.3,
  cleanDeleteRatio: 1.15,
  cloudRequestsPerCreate: 10,
  cloudRequestsPerCleanDelete: 15,
  cloudRequestsPerAbandonedDelete: 40,
  kubeWritesPerCreate: 5,
  kubeWritesPerCleanDelete: 5,
  kubeWritesPerAbandonedDelete: 8,
  firstOfManyRatio: 2,
  cliCpuRatio: 10,
  idleCloudRequestsPerResync: 20,
  idleKubeWrites: 0,
  rssMiBAt1000: 150,
  rssMiBAmongBystanders: 150,
  rssMiBAt10000: 300,
  tenfoldTimeRatio: 12,
};
type Results = Partial<typeof TARGETS>;

const rounded = (value: number) => Math.round(value * 100) / 100;
const detail = (name: string, figures: Record<string, number | undefined>) =>
  progress(
    `${name}: ${JSON.stringify(figures, (_key, value) => (typeof value === 'number' ? rounded(value) : value))}`,
  );

async function recordAndTearDown(count: number) {
  const {
    recording,
    teardown = NaN,
    admissionP99,
    peakMiB,
  } = await measureScale(count, { awaitsSweep: count > 1000 });
  detail(`${count} Services`, { recordingMs: recording, teardownMs: teardown, admissionP99, peakMiB });
  return { time: recording + teardown, peakMiB };
}

const PARTS: Record<string, () => Promise<Results>> = {
  async admission() {
    const { p50, p99 } = await measureAdmission(2000);
    detail('create, p50 in ms', p50);
    detail('create, p99 in ms', p99);
    detail('admissionAddedRatio of a bare pair that patches', {
      ratio: (p50.patching - p50.none) / (p50.bare - p50.none),
    });
    return {
      admissionP50Ratio: p50.mooring / p50.bare,
      admissionP99Ratio: p99.mooring / p99.bare,
      admissionAddedRatio: (p50.mooring - p50.none) / (p50.bare - p50.none),
    };
  },
  async 'clean-delete'() {
    const times = await measureCleanDelete(5);
    detail('clean delete in ms', times);
    return { cleanDeleteRatio: times.with / times.without };
  },
  async costs() {
    detail('costs where the cloud takes 5 s for a load balancer', await measureCosts(1, 5000));
    return measureCosts(3, 300);
  },
  async 'first-of-many'() {
    const times = await measureFirstOfMany(200);
    detail('until the first is gone, in ms', times);
    return { firstOfManyRatio: times.many / times.single };
  },
  async cli() {
    const times = await measureCli(9);
    detail('CPU time in ms', times);
    return { cliCpuRatio: times.status / times.bare };
  },
  async idle() {
    const { idle, peakMiB } = await measureScale(1000, { idle: true });
    return {
      idleCloudRequestsPerResync: idle!.requests,
      idleKubeWrites: idle!.writes,
      rssMiBAt1000: peakMiB,
    };
  },
  bystanders: async () => ({ rssMiBAmongBystanders: await measureBystanders(10_000) }),
  async scale() {
    // The small run comes before and after the large one, so that a drift in the machine's speed cancels out.
    const [before, large, after] = [
      await recordAndTearDown(1000),
      await recordAndTearDown(10_000),
      await recordAndTearDown(1000),
    ];
    return {
      rssMiBAt1000: Math.max(before.peakMiB, after.peakMiB),
      rssMiBAt10000: large.peakMiB,
      tenfoldTimeRatio: large.time / ((before.time + after.time) / 2),
    };
  },
};

const command = new Command('npm run bench --').option('--json', 'print JSON');
command
  .addArgument(command.createArgument('[part...]', 'run only these').choices(Object.keys(PARTS)))
  .parse();

// Where two parts measure the same key, the worse result counts.
const results = new Map<string, number>();
for (const part of command.args.length > 0 ? command.args : Object.keys(PARTS)) {
  for (const [key, value] of Object.entries(await PARTS[part]()))
    results.set(key, Math.max(rounded(value), results.get(key) ?? -Infinity));
}

const rows = Object.entries(TARGETS).flatMap(([key, target]) => {
  const value = results.get(key);
  return value === undefined ? [] : { key, value, target, holds: value <= target };
});
if (command.opts().json) console.log(JSON.stringify(Object.fromEntries(results)));
else console.table(rows);
