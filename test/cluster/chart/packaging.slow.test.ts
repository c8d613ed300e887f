import {
  chmodSync,
  chownSync,
  cpSync,
  existsSync,
  readFileSync,
  rmSync,
  symlinkSync,
  writeFileSync,
} from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { fileURLToPath } from 'node:url';
import type { V1Service } from '@kubernetes/client-node';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { buildImage } from '../../lab/kube/image.js';
import { CHART, ControlPlane, LabProcess, run, scratchDirectory, succeeded } from '../../lab/kube/index.js';
import type { RunOptions } from '../../lab/kube/process.js';
import { freePort } from '../../lab/net.js';
import { startSimulatedCloud, type LabCloud } from '../../lab/openstack/index.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import { expectStamping, loadBalancer, RECORDS, SERVICES } from '../../support/installed.js';

const CHECKOUT = fileURLToPath(new URL('../../..', import.meta.url));
const { version, devDependencies } = JSON.parse(readFileSync(join(CHECKOUT, 'package.json'), 'utf8'));

/** Without what "npm test" adds, which would lend an install this checkout's compiler. */
const env = {
  ...Object.fromEntries(Object.entries(process.env).filter(([name]) => !/^(npm_|NODE_ENV$)/.test(name))),
  PATH: process.env
    .PATH!.split(delimiter)
    .filter((folder) => !folder.includes('node_modules'))
    .join(delimiter),
};

const scratch = scratchDirectory();
const inScratch = (...path: string[]) => join(scratch.path, ...path);
/** A repository of the checkout's files as they are now, with nothing built or installed. */
const source = inScratch('source');
const inSource = (program: string, ...args: string[]) => succeeded(run(program, args, { cwd: source, env }));

let plane: ControlPlane;
let cloud: LabCloud;
let cloudConfig: string;
let leaked: string;
const webhookPort = await freePort();

beforeAll(async () => {
  // The image's user has to get in.
  chmodSync(scratch.path, 0o711);
  const listing = run('git', ['ls-files', '-z', '--cached', '--others', '--exclude-standard'], {
    cwd: CHECKOUT,
  });
  for (const file of (await succeeded(listing)).split('\0').slice(0, -1)) {
    if (existsSync(join(CHECKOUT, file))) cpSync(join(CHECKOUT, file), join(source, file));
  }
  await inSource('git', 'init');
  await inSource('git', 'add', '.');
  await inSource(
    'git',
    '-c',
    'user.name=lab',
    '-c',
    'user.email=lab@localhost',
    'commit',
    '--no-gpg-sign',
    '-m',
    'All',
  );

  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  cloudConfig = (await cloud.gateway()).cloudConf();
  const description = 'Floating IP for Kubernetes external service default/gone from cluster lab';
  leaked = (await cloud.as().createFloatingIp({ description })).id;
  const values = `clusterName=lab,service.port=${webhookPort}`;
  await succeeded(plane.helm('install', 'mooring', CHART, '-n', 'kube-system', '--set', values));
});
afterAll(() => Promise.all([plane?.stop(), cloud?.stop(), scratch.remove()]));

async function expectServeAndSweep([program, ...prefix]: string[], options: RunOptions) {
  const privateFile = (name: string, content: string | Buffer) => {
    writeFileSync(inScratch(name), content, { mode: 0o600 });
    if (options.uid !== undefined) chownSync(inScratch(name), options.uid, options.uid);
    return inScratch(name);
  };
  const mooring = (command: string, kubeconfig: string, ...flags: string[]) => {
    const connection = [
      `--kubeconfig=${privateFile(`${command}.kubeconfig`, readFileSync(kubeconfig))}`,
      `--cloud-config=${privateFile(`${command}.conf`, cloudConfig)}`,
      '--cluster-name=lab',
    ];
    return new LabProcess(program, [...prefix, command, ...connection, ...flags], options);
  };

  const { spec } = await plane.api.get<V1Service>('/api/v1/namespaces/kube-system/services/mooring');
  const listen = [`--bind-address=${spec!.clusterIP}`, `--webhook-port=${webhookPort}`, '--metrics-port=0'];
  const serve = mooring('serve', await plane.kubeconfigFor('kube-system', 'mooring'), ...listen);
  onTestFinished(async () => void (await serve.kill()));
  const whileServing = { signal: serve.ended, timeout: 60_000 };
  await expectEventually(() => expectStamping(plane), whileServing);
  const { metadata } = await plane.api.create(SERVICES, loadBalancer());
  await eventually(() => plane.api.get(`${RECORDS}/${metadata.uid}`), whileServing);
  expect(await serve.stop()).toMatchObject({ code: 0 });

  const sweep = await mooring('sweep', plane.kubeconfig, '--min-age=0s', '-o', 'json').exited;
  expect(sweep.stdout, sweep.stderr).toContain(leaked);
}

