import { z } from 'zod';
import type { Clock } from '../../support/clock.js';
import { messageOf } from '../../support/errors.js';
import { ALREADY_GONE, Unconfirmed, type Deletion } from '../cloud.js';
import { deleteFailed, type Reply } from '../transport.js';
import { callFailed, unexpected, type Call, type ComputeApi } from './api.js';
import { placePath } from './collections.js';
import { postponement, problem } from './replies.js';

/** Long enough to catch a prompt refusal, and short enough not to tie up a worker. */
const POLL_PAUSES = [0, 200, 800];
const REMEMBER_FOR = 3_600_000;

const OperationSchema = z.object({
  name: z.string().regex(/^[a-z][-a-z0-9]*$/),
  status: z.enum(['PENDING', 'RUNNING', 'DONE']),
  httpErrorStatusCode: z.number().optional(),
  error: z
    .object({ errors: z.array(z.object({ code: z.string(), message: z.string().default('') })).default([]) })
    .optional(),
});
type Operation = z.infer<typeof OperationSchema>;

/** A delete, and the region (or `global`) that keeps its operation. */
export interface DeleteCall extends Call {
  place: string;
}

/**
 * Follows deletes to their end, since Compute accepts one at once and may fail it much later.
 * This memory serves only to report: after a restart the delete is simply asked for again.
 */
export class Operations {
  private readonly unfinished = new Map<string, { name: string; since: number }>();

  constructor(
    private readonly api: ComputeApi,
    private readonly clock: Clock,
  ) {}

  /** Takes the reply to a delete of the resource with this ID. */
  async begin(id: string, call: DeleteCall, reply: Reply): Promise<Deletion> {
    if (reply.status !== 200) throw deleteFailed(reply, unexpected(call, reply));
    let operation = operationIn(reply, call);
    for (const pause of POLL_PAUSES) {
      if (operation.status === 'DONE') break;
      await this.clock.sleep(pause);
      operation = await this.read(operation.name, call).catch((error: unknown) => {
        throw new Unconfirmed(messageOf(error));
      });
    }
    if (operation.status === 'DONE') return resultOf(operation, call);
    this.remember(id, operation);
    return { outcome: 'requested' };
  }

  /** How an earlier delete of this resource has fared. Undefined if none was under way. */
  async resume(id: string, call: DeleteCall): Promise<Deletion | undefined> {
    const earlier = this.unfinished.get(id);
    if (!earlier) return undefined;
    // Forgotten first, so that an operation which cannot be read does not block every later try.
    this.unfinished.delete(id);
    const operation = await this.read(earlier.name, call);
    if (operation.status !== 'DONE') this.remember(id, operation);
    const result = operation.status === 'DONE' ? resultOf(operation, call) : undefined;
    return result?.outcome === 'later' ? result : { outcome: 'later', why: 'its deletion is under way' };
  }

  private remember(id: string, { name }: Operation): void {
    const now = this.clock.monotonic();
    for (const [other, { since }] of this.unfinished) {
      if (now - since > REMEMBER_FOR) this.unfinished.delete(other);
    }
    this.unfinished.set(id, { name, since: now });
  }

  private async read(name: string, { task, project, place }: DeleteCall): Promise<Operation> {
    const path = `${placePath(place)}/operations/${name}`;
    const call: Call = { task: `follow the operation to ${task}`, method: 'GET', project, path };
    return operationIn(await this.api.send(call), call);
  }
}

function operationIn(reply: Reply, call: Call): Operation {
  const operation = OperationSchema.safeParse(reply.body).data;
  if (reply.status !== 200 || !operation) throw unexpected(call, reply);
  return operation;
}

/** `DONE` says only that the operation is over. */
function resultOf({ error, httpErrorStatusCode = 200 }: Operation, call: Call): Deletion {
  const hasSucceeded = !error && httpErrorStatusCode < 400;
  if (hasSucceeded) return { outcome: 'requested' };
  if (httpErrorStatusCode === 404) return ALREADY_GONE;
  const errors = error?.errors ?? [];
  const later = postponement(errors.map(({ code, message }) => problem(code, message)));
  if (later) return later;
  const code = errors.map((each) => each.code).find((each) => /^[A-Z_]{1,80}$/.test(each));
  throw callFailed(call, `the operation failed${code ? ` with ${code}` : ''}`);
}
