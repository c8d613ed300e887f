import { z } from 'zod';

const CUT = 'the connection was cut';

const CAUSES: [code: RegExp, words: string][] = [
  [/^ECONNREFUSED$/, 'connection refused'],
  [/^(ENOTFOUND|EAI_AGAIN)$/, 'the host name does not resolve'],
  [/^(ENETUNREACH|EHOSTUNREACH)$/, 'no route to the host'],
  [/^(ETIMEDOUT|UND_ERR_CONNECT_TIMEOUT)$/, 'no connection could be made in time'],
  [/^(ECONNRESET|EPIPE|UND_ERR_SOCKET|UND_ERR_RES_CONTENT_LENGTH_MISMATCH)$/, CUT],
  [/^UND_ERR_RES_EXCEEDED_MAX_SIZE$/, 'the reply is too large'],
  [/^UND_ERR_(ABORTED|PRX_\w+)$/, 'the proxy did not open a tunnel to it'],
  [/SELF_SIGNED|^UNABLE_TO_/, 'its certificate is not signed by a trusted CA'],
  [/^CERT_HAS_EXPIRED$/, 'its certificate has expired'],
  [/^ERR_TLS_CERT_ALTNAME_INVALID$/, 'its certificate is for another host name'],
  [/CERTIFICATE_REQUIRED$/, 'it requires a client certificate'],
  [/^ERR_SSL_WRONG_VERSION_NUMBER$/, 'it does not speak TLS'],
];

const CodedSchema = z.object({ code: z.string() });

export const wasCut = (error: unknown): boolean => describeNetworkFailure(error) === CUT;

/** Built from the error's code alone: its message names ports and addresses that change from try to try. */
export function describeNetworkFailure(error: unknown): string {
  const code = CodedSchema.safeParse(error).data?.code;
  if (code === undefined) return 'the connection failed';
  return CAUSES.find(([pattern]) => pattern.test(code))?.[1] ?? `the connection failed (${code})`;
}
