/** The answer to "whose is this?", from what the cluster remembers and what the cloud shows. Pure. */
import { holderNames, type Holder, type Trace } from '../admin/trace.js';
import type { HistoryEntry } from '../record/history.js';
import type { Entry } from '../record/record.js';
import type { Account } from './account.js';
import type { Survey } from './inventory.js';

/** The `asked` of `explain -o json`. */
export interface Answer {
  subject: string;
  /** What is `absent` is not in the project that was read, and nobody saw it go. `unknown`: none was read. */
  presence: 'present' | 'gone' | 'absent' | 'unknown';
  kind: string | null;
  id: string | null;
  address: string | null;
  verdict: Entry['verdict'] | 'orphan' | null;
  message: string | null;
  /** The Services that have it or, if it is gone or loose, that had it. */
  services: string[];
  /** Its address, as `addresses` lists it. Empty if the cloud was not read. */
  addresses: Account[];
  history: HistoryEntry[];
  /** What could not be looked at. */
  blindSpots: string[];
}

/** The cloud's side: a survey, why there is none, or undefined if none was needed. */
export type CloudSide = Survey | { problem: string } | undefined;

/** A Service that exists and has it is the whole answer, and costs no login. */
export function isSettledBy({ holders: [first], entry, history }: Trace): boolean {
  if (!first?.hasIt || first.isGone) return false;
  // A Service's status goes on showing an address that was deleted under it.
  const last = history.at(-1);
  return entry !== undefined || last?.outcome !== 'deleted' || last.serviceUID !== first.uid;
}

/** Undefined if nothing knows of it. `holder` is the Service whose explanation goes with the answer. */
export function answerFor(
  subject: string,
  trace: Trace,
  cloud: CloudSide,
): { answer: Answer; holder: Holder | undefined } | undefined {
  const { holders, entry, history } = trace;
  const survey = cloud && 'inventory' in cloud ? cloud : undefined;
  const [found] = survey?.sought ?? [];
  const remembered = entry ?? history.at(-1);
  if (!found && !remembered && holders.length === 0) return undefined;

  // A released address can be allocated again. What is remembered is then of another resource.
  const isReallocated = found !== undefined && found.resource.id !== remembered?.id;
  const current = holders.filter(({ hasIt }) => hasIt);
  const relevant = isReallocated ? [] : current.length > 0 ? current : holders.slice(0, 1);
  const account = survey?.inventory.items.find(({ id }) => id === found?.resource.id);
  const resource = found?.resource ?? remembered;
  const examined = survey?.inventory.complete ? found?.examined : undefined;
  const swept = examined && {
    verdict: examined.verdict === 'owned' ? ('orphan' as const) : examined.verdict,
    message: examined.message,
  };
  const ruling = account ?? (relevant[0]?.hasIt ? entry : swept);
  return {
    holder: relevant[0],
    answer: {
      subject,
      presence: presenceOf(trace, survey),
      kind: resource?.kind ?? null,
      id: resource?.id ?? null,
      address: resource?.address ?? (resource ? null : subject),
      verdict: ruling?.verdict ?? null,
      message: ruling?.message ?? null,
      services: account?.services.length ? account.services : holderNames(relevant),
      addresses: survey?.inventory.items ?? [],
      history,
      blindSpots: isSettledBy(trace) ? [] : blindSpotsOf(trace, cloud),
    },
  };
}

export function blindSpotsOf({ blindSpots }: Trace, cloud: CloudSide): string[] {
  if (!cloud) return blindSpots;
  return [
    ...blindSpots,
    ...('problem' in cloud ? [`the cloud was not read: ${cloud.problem}`] : cloud.inventory.problems),
  ];
}

function presenceOf(trace: Trace, survey: Survey | undefined): Answer['presence'] {
  if (isSettledBy(trace) || survey?.sought.length) return 'present';
  const remembered = trace.entry ?? trace.history.at(-1);
  // A login for another project shows nothing either, so a listing alone does not make it gone.
  const isSeenGone = trace.history.some(({ id, outcome }) => id === remembered?.id && outcome === 'deleted');
  return trace.entry?.gone || isSeenGone ? 'gone' : survey?.inventory.complete ? 'absent' : 'unknown';
}
