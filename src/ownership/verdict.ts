export const VERDICTS = ['unknown', 'kept', 'foreign', 'shared', 'borrowed', 'owned', 'unproven'] as const;
export type Verdict = (typeof VERDICTS)[number];

export const RECORD_PROOFS = ['NamedByUID', 'ControllerMarks', 'InStatus', 'HandedOver'] as const;
export const SWEEP_PROOFS = ['ClusterTag', 'MarksAlone'] as const;

/** Why a resource is a Service's, or the cluster's. None of these is anything that a Service's author can write. */
export type Proof = RecordProof | SweepProof;
export type RecordProof = (typeof RECORD_PROOFS)[number];
export type SweepProof = (typeof SWEEP_PROOFS)[number];

export interface Reason {
  /** A stable code, for programs. */
  reason: string;
  /** Follows the resource's name: "floating IP 192.0.2.1 is kept: ...". */
  message: string;
}

export interface Ruling extends Reason {
  verdict: Verdict;
}

export const unknown = (why: string): Ruling => ({ verdict: 'unknown', reason: 'Unreadable', message: why });

export const discredited = (why: string): Reason => ({ reason: 'MarksDiscredited', message: why });
