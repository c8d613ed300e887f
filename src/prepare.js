/**
 * Builds the program when npm packs it or installs it from source.
 *
 * For a git URL, npm runs `npm install` in a clone and then packs the clone. Under --global that inner install is global
 * too: it installs none of the build's packages, and links the global package to the clone, which is soon deleted.
 * This mends both. The entry in `bundleDependencies` makes npm wait for it, and not unpack other packages through the link.
 */
import { execFileSync } from 'node:child_process';
import { existsSync, mkdirSync, realpathSync, unlinkSync } from 'node:fs';
import { basename, join } from 'node:path';

const { env } = process;
const npm = (...args) =>
  execFileSync(process.execPath, [env.npm_execpath, ...args], { encoding: 'utf8' }).trim();

function undoLinkToClone() {
  const installed = join(npm('root', '--global'), env.npm_package_name);
  if (!existsSync(installed) || realpathSync(installed) !== realpathSync('.')) return;
  unlinkSync(installed);
  mkdirSync(installed);
}

const isGlobal = env.npm_config_global === 'true' || env.npm_config_location === 'global';
if (isGlobal && basename(process.cwd()).startsWith('git-clone')) {
  // This is the inner install. The outer one runs this script again before it packs.
  if ('_PACOTE_NO_PREPARE_' in env) process.exit();
  npm('ci', '--global=false', '--location=project', '--prefix=.', '--include=dev', '--ignore-scripts');
  undoLinkToClone();
}
await import('./build.js');
