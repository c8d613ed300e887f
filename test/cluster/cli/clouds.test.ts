/** What the built program makes of its flags, with no cluster. */
import { mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { afterAll, expect, test } from 'vitest';
import { PROGRAM, run } from '../../lab/kube/index.js';
import { MOORING, startSimulator } from '../../support/gce/client.js';

const directory = mkdtempSync(join(tmpdir(), 'mooring-gce-'));
afterAll(() => rmSync(directory, { recursive: true }));

function file(name: string, text: string) {
  writeFileSync(join(directory, name), text);
  return join(directory, name);
}

const SAY_IF_LOADED = file(
  'say-if-loaded.cjs',
  `process.on('exit', () => {
    if (Object.keys(require.cache).some((path) => path.includes('google-auth-library'))) console.error('LOADED');
  });`,
);

const mooring = (...args: string[]) =>
  run(process.execPath, ['--require', SAY_IF_LOADED, PROGRAM, ...args], { env: { HOME: directory } });

test.each([
  [['--conventions=gce,occm'], 'name gce alone'],
  [['--gce-project=shop'], 'add --conventions gce'],
  [['--conventions=gce', '--gce-project=shop'], 'give --gce-region'],
])('the sweep refuses %j', async (flags, fix) => {
  expect(await mooring('sweep', ...flags)).toMatchObject({ code: 1, stderr: expect.stringContaining(fix) });
});

test('google-auth-library is loaded for Google Cloud only', async () => {
  const onOpenStack = await mooring('sweep', '--list-clusters', `--cloud-config=${file('empty.conf', '')}`);
  expect(onOpenStack.stderr).toContain('empty.conf');
  expect(onOpenStack.stderr).not.toContain('LOADED');

  const simulator = await startSimulator();
  const onGce = await mooring(
    ...['sweep', '--list-clusters', '--conventions=gce', '--gce-project=shop', '--gce-region=us-central1'],
    ...[
      `--gce-endpoint=${simulator.endpoint}`,
      `--gce-key-file=${file('key.json', simulator.keyFor(MOORING))}`,
    ],
  );
  expect(onGce).toMatchObject({ code: 0, stderr: 'LOADED\n' });
});

test('doctor says so when it has no credential, and calls nothing', async () => {
  const simulator = await startSimulator();
  const { stdout } = await mooring(
    ...['doctor', '--conventions=gce', '--gce-project=shop', '--gce-region=us-central1'],
    `--gce-endpoint=${simulator.endpoint}`,
  );
  expect(stdout).toContain('Google Cloud is not checked');
  expect(simulator.calls).toEqual([]);
});
