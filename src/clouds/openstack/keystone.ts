import { z } from 'zod';
import type { Clock } from '../../support/clock.js';
import { failed, type Reply, type Request, type Transport } from '../transport.js';
import type { Config } from './config/load.js';
import { describeReply } from './replies.js';
import { TimestampSchema } from './timestamp.js';

const TokenSchema = z.object({
  token: z.object({
    expires_at: TimestampSchema,
    issued_at: TimestampSchema.optional(),
    project: z.object({ id: z.string().min(1) }).nullish(),
    user: z.object({ id: z.string() }).optional(),
    application_credential: z.object({ id: z.string() }).optional(),
    is_domain: z.boolean().nullish(),
    catalog: z.array(z.unknown()).default([]),
  }),
});

export interface Token {
  secret: string;
  project: string;
  catalog: unknown[];
  /** How much longer it is valid. */
  lifetime: number;
  /** Set if one made the token. */
  applicationCredential?: { id: string; user: string };
}

export async function fetchToken(transport: Transport, config: Config, clock: Clock): Promise<Token> {
  const { identity, scope } = config.credentials;
  // A token with no project named is used as it is: trading it in would lose its scope.
  const given = 'token' in identity && scope === undefined ? identity.token.id : undefined;
  const request: Request = {
    failure: 'Keystone: cannot log in',
    url: `${config.keystone}/auth/tokens`,
    ...(given === undefined
      ? { method: 'POST', body: { auth: config.credentials }, isLogin: true }
      : { method: 'GET', headers: { 'x-auth-token': given, 'x-subject-token': given } }),
  };

  const reply = await transport.send(request);
  const secret = given ?? reply.headers['x-subject-token'];
  const token = TokenSchema.safeParse(reply.body).data?.token;
  if (reply.status >= 300 || token === undefined || typeof secret !== 'string') {
    throw failed(request, describeRefusal(reply));
  }
  if (!token.project || token.is_domain) {
    throw failed(request, 'the token is not scoped to a project, so it would see nothing; name the project');
  }
  // Keystone's two times are compared with each other, so that a skewed clock here does not matter.
  const start = (given === undefined ? token.issued_at : undefined) ?? clock.now();
  const { user, application_credential: credential } = token;
  return {
    secret,
    project: token.project.id,
    catalog: token.catalog,
    lifetime: token.expires_at - start,
    applicationCredential: user && credential && { id: credential.id, user: user.id },
  };
}

function describeRefusal(reply: Reply): string {
  if (reply.status === 401) return 'HTTP 401 Unauthorized; the credentials are wrong or have expired';
  // Keystone answers an unknown application credential or trust with a 404.
  if (reply.status === 404) return "HTTP 404 Not Found; check Keystone's URL and that the credential exists";
  return describeReply(reply);
}
