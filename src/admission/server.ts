import { IncomingMessage, ServerResponse, type ServerOptions } from 'node:http';
import { createServer, type Server } from 'node:https';
import type { Socket } from 'node:net';
import express, { type ErrorRequestHandler, type Express, type RequestHandler, type Response } from 'express';
import { z } from 'zod';
import { wantsLoadBalancer } from '../kube/service.js';
import { messageOf } from '../support/errors.js';
import { jsonWeight } from '../support/json-weight.js';
import { oneLine } from '../support/text.js';
import type { Logger } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { mutate } from './mutate.js';
import { interpreted, ReviewSchema, type AdmissionContext, type Answer, type Request } from './review.js';
import { Shares } from './shares.js';
import { LONGEST_WARNING, validate } from './validate.js';

/** An API server takes objects of up to 3 MiB, and a review carries two of them. */
const BODY_LIMIT_MIB = 8;

/** A Service with all the annotations that Kubernetes allows, and its managed fields, comes to less in a review. */
const HEAVIEST = 500_000;

/** How much of the reviews that are larger than `ordinary` may be in memory at once. */
const IN_FLIGHT = { ordinary: 128 * 1024, total: 3 * BODY_LIMIT_MIB * 2 ** 20 };

/** An API server's review is here for milliseconds, so those that are dropped to make room are the ones that linger. */
const ORDINARY_IN_FLIGHT = 32 * 2 ** 20;

/** What a request costs besides its body. */
const REQUEST_OVERHEAD = 16 * 1024;

/** An API server has at most 600 requests in flight by default, and each may have a connection of its own. */
const MOST_CONNECTIONS = 2000;

/** An API server sends a review at once, and waits 30 s at the very most. Node checks its timeouts only now and then. */
const SLOW_CLIENTS = { handshakeTimeout: 10_000, requestTimeout: 10_000, connectionsCheckingInterval: 1000 };

/** Longer than the API server keeps an idle connection: a request that meets our close is lost, not retried. */
const KEEP_ALIVE = 120_000;

const HttpErrorSchema = z.object({ status: z.number().min(400).max(499) });

/** Runs before the body is parsed. The weight is counted in bytes, so no other encoding is taken. */
function weigh(_request: unknown, _response: unknown, body: Buffer, encoding: string): void {
  if (encoding !== 'utf-8') throw Object.assign(new Error('send the review in UTF-8'), { status: 415 });
  if (body.length <= HEAVIEST || jsonWeight(body) <= HEAVIEST) return;
  throw Object.assign(new Error(`the review has over ${HEAVIEST} objects, lists and keys`), { status: 400 });
}

async function validateWithRecord(request: Request, context: AdmissionContext): Promise<Answer> {
  const isFirstDelete = request.operation === 'DELETE' && wantsLoadBalancer(request.oldObject);
  return validate(
    request,
    context,
    isFirstDelete ? await context.readRecord(request.oldObject.uid) : undefined,
  );
}

