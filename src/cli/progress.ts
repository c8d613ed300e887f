/** One line on standard error that says what a command is doing, and overwrites itself. A pipe or a log gets none. */
import { formatDuration } from '../support/duration.js';
import { oneLine } from '../support/text.js';

const ERASE_LINE = '\r\u001b[K';
const TICK = 1000;

let ticking: NodeJS.Timeout | undefined;
let shown = '';

/** Shows the activity, and for how long it has gone on, until the next one or any output. An empty one clears it. */
export function showProgress(activity: string): void {
  const { stderr } = process;
  clearProgress();
  if (activity === '' || !stderr.isTTY || process.env.TERM === 'dumb') return;

  // A line that wraps could not be erased.
  const draw = (suffix: string): boolean =>
    stderr.write(ERASE_LINE + oneLine(activity, (stderr.columns || 80) - 1 - suffix.length) + suffix);
  let elapsed = 0;
  shown = activity;
  draw('');
  ticking = setInterval(() => draw(` ${formatDuration((elapsed += TICK))}`), TICK).unref();
}

/** For output that comes in the middle of an activity, and does not end it. */
export function aboveProgress(write: () => void): void {
  const activity = ticking ? shown : '';
  write();
  showProgress(activity);
}

export function clearProgress(): void {
  if (!ticking) return;
  clearInterval(ticking);
  ticking = undefined;
  process.stderr.write(ERASE_LINE);
}
