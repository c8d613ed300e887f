/** What deleting a Service would do, in sentences. It repeats the guard's verdicts, and never makes its own. */
import { isAddressKind, label, type Entry, type LoadBalancerRecord } from '../record/record.js';
import { isHeld, otherFinalizers, type Service } from '../kube/service.js';
import type { Verdict } from '../ownership/verdict.js';
import { KEEP_TAG } from '../ownership/tags.js';
import type { Mode } from '../kube/policy.js';

const CLEAN_UP: Record<Mode | 'unknown', string> = {
  enforce: 'Mooring deletes whatever of it the cloud controller leaves.',
  hold: 'Mooring is in hold mode: a person has to delete whatever of it the cloud controller leaves.',
  audit: 'Mooring is in audit mode, and only reports whatever of it the cloud controller leaves.',
  unknown: 'In enforce mode, Mooring deletes whatever of it the cloud controller leaves.',
};

const FATES: Record<Exclude<Verdict, 'owned'>, string> = {
  unknown: 'Until the cloud can be read, Mooring waits for',
  kept: 'Mooring itself does not delete what someone asked to keep:',
  foreign: "Mooring leaves what is not this cluster's:",
  shared: 'Mooring leaves to the other users',
  borrowed: 'Mooring leaves what the user brought or took:',
  unproven: 'Mooring leaves, for a person to judge,',
};

export interface ForecastInput {
  service: Service;
  /** Absent if there is none, or none that this user may read. */
  record: LoadBalancerRecord | undefined;
  mode: Mode | undefined;
}

export function forecast({ service, record, mode }: ForecastInput): string[] {
  const others = otherFinalizers(service).join(', ');
  return [
    isHeld(service)
      ? 'The Service stays until everything that it owns is confirmed gone.'
      : 'Mooring does not hold the Service.',
    ...(record ? fates(record.status.resources, mode) : []),
    ...(others ? [`It also waits for the finalizers of others: ${others}.`] : []),
  ];
}

function fates(entries: readonly Entry[], mode: Mode | undefined): string[] {
  const present = entries.filter(({ gone }) => !gone);
  const names = (wanted: string): string =>
    present
      .filter(({ verdict }) => verdict === wanted)
      .map(label)
      .join(', ');
  const owned = names('owned');
  return [
    owned && `It owns, and so loses for good: ${owned}.`,
    owned && CLEAN_UP[mode ?? 'unknown'],
    ...Object.entries(FATES).map(([verdict, fate]) => names(verdict) && `${fate} ${names(verdict)}.`),
    present.some(({ kind, reason }) => reason === 'KeepTag' && !isAddressKind(kind)) &&
      `The tag ${KEEP_TAG} binds only Mooring: the cloud controller may still delete what it made.`,
  ].filter((line): line is string => Boolean(line));
}
