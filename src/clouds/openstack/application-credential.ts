import { z } from 'zod';
import { failed, type Request, type Transport } from '../transport.js';
import type { Token } from './keystone.js';
import { describeReply } from './replies.js';
import { TimestampSchema } from './timestamp.js';

const ReplySchema = z.object({
  application_credential: z.object({ expires_at: TimestampSchema.nullable() }),
});

/**
 * Undefined for another kind of login, and for a credential that never expires.
 * A credential with access rules gets a 401 here, so this must not go the way that takes a 401 for a bad token.
 */
export async function readCredentialExpiry(
  transport: Transport,
  keystone: string,
  { secret, applicationCredential }: Token,
): Promise<number | undefined> {
  if (!applicationCredential) return undefined;
  const { user, id } = applicationCredential;
  const request: Request = {
    failure: 'Keystone: cannot read when the application credential expires',
    method: 'GET',
    url: `${keystone}/users/${encodeURIComponent(user)}/application_credentials/${encodeURIComponent(id)}`,
    headers: { 'x-auth-token': secret },
  };
  const reply = await transport.send(request);
  const credential = ReplySchema.safeParse(reply.body).data?.application_credential;
  if (reply.status !== 200 || !credential) throw failed(request, describeReply(reply));
  return credential.expires_at ?? undefined;
}
