import { Unconfirmed, type CloudSession, type Deletion, type Resource } from '../clouds/cloud.js';
import { identity } from '../clouds/follow.js';
import type { Finding } from '../ownership/findings.js';
import type { Clock } from '../support/clock.js';
import { timestamp } from '../support/values.js';
import type { Logger } from '../telemetry/log.js';
import type { HistoryWriter } from './history-writer.js';
import type { HistoryEntry } from './history.js';
import { label } from './record.js';

export interface AuditOptions {
  by: 'guard' | 'sweep' | 'drain';
  /** The Kubernetes user who runs the command. */
  user?: string;
  log: Logger;
  clock: Clock;
  /** Absent where there is no cluster to keep a history in. */
  history: Pick<HistoryWriter, 'add'> | undefined;
}

/** A resource that was judged to be owned, and whose it is. */
export interface Doomed extends Pick<Finding, 'resource' | 'reason' | 'message' | 'evidence' | 'proof'> {
  owner: string | undefined;
  /** Set if a record vouches for it. */
  serviceUID?: string;
}

type Identified = Pick<Resource, 'kind' | 'id'>;

interface Request {
  doomed: Doomed;
  /** Set if only this part of it was deleted. */
  part?: Identified;
  at: number;
  /** Otherwise no clear answer came, and the cloud may or may not have acted. */
  isAccepted: boolean;
}

const MOST_REMEMBERED = 2000;

/** The one way to delete a cloud resource. Each deletion gets one audit line, and one entry in the history. */
export class Audit {
  private readonly log: Logger;
  /** The latest deletes, oldest first. A cloud can accept a delete, fail it, and accept it again. */
  private readonly requests = new Map<string, Request>();

  constructor(private readonly options: AuditOptions) {
    // No log level silences an audit line.
    this.log = options.log.child({}, { level: 'info' });
  }

  /** Takes the next step towards deleting the resource, as `CloudSession.delete` does. */
  async delete(session: CloudSession, doomed: Doomed, isStillJustified: () => boolean): Promise<Deletion> {
    const { resource } = doomed;
    const deletion = await session.delete(resource, isStillJustified).catch((error: unknown) => {
      if (error instanceof Unconfirmed && !this.hasDeleted(resource)) this.remember(resource, doomed, false);
      throw error;
    });
    const removed = deletion.outcome === 'later' ? deletion.removed : !deletion.wasGone && resource;
    if (removed && !this.hasDeleted(removed)) {
      const request = this.remember(removed, doomed, true);
      this.writeLine(
        doomed,
        removed === resource ? {} : { ...removed, address: undefined, partOf: resource.id },
      );
      if (removed === resource) this.note({ ...this.entryFor(request), outcome: 'deleting' });
    }
    return deletion;
  }

  /** To be called when a read shows the resource absent. False if no delete from here can be the cause. */
  confirmGone(resource: Identified): boolean {
    const request = this.requests.get(identity(resource));
    if (!request) return false;
    if (!request.isAccepted) {
      this.requests.delete(identity(resource));
      this.writeLine(request.doomed, { unconfirmed: true });
    }
    this.note(this.entryFor(request));
    return true;
  }

  /** Whether the cloud has accepted a delete of it from here. */
  hasDeleted(resource: Identified): boolean {
    return this.requests.get(identity(resource))?.isAccepted ?? false;
  }

  /** For what was kept, or went by another hand. It gets no audit line. */
  note(entry: HistoryEntry): void {
    this.options.history?.add(entry);
  }

  private remember(resource: Identified, doomed: Doomed, isAccepted: boolean): Request {
    // A caller's finding also refers to all that was read with it, which must not be kept alive.
    const { resource: whole, reason, message, evidence, proof, owner, serviceUID } = doomed;
    const request = {
      doomed: { resource: whole, reason, message, evidence, proof, owner, serviceUID },
      part: resource === whole ? undefined : resource,
      at: this.options.clock.now(),
      isAccepted,
    };
    this.requests.set(identity(resource), request);
    const [oldest = ''] = this.requests.keys();
    if (this.requests.size > MOST_REMEMBERED) this.requests.delete(oldest);
    return request;
  }

  private writeLine({ resource, owner, serviceUID, reason, evidence, proof }: Doomed, more: object): void {
    const { by, user } = this.options;
    const { kind, id, address } = resource;
    const grounds =
      serviceUID === undefined
        ? { owner, reason, evidence }
        : { service: owner, uid: serviceUID, reason, evidence: { ...evidence, recorded: proof } };
    this.log.info(
      { audit: 'delete', kind, id, address, ...more, by, user, ...grounds },
      'deleted a cloud resource',
    );
  }

  private entryFor({ doomed, part, at, isAccepted }: Request): HistoryEntry {
    const { by, user } = this.options;
    const { resource, owner, serviceUID, reason, message } = doomed;
    if (part) {
      return {
        ...{
          at: timestamp(at),
          outcome: 'deleted',
          by,
          user,
          kind: part.kind,
          id: part.id,
          owner,
          serviceUID,
        },
        ...{ verdict: 'owned', reason, message: `it went as a part of ${label(resource)}` },
      };
    }
    const { kind, id, name, address, description, tags } = resource;
    return {
      ...{ at: timestamp(at), outcome: 'deleted', by, user, kind, id, name, address, owner, serviceUID },
      ...{ verdict: 'owned', reason, message, description, tags: tags && [...tags] },
      ...(!isAccepted && {
        message: `${message}; the cloud gave no clear answer to the delete, and then it was gone`,
      }),
    };
  }
}
