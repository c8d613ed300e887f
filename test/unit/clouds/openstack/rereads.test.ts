import { expect, test } from 'vitest';
import { PORT } from '../../../../src/clouds/openstack/kinds.js';
import { openClient } from '../../../support/openstack/client.js';
import { startScriptedCloud } from '../../../support/openstack/scripted-cloud.js';

const [NO_PORTS, BUSY] = [{ status: 200, body: { ports: [] } }, { status: 503 }];

async function afterOneAnswer() {
  const server = await startScriptedCloud();
  const session = await (await openClient(server.cloudConf)).cloud.connect();
  server.answer = () => NO_PORTS;
  await session.list(PORT);
  server.calls.length = 0;
  return { server, session };
}

test('a read outlasts a few failures of a flaky cloud', async () => {
  const { server, session } = await afterOneAnswer();
  server.answer = () => (server.calls.length % 5 === 0 ? NO_PORTS : BUSY);
  for (let read = 0; read < 3; read++) expect(await session.list(PORT)).toEqual([]);
});

test('a cloud that has just gone down gets one request for each read, until it answers again', async () => {
  const { server, session } = await afterOneAnswer();
  server.answer = () => BUSY;
  for (let read = 0; read < 50; read++) await expect(session.list(PORT)).rejects.toThrow('503');
  expect(server.calls.length).toBeLessThan(60);

  server.answer = () => NO_PORTS;
  await session.list(PORT);
  server.calls.length = 0;
  server.answer = () => (server.calls.length === 1 ? BUSY : NO_PORTS);
  expect(await session.list(PORT)).toEqual([]);
});
