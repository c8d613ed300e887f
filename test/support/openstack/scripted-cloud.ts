import { once } from 'node:events';
import { readFileSync } from 'node:fs';
import { createServer, type IncomingMessage, type Server, type ServerResponse } from 'node:http';
import { createServer as createTlsServer, type ServerOptions } from 'node:https';
import type { AddressInfo } from 'node:net';
import { text } from 'node:stream/consumers';
import { onTestFinished } from 'vitest';

export interface Call {
  method: string;
  url: URL;
  headers: IncomingMessage['headers'];
  body: string;
}

export interface Answer {
  status?: number;
  headers?: Record<string, string>;
  /** A string is sent as it is. */
  body?: unknown;
}

/** Undefined if it has taken the response over. */
type Script = (call: Call, response: ServerResponse) => Answer | undefined;

export const PASSWORD = 'hunter2';

export const recorded = (name: string) =>
  JSON.parse(readFileSync(new URL(`replies/${name}.json`, import.meta.url), 'utf8'));

export const service = (type: string, url: string, region = 'North', kind = 'public') => ({
  type,
  endpoints: [{ url, region, region_id: region, interface: kind }],
});

/** Listens on loopback for one test, and gives the port. */
export async function listen(server: Server): Promise<number> {
  await once(server.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => {
    server.close();
    server.closeAllConnections();
  });
  return (server.address() as AddressInfo).port;
}

/** Says exactly what a test tells it to, for the replies and the TLS that the lab's simulator does not have. */
export async function startScriptedCloud(tls?: ServerOptions, host = '127.0.0.1') {
  const server = tls ? createTlsServer(tls) : createServer();
  const url = `${tls ? 'https' : 'http'}://${host}:${await listen(server)}`;
  const cloud = {
    url,
    cloudConf: `[Global]\nauth-url=${url}\nuser-id=u\npassword=${PASSWORD}\ntenant-id=ours\n`,
    logins: [] as Call[],
    calls: [] as Call[],
    token: {
      issued_at: '2020-01-01T00:00:00.000000Z',
      expires_at: '2020-01-01T01:00:00.000000Z',
      project: { id: 'ours' },
      catalog: [service('network', `${url}/network`), service('load-balancer', `${url}/lb`)],
    } as Record<string, unknown>,
    /** Replaces a good login. */
    refuseLogin: undefined as Script | undefined,
    answer: (() => ({ body: { ports: [], loadbalancers: [], extensions: [] } })) as Script,
  };
  const logIn: Script = () => ({
    status: 201,
    headers: { 'x-subject-token': `token-${cloud.logins.length}` },
    body: { token: cloud.token },
  });

  server.on('request', async (request: IncomingMessage, response: ServerResponse) => {
    const { method = '', headers } = request;
    const call = { method, headers, url: new URL(request.url ?? '', url), body: await text(request) };
    const isLogin = call.url.pathname === '/v3/auth/tokens';
    (isLogin ? cloud.logins : cloud.calls).push(call);
    const answer = (isLogin ? (cloud.refuseLogin ?? logIn) : cloud.answer)(call, response);
    if (answer === undefined) return;
    response.writeHead(answer.status ?? 200, answer.headers);
    response.end(typeof answer.body === 'string' ? answer.body : JSON.stringify(answer.body));
  });
  return cloud;
}
