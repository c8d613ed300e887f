import { messageOf } from '../../support/errors.js';
import type { CloudError } from '../cloud.js';
import { failed, type Reply, type Transport } from '../transport.js';
import { describeReply, isRateLimited } from './replies.js';
import type { Tokens } from './tokens.js';

export interface Call {
  /** Completes "cannot ...". */
  task: string;
  method: 'GET' | 'DELETE';
  project: string;
  /** From the project down, with any query. */
  path: string;
  isStillJustified?: () => boolean;
}

const SERVICE = 'Compute';

/** The limit is the whole project's and counts by the minute, so asking on would starve the controller too. */
const RATE_LIMIT_PAUSE = 20_000;

const about = ({ task }: Call): { failure: string } => ({ failure: `Compute: cannot ${task}` });

export const callFailed = (call: Call, cause: string): CloudError => failed(about(call), cause);

export const unexpected = (call: Call, reply: Reply): CloudError =>
  callFailed(call, describeReply(reply, call.project));

/** Calls to one Compute endpoint. URLs are always built here: a link in a reply never gets the token. */
export class ComputeApi {
  constructor(
    private readonly endpoint: string,
    private readonly transport: Transport,
    private readonly tokens: Tokens,
  ) {}

  async send(call: Call): Promise<Reply> {
    const token = await this.tokens.get().catch((error: unknown) => {
      throw callFailed(call, messageOf(error));
    });
    const reply = await this.transport.send({
      ...about(call),
      method: call.method,
      service: SERVICE,
      isStillJustified: call.isStillJustified,
      url: `${this.endpoint}/projects/${call.project}/${call.path}`,
      headers: { authorization: `Bearer ${token}` },
    });
    if (reply.status === 401) this.tokens.discard();
    if (isRateLimited(reply)) this.transport.pause(RATE_LIMIT_PAUSE);
    return reply;
  }

  clockOffset(): number | undefined {
    return this.transport.clockOffset(SERVICE);
  }
}