describe('outside the checkout, serve and sweep work', { timeout: 600_000 }, () => {
  const NPM_FLAGS = ['--no-audit', '--no-fund', '--prefer-offline'];

  test('from the tarball of npm pack', async () => {
    symlinkSync(join(CHECKOUT, 'node_modules'), join(source, 'node_modules'));
    await inSource('npm', 'pack', '--pack-destination', scratch.path);
    rmSync(join(source, 'node_modules'));
    const prefix = inScratch('from-tarball');
    await inSource(
      'npm',
      'install',
      '--global',
      '--prefix',
      prefix,
      ...NPM_FLAGS,
      inScratch(`mooring-${version}.tgz`),
    );

    await expectServeAndSweep([join(prefix, 'bin/mooring')], { cwd: prefix, env });
    expect(await inSource(join(prefix, 'bin/kubectl-mooring'), '--version')).toBe(`${version}\n`);
    await succeeded(
      plane.helm('lint', join(prefix, 'lib/node_modules/mooring/charts/mooring'), '--set=clusterName=lab'),
    );
  });

  test('from a git URL', async () => {
    const prefix = inScratch('from-git');
    await inSource('npm', 'install', '--prefix', prefix, ...NPM_FLAGS, `git+file://${source}`);

    await expectServeAndSweep([join(prefix, 'node_modules/.bin/mooring')], { cwd: prefix, env });
  });

  test('from a git URL under --global, also over an earlier install', async () => {
    const prefix = inScratch('from-git-globally');
    const install = () =>
      inSource('npm', 'install', '--global', '--prefix', prefix, ...NPM_FLAGS, `git+file://${source}`);
    await install();
    await install();

    await inSource('npm', 'ls', '--global', '--prefix', prefix, '--all');
    await expectServeAndSweep([join(prefix, 'bin/mooring')], { cwd: prefix, env });
  });

  test("from the Dockerfile's tree, on Node 24, as its user, with no right to write", async () => {
    await inSource('.ci/conda-install', inScratch('node'), 'nodejs=24');
    const PATH = [inScratch('node/bin'), env.PATH].join(delimiter);
    const image = await buildImage(source, inScratch('stages'), { ...env, PATH });

    expect(image.base).toMatch(/^node:24\b/);
    expect(image.uid).toBeGreaterThan(0);
    const [onPath] = image.env.PATH.split(':');
    expect(await succeeded(run(join(image.root, onPath, 'mooring'), ['--version'], { env: { PATH } }))).toBe(
      `${version}\n`,
    );
    const isInstalled = (name: string) => existsSync(join(image.workingDirectory, 'node_modules', name));
    // Production packages bring type declarations of their own.
    expect(
      Object.keys(devDependencies).filter((name) => !name.startsWith('@types/') && isInstalled(name)),
    ).toEqual([]);
    await expectServeAndSweep(image.entrypoint, {
      cwd: image.workingDirectory,
      env: { ...image.env, PATH: inScratch('node/bin'), NODE_OPTIONS: '--permission --allow-fs-read=*' },
      uid: process.getuid?.() === 0 ? image.uid : undefined,
    });
  });
});

test("a release's chart names the published image, and a tag of another version is refused", async () => {
  const PATH = [dirname(plane.tools.helm), env.PATH].join(delimiter);
  const packageChart = (tag: string) =>
    run('.ci/package-chart', [tag, 'registry.example/team/mooring', inScratch('chart')], {
      cwd: source,
      env: { ...env, PATH },
    });

  expect(await packageChart('v99.0.0')).toMatchObject({
    code: 1,
    stderr: expect.stringContaining(`v${version}`),
  });
  await succeeded(packageChart(`v${version}`));
  const manifest = await succeeded(
    plane.helm('template', inScratch('chart', `mooring-${version}.tgz`), '--set=clusterName=lab'),
  );
  expect(new Set(manifest.match(/(?<=image: ).*/g))).toEqual(
    new Set([`"registry.example/team/mooring:${version}"`]),
  );
});
