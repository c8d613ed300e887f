import type { CloudReader } from '../clouds/cloud.js';
import { formatDuration } from '../support/duration.js';
import { listed } from '../support/text.js';
import { ok, skipped, warning, type Check } from '../support/check.js';

const NAME = 'clock';
/** Each of the two offsets is known only to a second or two. */
const TOLERANCE = 5000;

/** Call it once every kind has been read. `clusterOffset` is undefined if the API server could not be asked. */
export function checkClock(
  cloud: Pick<CloudReader, 'clockOffset'>,
  kinds: readonly string[],
  clusterOffset: number | undefined,
): Check {
  const timeless = kinds.filter((kind) => cloud.clockOffset(kind) === undefined);
  if (timeless.length > 0) {
    return warning(
      NAME,
      `no quick reply about a ${listed(timeless)} told the cloud's time, so nothing can be proven by its age`,
      'let the Date header through any proxy before the cloud; if the cloud was only slow, run doctor again',
    );
  }
  if (clusterOffset === undefined) return skipped(NAME, "the API server's time is not known");
  const skew = kinds
    .map((kind) => (cloud.clockOffset(kind) ?? 0) - clusterOffset)
    .reduce((worst, each) => (Math.abs(each) > Math.abs(worst) ? each : worst), 0);
  if (Math.abs(skew) < TOLERANCE) return ok(NAME, "the cloud's agrees with the API server's");
  const amount = formatDuration(Math.round(Math.abs(skew) / 1000) * 1000);
  return warning(
    NAME,
    `the cloud's is ${amount} ${skew > 0 ? 'ahead of' : 'behind'} the API server's`,
    'synchronise both by NTP; Mooring corrects for the present difference, which may not be that of the past',
  );
}
