/** Carries the SDK's requests over Mooring's transport, which has the deadline, the rate limit and the write gate. */
import { z } from 'zod';
import { messageOf } from '../../support/errors.js';
import { oneLine } from '../../support/text.js';
import { CloudError, Unconfirmed } from '../cloud.js';
import { failed, type Reply, type Request, type Transport } from '../transport.js';

/** What the transport must know of one call. The SDK hands it on as the options of `send`. */
export interface Call extends Pick<Request, 'failure' | 'method' | 'isLogin' | 'isStillJustified'> {
  abortSignal?: never;
}

const SignedSchema = z.object({
  protocol: z.string(),
  hostname: z.string(),
  port: z.number().optional(),
  path: z.string(),
  headers: z.record(z.string(), z.string()),
  body: z.string(),
});

const THROTTLED = /<Code>(?:Throttling|ThrottlingException|RequestLimitExceeded)<\/Code>/;
const THROTTLE = { pause: 1000, tries: 3 };

const isThrottled = ({ status, body }: Reply): boolean => status >= 400 && THROTTLED.test(String(body));

/** The SDK makes calls of its own, to exchange a token for credentials. */
const LOGIN: Call = { failure: 'STS: cannot assume a role', method: 'POST', isLogin: true };

export class Wire {
  constructor(
    private readonly transport: Transport,
    private readonly service: string,
  ) {}

  /** The SDK's interface for a request handler. */
  async handle(signed: unknown, call?: Partial<Call>): Promise<{ response: object }> {
    const { protocol, hostname, port, path, headers, body } = SignedSchema.parse(signed);
    const request: Request = {
      ...(call?.failure === undefined ? LOGIN : { ...LOGIN, isLogin: false, ...call }),
      url: `${protocol}//${hostname}${port ? `:${port}` : ''}${path}`,
      headers,
      form: body,
      service: this.service,
      pauseAfter: (reply) => (isThrottled(reply) ? THROTTLE.pause : 0),
    };
    for (let tries = 1; ; tries++) {
      const reply = await this.transport.send(request);
      if (isThrottled(reply) && request.method === 'GET' && tries < THROTTLE.tries) continue;
      return {
        response: { statusCode: reply.status, headers: reply.headers, body: Buffer.from(String(reply.body)) },
      };
    }
  }

  clockOffset(): number | undefined {
    return this.transport.clockOffset(this.service);
  }

  close(): Promise<void> {
    return this.transport.close();
  }
}

/** AWS itself has said no, and has done nothing. */
export class Refusal extends CloudError {
  constructor(
    { failure }: Call,
    readonly code: string,
    readonly words: string,
  ) {
    super(`${failure}: ${code}: ${words}`);
  }
}

/** The SDK's name for an error can differ from AWS's code, and a gateway's page has no code. */
const ErrorSchema = z.object({
  Code: z.string().optional(),
  $metadata: z.object({ httpStatusCode: z.number() }),
});

export function callFailed(call: Call, error: unknown): CloudError {
  if (error instanceof CloudError) return error;
  const { Code: code, $metadata } = ErrorSchema.safeParse(error).data ?? {};
  const status = $metadata?.httpStatusCode;
  // A message can end in an encoded token, which is long and differs each time.
  const words = oneLine(messageOf(error).replace(/ Encoded authorization failure message.*/s, ''), 300);
  if (code && status && status < 500) return new Refusal(call, code, words);
  const cause = code ? `${code}: ${words}` : status ? `the reply (HTTP ${status}) is not AWS's` : words;
  return call.method === 'DELETE' ? new Unconfirmed(failed(call, cause).message) : failed(call, cause);
}
