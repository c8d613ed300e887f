import { usesRealCloud } from '../lab/openstack/index.js';
import type { Score } from '../cluster/scenarios/harness/scenario.js';
import type { Entry } from './catalogue.js';
import { failings, type Result, type Row } from './report.js';

type Log = (line: string) => void;
type Played = { result: Result; stripped: boolean };

type Named = { name: string };

/** Where one cloud's stories take turns. */
interface Lab<Story> {
  lastLogs: string;
  lastStripped: boolean;
  play(scenario: Story, side: { withMooring: boolean }): Promise<Score>;
  stop(): Promise<void>;
}
type StartLab<Story> = () => Promise<Lab<Story>>;

/** A story mostly waits, so several labs share the cores. There is only one real cloud. */
const LABS_PER_SIDE = usesRealCloud ? 1 : Number(process.env.SCORECARD_LABS ?? 2);

/** Plays each scenario with the controller alone and with Mooring, each side on labs of its own. */
export async function playAll<Story extends Named>(
  entries: Entry<Story>[],
  startLab: StartLab<Story>,
  log: Log,
): Promise<Row[]> {
  const playing = playSide(entries, startLab, false, log);
  // There is one real cloud, and the judge takes all that is in it for the scenario's.
  if (usesRealCloud) await playing;
  const [alone, withMooring] = await Promise.all([playing, playSide(entries, startLab, true, log)]);
  return entries.map(({ group, scenario: { name } }, index) => ({
    group,
    name,
    stripped: alone[index].stripped || withMooring[index].stripped,
    alone: alone[index].result,
    withMooring: withMooring[index].result,
  }));
}

async function playSide<Story extends Named>(
  entries: Entry<Story>[],
  startLab: StartLab<Story>,
  withMooring: boolean,
  log: Log,
) {
  const played: Played[] = [];
  // The labs share one iterator, so each story is played once.
  const queue = entries.entries();
  const labs = Math.min(LABS_PER_SIDE, entries.length);
  await Promise.all(
    Array.from({ length: labs }, async () => playOnOneLab(await startLab(), queue, played, withMooring, log)),
  );
  return played;
}

async function playOnOneLab<Story extends Named>(
  lab: Lab<Story>,
  queue: Iterable<[number, Entry<Story>]>,
  played: Played[],
  withMooring: boolean,
  log: Log,
) {
  try {
    for (const [index, { scenario }] of queue) {
      const started = performance.now();
      const result = await lab
        .play(scenario, { withMooring })
        .catch((error: Error) => ({ error: error.message.replace(/\s+/g, ' ') }));
      played[index] = { result, stripped: lab.lastStripped };

      const seconds = Math.round((performance.now() - started) / 1000);
      log(`${withMooring ? 'Mooring' : 'alone  '} ${index + 1} ${scenario.name} (${seconds} s)`);
      const hasFailed = withMooring ? failings(result).length > 0 : 'error' in result;
      if (hasFailed)
        log([...failings(result).map((failing) => `FAILED: ${failing}`), lab.lastLogs].join('\n'));
    }
  } finally {
    await lab.stop();
  }
}
