import { existsSync, readFileSync } from 'node:fs';
import { expect, onTestFinished, test } from 'vitest';
import { LabProcess, run } from '../../lab/kube/index.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';

test('--keep leaves a cluster to play with, and Ctrl-C leaves nothing running', async () => {
  const demo = new LabProcess(process.execPath, ['--import=tsx', 'test/demo/main.ts', '--keep']);
  onTestFinished(() => void demo.kill());
  const printed = () => /^export KUBECONFIG=(.+)$/m.exec(demo.stdout)?.[1];
  const kubeconfig = await eventually(printed, { timeout: 80_000, signal: demo.ended });
  const directory = kubeconfig.replace(/[^/]+$/, '');
  const running = async () =>
    (await run('ps', ['-eww', '-o', 'args='])).stdout.split('\n').filter((line) => line.includes(directory));
  expect(readFileSync(kubeconfig, 'utf8')).toContain('https://127.0.0.1');
  expect((await running()).length).toBeGreaterThanOrEqual(5);

  demo.signal('SIGINT');
  expect((await demo.exited).code).toBe(0);
  await expectEventually(async () => expect(await running()).toEqual([]));
  expect(existsSync(directory)).toBe(false);
});
