/** Access tokens. The library's default credential chain is never used: it runs gcloud and probes the network. */
import type { gaxios, OAuth2Client } from 'google-auth-library';
import { z } from 'zod';
import { SetupError } from '../../support/errors.js';
import { describeNetworkFailure } from '../network-failure.js';
import { readTextFile } from '../text-file.js';
import type { ProxyChoice } from '../../support/proxy.js';
import { parseKeyFile, type ServiceAccountKey } from './key-file.js';
import { fromMetadataServer, type MetadataServer } from './metadata-tokens.js';
import type { Credential } from './settings.js';

const SCOPE = 'https://www.googleapis.com/auth/compute';

export interface Tokens {
  /** Rejects with a message that is safe to show. */
  get(): Promise<string>;
  /** Compute has refused the last token. */
  discard(): void;
}

interface Network extends MetadataServer {
  proxyFor: ProxyChoice;
}

type Library = typeof import('google-auth-library');

/** Rejects with a SetupError if a file is unusable. The network is first touched by `get`. */
export async function openTokens(
  credential: Credential,
  network: Network,
  readsOnce = false,
): Promise<Tokens> {
  if (credential.type === 'tokenFile') return fromTokenFile(fileAt(credential.path, readsOnce));
  if (credential.type !== 'keyFile') return fromMetadataServer(network);
  return fromKeyFile(fileAt(credential.path, readsOnce), await import('google-auth-library'), network);
}

interface CredentialFile {
  path: string;
  readText: () => string;
}

function fileAt(path: string, readsOnce: boolean): CredentialFile {
  const text = readsOnce ? readTextFile(path) : undefined;
  return { path, readText: () => text ?? readTextFile(path) };
}

/** Read for each request, so that whatever renews the file needs no way to say so. */
function fromTokenFile({ path, readText }: CredentialFile): Tokens {
  const read = (): string => {
    const token = readText().trim();
    if (/^[\w.~+/=-]+$/.test(token)) return token;
    throw new SetupError(
      `${path}: this is not an access token; the file must hold the token and nothing else`,
    );
  };
  read();
  return { get: () => Promise.resolve().then(read), discard: () => undefined };
}

/** Follows the file, so that a key can be rotated without a restart. */
function fromKeyFile({ path, readText }: CredentialFile, library: Library, network: Network): Tokens {
  let current: { text: string; tokens: Tokens } | undefined;
  const load = (): Tokens => {
    const text = readText();
    if (current?.text !== text) {
      const client = clientFor(parseKeyFile(text, path), library, network);
      current = { text, tokens: fromClient(client, 'the token endpoint', `check the key in ${path}`) };
    }
    return current.tokens;
  };
  load();
  return { get: async () => load().get(), discard: () => (current = undefined) };
}

function clientFor(key: ServiceAccountKey, library: Library, { proxyFor, timeout }: Network): OAuth2Client {
  const url = key.tokenUrl;
  const proxy = proxyFor(url);
  const route = { url, timeout, maxRedirects: 0, ...(proxy ? { proxy } : { noProxy: [url] }) };

  /** The library ignores a key's token_uri, and has its own idea of the proxy variables. */
  class ToTokenUrl extends library.gaxios.Gaxios {
    override request<Data>(options: gaxios.GaxiosOptions = {}): gaxios.GaxiosPromise<Data> {
      return super.request({ ...options, ...route, retry: false, retryConfig: undefined });
    }
  }
  return new library.JWT({
    email: key.email,
    key: key.privateKey,
    scopes: SCOPE,
    transporter: new ToTokenUrl(),
  });
}

function fromClient(client: OAuth2Client, source: string, advice: string): Tokens {
  return {
    async get() {
      // The library's errors carry the signed request, so nothing of them is passed on.
      const { token } = await client.getAccessToken().catch((error: unknown) => {
        const status = z.object({ status: z.number() }).safeParse(error).data?.status;
        const cause = status === undefined ? describeNetworkFailure(error) : `HTTP ${status}`;
        throw new Error(`no token from ${source} (${cause}); ${advice}`);
      });
      if (!token) throw new Error(`no token from ${source}; ${advice}`);
      return token;
    },
    discard: () => client.setCredentials({ ...client.credentials, expiry_date: 1 }),
  };
}
