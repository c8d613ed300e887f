import { STATUS_CODES } from 'node:http';
import { z } from 'zod';
import type { Deletion } from '../cloud.js';
import type { Reply } from '../transport.js';

/** One complaint of Compute's, from an HTTP error or from a finished operation. */
export interface Problem {
  /** `resourceNotReady` in the one is `RESOURCE_NOT_READY` in the other. Both become `resourcenotready`. */
  reason: string;
  message: string;
}

export const problem = (reason: string, message: string): Problem => ({
  reason: reason.replaceAll('_', '').toLowerCase(),
  message,
});

const ErrorSchema = z.object({
  error: z.object({ errors: z.array(z.object({ reason: z.string(), message: z.string().default('') })) }),
});

export const problemsOf = ({ body }: Reply): Problem[] =>
  ErrorSchema.safeParse(body).data?.error.errors.map(({ reason, message }) => problem(reason, message)) ?? [];

/** A wrong project gives a 404 too, but it names the project. */
export const isOwnNotFound = (reply: Reply, path: string): boolean =>
  reply.status === 404 &&
  problemsOf(reply).some(
    ({ reason, message }) => reason === 'notfound' && message.includes(`/${path}' was not found`),
  );

/** The refusals of a delete that pass with time. */
export function postponement(problems: readonly Problem[]): Deletion | undefined {
  const inUse = problems.find(({ reason }) => reason === 'resourceinusebyanotherresource');
  if (inUse) {
    const user = /being used by '[^']*\/(\w{1,63}\/[-a-z0-9]{1,63})'/.exec(inUse.message)?.[1];
    return { outcome: 'later', why: `${user ?? 'another resource'} still uses it` };
  }
  const isBusy = problems.some(({ reason }) => reason === 'resourcenotready');
  return isBusy ? { outcome: 'later', why: 'another operation on it is under way' } : undefined;
}

/** Compute reports a rate limit as a 403 too. */
export const isRateLimited = (reply: Reply): boolean =>
  reply.status === 429 || problemsOf(reply).some(({ reason }) => reason.endsWith('limitexceeded'));

/** Never quotes the reply: a server can echo a credential, and its text changes from try to try. */
export function describeReply(reply: Reply, project: string): string {
  const { status } = reply;
  const code = `HTTP ${status} ${STATUS_CODES[status] ?? ''}`.trim();
  if (status < 300) return `${code}, but not the expected reply; check the API endpoint`;
  if (status < 400) return `${code}; redirects are not followed, so check the API endpoint`;
  if (status === 401) return `${code}; the token has expired or is not valid`;
  if (isRateLimited(reply)) return `${code}; project ${project} is over its API rate limit`;
  if (status === 403) return `${code}; check the service account's role in project ${project}`;
  if (status === 404) return `${code}, but not for the resource; check the project and the API endpoint`;
  return code;
}
