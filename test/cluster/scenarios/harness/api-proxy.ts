import { readFileSync } from 'node:fs';
import type { IncomingMessage, ServerResponse } from 'node:http';
import { Agent, createServer, request } from 'node:https';
import type { AddressInfo } from 'node:net';
import { join } from 'node:path';
import { pipeline } from 'node:stream';
import type { ControlPlane } from '../../../lab/kube/index.js';
import type { Stage } from './stage.js';

export type Moment = 'before' | 'after';

/** `after` is once the call has taken effect, before its sender hears so. `'drop'` cuts the connection. */
export type ApiHook = (
  moment: Moment,
  call: { method: string; path: string; query: URLSearchParams },
) => Promise<'drop' | undefined>;

/** Stands before the API server, with its certificate, as a gateway stands before the cloud. */
export async function startApiProxy(plane: ControlPlane, hook: ApiHook) {
  const [cert, key] = ['crt', 'key'].map((end) => readFileSync(join(plane.directory, `apiserver.${end}`)));
  const agent = new Agent({ ca: cert, keepAlive: true });

  const watches = new Set<{ path: string; reply: IncomingMessage; response: ServerResponse }>();
  let stalledPath: string | undefined;

  async function relay(incoming: IncomingMessage, response: ServerResponse) {
    const { method = 'GET', url = '/', headers } = incoming;
    const call = { method, path: url.replace(/\?.*/, ''), query: new URL(url, plane.url).searchParams };
    if ((await hook('before', call)) === 'drop') return void response.destroy();
    const reply = await new Promise<IncomingMessage>((resolve, reject) => {
      incoming.pipe(request(plane.url + url, { method, headers, agent }, resolve).on('error', reject));
    });
    if ((await hook('after', call)) === 'drop')
      return void [reply, response].forEach((each) => each.destroy());
    response.writeHead(reply.statusCode!, reply.headers).flushHeaders();
    if (!/[?&]watch=/.test(url)) return void pipeline(reply, response, () => undefined);
    const watch = { path: call.path, reply, response };
    watches.add(watch);
    const unlessStalled = async function* (events: AsyncIterable<Buffer>) {
      for await (const chunk of events) if (call.path !== stalledPath) yield chunk;
    };
    pipeline(reply, unlessStalled, response, () => watches.delete(watch));
  }

  const server = createServer({ cert, key }, (incoming, response) => {
    relay(incoming, response).catch(() => response.destroy());
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  return {
    url: `https://127.0.0.1:${(server.address() as AddressInfo).port}`,
    /** Its watches open and end on time and bring nothing, as from a stalled watch cache. Returns what mends it. */
    stallWatches(path: string) {
      stalledPath = path;
      return () => {
        // Cut, so that their clients ask again for what they have missed.
        for (const watch of watches)
          if (watch.path === path) [watch.reply, watch.response].forEach((each) => each.destroy());
        stalledPath = undefined;
      };
    },
    stop() {
      server.close().closeAllConnections();
      agent.destroy();
    },
  };
}

/** Restarts Mooring behind a proxy, until the scenario ends. */
export async function behindApiProxy(stage: Stage, hook: ApiHook = async () => undefined) {
  const [replica] = stage.mooring!.replicas;
  const proxy = await startApiProxy(stage.plane, hook);
  stage.afterwards(async () => {
    await replica.stop();
    replica.options.apiServer = undefined;
    proxy.stop();
  });
  replica.options.apiServer = proxy.url;
  await replica.restart();
  return proxy;
}
