// Makes a fresh clone ready for the tests and the demo. It runs before any package is there, so it imports none.
import { spawnSync } from 'node:child_process';
import { existsSync, readdirSync, statSync, utimesSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';

process.chdir(fileURLToPath(new URL('../..', import.meta.url)));

const INSTALLED = 'node_modules/.package-lock.json';
// tsc writes its output even when it fails, so the output's own age does not show that a build was good.
const BUILT = 'dist/.built';

const changedAt = (path) => statSync(path, { throwIfNoEntry: false })?.mtimeMs ?? 0;

function npm(...args) {
  console.error(`npm ${args.join(' ')}`);
  // Standard output belongs to the command that comes next.
  const { status, error } = spawnSync('npm', args, { stdio: ['ignore', 2, 2] });
  if (status === 0) return;
  console.error(`"npm ${args.join(' ')}" failed${error ? `: ${error.message}` : ''}`);
  process.exit(status ?? 1);
}

const hasDevPackages = existsSync('node_modules/typescript');
if (!hasDevPackages || changedAt(INSTALLED) < changedAt('package-lock.json')) {
  npm('ci', '--include=dev', '--ignore-scripts', '--no-audit', '--no-fund');
}

// Directories are among these, so a deleted file counts as a change.
const sources = readdirSync('src', { recursive: true }).map((path) => join('src', path));
const inputs = ['src', ...sources, 'tsconfig.json', 'package.json', 'package-lock.json'];
const isStale = !existsSync('dist/cli/main.js') || inputs.some((path) => changedAt(path) > changedAt(BUILT));
if (isStale && !process.argv.includes('--no-build')) {
  const started = new Date();
  npm('run', '--silent', 'build');
  writeFileSync(BUILT, '');
  utimesSync(BUILT, started, started);
}
