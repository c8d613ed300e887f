import { once } from 'node:events';
import { createServer, type RequestListener } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { FIREWALL } from '../../../../src/clouds/gce/kinds.js';
import { openGce } from '../../../../src/clouds/gce/connect.js';
import { clientOptions, MOORING, sessionOn, startSimulator } from '../../../support/gce/client.js';
import { ManualClock } from '../../../support/manual-clock.js';

async function serve(answer: RequestListener) {
  const server = createServer(answer).listen(0, '127.0.0.1');
  onTestFinished(() => server.close().closeAllConnections());
  await once(server, 'listening');
  return `127.0.0.1:${(server.address() as AddressInfo).port}`;
}

test('workload identity goes past the proxy, is asked once for many calls, and ends at the timeout', async () => {
  const simulator = await startSimulator();
  const asked: unknown[] = [];
  let hangs = true;
  const GCE_METADATA_HOST = await serve(({ headers }, response) => {
    asked.push(headers['metadata-flavor']);
    if (!hangs) response.end(JSON.stringify({ access_token: simulator.tokenFor(MOORING), expires_in: 3600 }));
  });
  const HTTP_PROXY = await serve((_, response) => response.writeHead(502).end());
  const env = { GCE_METADATA_HOST, HTTP_PROXY };
  const session = await sessionOn(simulator, {
    tokens: undefined,
    gceWorkloadIdentity: true,
    env,
    timeout: 2000,
  });

  await expect(session.list(FIREWALL)).rejects.toThrow(
    'no token from the metadata server (no answer in 2 s)',
  );
  hangs = false;
  await Promise.all([session.list(FIREWALL), session.list(FIREWALL)]);
  await session.list(FIREWALL);
  expect(asked).toEqual(['Google', 'Google']);
});

test("Compute's 403 for a rate limit pauses every call", async () => {
  const [simulator, clock] = [await startSimulator(), new ManualClock()];
  const cloud = await openGce(clientOptions(simulator, { clock, timeout: 3_600_000 }));
  onTestFinished(() => cloud.close());
  const session = await cloud.connect();
  const limit = simulator.inject({}, { kind: 'error', status: 403, reason: 'rateLimitExceeded' });
  await expect(session.list(FIREWALL)).rejects.toThrow('over its API rate limit');
  limit.lift();

  const listedAt = session.list(FIREWALL).then(() => clock.now());
  await clock.advance(19_999);
  expect(simulator.calls).toHaveLength(1);
  await clock.advance(1);
  expect(await listedAt).toBe(20_000);
});
