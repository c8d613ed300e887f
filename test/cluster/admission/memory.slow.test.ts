/** The worst input that the stated limits let in must fit in the chart's memory limit. */
import { once } from 'node:events';
import { readFileSync, writeFileSync } from 'node:fs';
import { request } from 'node:https';
import { connect, type Socket } from 'node:net';
import { join } from 'node:path';
import { connect as connectTls } from 'node:tls';
import { expect } from 'vitest';
import { parse } from 'yaml';
import { CHART, PROGRAM, run } from '../../lab/kube/index.js';
import { eventually } from '../../lab/wait.js';
import { testsWithMooring } from '../../support/with-mooring.js';
import { FINALIZER, manifest, PATIENCE } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';

const { resources } = parse(readFileSync(join(CHART, 'values.yaml'), 'utf8'));
const LIMIT_MIB = Number(/^(\d+)Gi$/.exec(resources.limits.memory)![1]) * 1024;

/** In a container of this size, Node gives its heap half of the limit. */
const NODE_OPTIONS = `--max-old-space-size=${LIMIT_MIB / 2}`;

const test = testsWithMooring({
  values: { webhook: { failurePolicy: 'Fail' }, extraEnv: [{ name: 'NODE_OPTIONS', value: NODE_OPTIONS }] },
});

const peakMiB = (status: string) => Number(/VmHWM:\s+(\d+)/.exec(status)![1]) / 1024;

function webhookOf({ mooring, team }: Stage) {
  const [replica] = mooring!.replicas;
  const address = { host: replica.podIP, port: replica.port('webhook') };
  return {
    address,
    open: (length: number) =>
      request({
        ...{ ...address, rejectUnauthorized: false, agent: false, path: '/mutate', method: 'POST' },
        headers: { 'content-type': 'application/json', 'content-length': length },
      }),
    /** It has had an answer, so no timeout for slow clients ends it. */
    async keptAlive() {
      const socket = connectTls({ ...address, rejectUnauthorized: false }).on('error', () => undefined);
      socket.write('GET / HTTP/1.1\r\nhost: mooring\r\n\r\n');
      await once(socket, 'data');
      return socket;
    },
    async expectServing(name: string) {
      expect((await team.create(name)).metadata.finalizers).toEqual([FINALIZER]);
      const peak = peakMiB(readFileSync(`/proc/${replica.process!.pid}/status`, 'utf8'));
      expect(peak).toBeLessThan(LIMIT_MIB);
    },
  };
}

/** JSON of about this many bytes, in the shapes that take most memory once parsed. */
const SHAPES: Record<string, (bytes: number) => string> = {
  numbers: (bytes) => `[${'1,'.repeat(bytes / 2)}1]`,
  objects: (bytes) => `[${'{},'.repeat(bytes / 3)}{}]`,
  nested: (bytes) => '['.repeat(bytes / 2) + ']'.repeat(bytes / 2),
  keys: (bytes) => `{${Array.from({ length: bytes / 10 }, (_, key) => `"${key.toString(36)}":""`).join()}}`,
};

test('50 of the largest reviews at once are refused', async (stage) => {
  const webhook = webhookOf(stage);
  const review = JSON.stringify({
    apiVersion: 'admission.k8s.io/v1',
    kind: 'AdmissionReview',
    request: {
      ...{ uid: '1', namespace: 'a', userInfo: {}, operation: 'CREATE' },
      kind: { group: '', version: 'v1', kind: 'Service' },
      object: { ...manifest('web'), metadata: { annotations: 'SHAPE', finalizers: [1] } },
    },
  });
  const contents = [
    ...Object.entries(SHAPES).map(([name, shape]) => [name, shape(8_300_000)]),
    ['the-most-keys-that-are-parsed', SHAPES.keys(4_990_000) + ' '.repeat(3_000_000)],
  ];
  for (const [name, content] of contents) {
    const body = Buffer.from(review.replace('"SHAPE"', content));
    const send = () =>
      new Promise((resolve) => {
        const sending = webhook.open(body.length).end(body);
        // A refusal can come before the last byte has gone.
        sending
          .on('response', (response) => resolve(response.resume().statusCode))
          .on('error', () => resolve(429));
      });
    expect(new Set(await Promise.all(Array.from({ length: 50 }, send)))).toEqual(new Set([400, 429]));
    await webhook.expectServing(name);
  }
});

test('a client that leaves small reviews unfinished loses them, and the API server is answered', async (stage) => {
  const webhook = webhookOf(stage);
  const sockets = [];
  for (let count = 0; count < 400; count++) sockets.push(await webhook.keptAlive());
  const length = 128 * 1024;
  const head = `POST /mutate HTTP/1.1\r\nhost: mooring\r\ncontent-type: application/json\r\ncontent-length: ${length}\r\n\r\n`;
  let dropped = 0;
  for (const socket of sockets) {
    // One that only times out gets a 408 first.
    let isAnswered = false;
    socket.on('data', () => (isAnswered = true)).on('close', () => (dropped += Number(!isAnswered)));
    socket.write(head + ' '.repeat(length - 1));
  }
  // 32 MiB hold no more than 256 of them.
  await eventually(() => dropped >= 400 - 256, PATIENCE);
  await webhook.expectServing('among-small-reviews');
  for (const socket of sockets) socket.destroy();
});

test('a client that hoards connections loses its oldest, and the API server is answered', async (stage) => {
  const webhook = webhookOf(stage);
  const open = async () => {
    const socket = connect(webhook.address).on('error', () => undefined);
    await once(socket.resume(), 'connect');
    return socket;
  };
  const kept = await webhook.keptAlive();
  const hoard: Socket[] = [];
  for (let count = 0; count < 1900; count++) hoard.push(await open());
  expect(kept.destroyed).toBe(false);
  for (let count = 0; count < 200; count++) hoard.push(await open());
  await eventually(() => kept.destroyed, PATIENCE);
  await webhook.expectServing('among-connections');
  for (const socket of hoard) socket.destroy();
});

test('a plan that is too large, or the largest that is no plan, is refused', async ({ plane }) => {
  const [plan, status] = [join(plane.directory, 'plan.json'), join(plane.directory, 'status')];
  const atExit = join(plane.directory, 'at-exit.cjs');
  writeFileSync(
    atExit,
    `const fs = require('fs');
     process.on('exit', () => fs.writeFileSync(${JSON.stringify(status)}, fs.readFileSync('/proc/self/status')));`,
  );
  const refusals = [
    ['100 MB', () => SHAPES.numbers(100_000_000), 'is larger than 32 MiB'],
    [
      'the most objects that are parsed',
      () => `{"findings":${SHAPES.objects(7_400_000)}}`,
      'see formatVersion',
    ],
    ...Object.entries(SHAPES).map(
      ([name, shape]) =>
        [name, () => `{"findings":${shape(30_000_000)}}`, "is not a sweep's report"] as const,
    ),
  ] as const;
  for (const [name, content, why] of refusals) {
    writeFileSync(plan, content());
    const sweep = ['sweep', '--cluster-name=prod', '--delete', '--yes', `--plan=${plan}`];
    const { code, stderr } = await run(process.execPath, ['--require', atExit, PROGRAM, ...sweep], {
      env: { NODE_OPTIONS, KUBECONFIG: plane.kubeconfig },
    });
    expect({ name, code, stderr }).toEqual({ name, code: 1, stderr: expect.stringContaining(why) });
    const peak = peakMiB(readFileSync(status, 'utf8'));
    expect(peak).toBeLessThan(LIMIT_MIB);
  }
});
