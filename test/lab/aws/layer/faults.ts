import type { Api, Query } from './wire.js';

/** The test's own calls. They are logged, but no fault or hook meets them unless it names this caller. */
export const TEST = 'test';

export interface Call extends Query {
  caller: string;
  region: string;
  /** When it arrived, in milliseconds since the epoch. */
  time: number;
  /** Absent until there is a reply, and for good if there never is one. */
  status?: number;
  /** The error's code, if it was refused. */
  code?: string;
  fault?: Fault['kind'];
}

/** Every field given must match. */
export type Matcher = { caller?: string; api?: Api; action?: string | RegExp } | ((call: Call) => boolean);

export type Fault =
  /** Answers with AWS's form of an error, and does nothing. The default status is 400. */
  | { kind: 'error'; code: string; status?: number; message?: string }
  /** Answers as that API does when the account's rate is used up. */
  | { kind: 'throttle' }
  /** Answers 200 with no body, and does nothing. */
  | { kind: 'empty' }
  /** Answers with a proxy's page, and does nothing. The default status is 200. */
  | { kind: 'html'; status?: number }
  /** Never answers, and does nothing. The connection drops when the fault is removed. */
  | { kind: 'hang' }
  /** Takes effect, but the connection drops half-way through the reply. */
  | { kind: 'cut-short' }
  /** Takes effect, and the reply is whole to HTTP but has half of its XML. */
  | { kind: 'half-xml' }
  /** Takes effect, but the connection drops before any reply. */
  | { kind: 'lost-reply' };

/** It may call the lab itself. If it returns `drop`, the connection drops and the call goes no further. */
export type Hook = (call: Call) => unknown;

export interface Injection {
  /** How many calls it has met. */
  readonly hits: number;
  remove(): void;
}

export function matches(matcher: Matcher, call: Call): boolean {
  if (typeof matcher === 'function') return call.caller !== TEST && matcher(call);
  const { caller, api = call.api, action = call.action } = matcher;
  return (
    (caller ? caller === call.caller : call.caller !== TEST) &&
    api === call.api &&
    (typeof action === 'string' ? action === call.action : action.test(call.action))
  );
}

export class Rule<T> implements Injection {
  hits = 0;
  private release!: () => void;
  readonly removed = new Promise<void>((resolve) => (this.release = resolve));

  constructor(
    private readonly matcher: Matcher,
    readonly action: T,
    private times: number,
  ) {}

  remove(): void {
    this.times = 0;
    this.release();
  }

  claims(call: Call): boolean {
    if (this.hits >= this.times || !matches(this.matcher, call)) return false;
    this.hits += 1;
    return true;
  }
}