export function createAdmissionServer(
  context: AdmissionContext,
  certificate: { cert: string; key: string },
  { log, metrics }: { log: Logger; metrics: Metrics },
): Server {
  const reject = (response: Response, status: number, problem: string): void => {
    const message = oneLine(problem, 500);
    log.warn({ status, problem: message }, 'bad admission request');
    response
      .status(status)
      .json({ kind: 'Status', apiVersion: 'v1', status: 'Failure', code: status, message });
  };

  const serve =
    (decide: (request: Request, context: AdmissionContext) => Answer | Promise<Answer>): RequestHandler =>
    async ({ body }, response) => {
      if (body === undefined) {
        reject(response, 415, 'send an AdmissionReview as application/json');
        return;
      }
      const review = ReviewSchema.safeParse(body);
      if (!review.success) {
        const [issue] = review.error.issues;
        const cause = `${issue?.path.join('.') || 'body'}: ${issue?.message ?? ''}`;
        reject(response, 400, `not an admission.k8s.io/v1 review of a Service: ${cause}`);
        return;
      }
      const { request } = review.data;
      response.setHeader('content-type', 'application/json');
      const answer = await decide(interpreted(request, context), context);
      response.locals.result = answer.refusal ? 'refused' : answer.patch?.length ? 'patched' : 'allowed';
      response.end(JSON.stringify(reply(request.uid, answer)));
    };

  const onError: ErrorRequestHandler = (error: unknown, _request, response, next) => {
    if (response.headersSent) {
      next(error);
      return;
    }
    const status = HttpErrorSchema.safeParse(error).data?.status ?? 500;
    // The parser's own message for bad JSON quotes the body.
    if (error instanceof SyntaxError) reject(response, status, 'the body is not valid JSON');
    else if (status === 413) reject(response, status, `the review is larger than ${BODY_LIMIT_MIB} MiB`);
    else reject(response, status, messageOf(error));
  };

  const measure =
    (webhook: string): RequestHandler =>
    (_request, response, next) => {
      const stop = metrics.admissionSeconds.startTimer({ webhook });
      response.once('close', () => {
        stop();
        metrics.admissions.inc({ webhook, result: String(response.locals.result ?? 'invalid') });
      });
      next();
    };

  let inFlight = 0;
  const ordinary = new Shares(ORDINARY_IN_FLIGHT);
  const admit: RequestHandler = ({ headers, socket }, response, next) => {
    const largest = BODY_LIMIT_MIB * 2 ** 20;
    const size = Math.min(Number(headers['content-length'] ?? largest), largest);
    if (size > IN_FLIGHT.ordinary) {
      if (inFlight + size > IN_FLIGHT.total) {
        reject(response.set('retry-after', '1'), 429, 'too many large reviews at once');
        return;
      }
      inFlight += size;
      response.once('close', () => (inFlight -= size));
    } else {
      response.once('close', hold(ordinary, socket, size + REQUEST_OVERHEAD));
    }
    next();
  };

  const json = express.json({ limit: `${BODY_LIMIT_MIB}mb`, inflate: false, verify: weigh });
  const app = express().disable('x-powered-by');
  app.post('/mutate', measure('mutate'), admit, json, serve(mutate));
  app.post('/validate', measure('validate'), admit, json, serve(validateWithRecord));
  app.all(['/mutate', '/validate'], (_request, response) =>
    reject(response.set('allow', 'POST'), 405, 'use POST'),
  );
  app.use((_request, response) => reject(response, 404, 'the webhooks are at /mutate and /validate'));
  app.use(onError);

  const connections = new Shares(MOST_CONNECTIONS);
  return createServer(
    { ...certificate, ...SLOW_CLIENTS, ...classesOf(app), keepAliveTimeout: KEEP_ALIVE },
    app,
  ).on('connection', (socket: Socket) => socket.once('close', hold(connections, socket, 1)));
}

/** Express gives each request and response a new prototype, which makes V8 slow on them. These have it from the start. */
function classesOf(app: Express): ServerOptions {
  class AppRequest extends IncomingMessage {}
  class AppResponse extends ServerResponse {}
  app.request = Object.setPrototypeOf(AppRequest.prototype, app.request) as Express['request'];
  app.response = Object.setPrototypeOf(AppResponse.prototype, app.response) as Express['response'];
  return { IncomingMessage: AppRequest, ServerResponse: AppResponse as typeof ServerResponse };
}

const hold = (shares: Shares, socket: Socket, size: number): (() => void) =>
  shares.take(socket.remoteAddress ?? '', { size, drop: () => socket.destroy() });

function reply(uid: string, { refusal, patch = [], warnings = [] }: Answer): object {
  return {
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    response: {
      uid,
      allowed: refusal === undefined,
      ...(refusal !== undefined && { status: { code: 403, reason: 'Forbidden', message: refusal } }),
      ...(patch.length > 0 && {
        patchType: 'JSONPatch',
        patch: Buffer.from(JSON.stringify(patch)).toString('base64'),
      }),
      ...(warnings.length > 0 && { warnings: warnings.map((warning) => oneLine(warning, LONGEST_WARNING)) }),
    },
  };
}
