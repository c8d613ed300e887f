import { cpSync, mkdirSync, writeFileSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { run, scratchDirectory } from '../../lab/kube/process.js';

test('installs and builds when it must, and only then', async () => {
  const project = scratchDirectory();
  onTestFinished(project.remove);
  const write = (path: string, content: unknown) => {
    mkdirSync(dirname(join(project.path, path)), { recursive: true });
    writeFileSync(join(project.path, path), typeof content === 'string' ? content : JSON.stringify(content));
  };
  // Like tsc, this build writes its output even when it fails.
  const build = 'mkdir -p dist/cli && cp src/main.ts dist/cli/main.js && grep -q good src/main.ts';
  const devDependencies = { typescript: 'file:compiler' };
  const packages = {
    '': { devDependencies },
    compiler: { name: 'typescript', version: '1.0.0', dev: true },
    'node_modules/typescript': { resolved: 'compiler', link: true },
  };
  write('package.json', { type: 'module', scripts: { build }, devDependencies });
  write('package-lock.json', { lockfileVersion: 3, packages });
  write('compiler/package.json', { name: 'typescript', version: '1.0.0' });
  write('src/main.ts', 'good');
  const script = join(project.path, 'test/lab/prepare.js');
  cpSync(new URL('../../lab/prepare.js', import.meta.url), script);

  const prepare = async (...flags: string[]) => {
    const env = {
      PATH: process.env.PATH,
      HOME: project.path,
      NODE_ENV: 'production',
      npm_config_offline: 'true',
    };
    const { code, stdout, stderr } = await run(process.execPath, [script, ...flags], { env });
    return { code, stdout, ran: stderr.match(/(?<=^npm )(ci|run)/gm) ?? [] };
  };

  expect(await prepare()).toEqual({ code: 0, stdout: '', ran: ['ci', 'run'] });
  expect(await prepare()).toMatchObject({ code: 0, ran: [] });
  write('src/main.ts', 'bad');
  expect(await prepare('--no-build')).toMatchObject({ code: 0, ran: [] });
  expect(await prepare()).toMatchObject({ code: 1, ran: ['run'] });
  expect(await prepare()).toMatchObject({ code: 1, ran: ['run'] });
  write('src/main.ts', 'good');
  write('package-lock.json', { lockfileVersion: 3, packages });
  expect(await prepare()).toMatchObject({ code: 0, ran: ['ci', 'run'] });
});
