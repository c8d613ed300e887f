import { once } from 'node:events';
import { existsSync, mkdirSync, mkdtempSync, readFileSync, symlinkSync, writeFileSync } from 'node:fs';
import { createServer } from 'node:http';
import { connect as connectTo, type AddressInfo } from 'node:net';
import { delimiter, dirname, join } from 'node:path';
import { pipeline } from 'node:stream';
import { afterAll, afterEach, beforeAll, describe, expect, onTestFinished, test, vi } from 'vitest';
import { connect, readOwnUsername } from '../../../src/kube/connect.js';
import { createAuthority } from '../../../src/tls/x509.js';
import { ControlPlane, succeeded } from '../../lab/kube/index.js';
import { isWrite, startSimulatedCloud, type Gateway, type LabCloud } from '../../lab/openstack/index.js';
import { clusterIdOf, DELETE, markedAddress, markedBalancer, Operator } from '../../support/operator.js';
import { onTerminal } from '../../support/program.js';

let plane: ControlPlane;
let cloud: LabCloud;
let gateway: Gateway;
beforeAll(async () => {
  [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
  gateway = await cloud.gateway();
});
afterAll(() => Promise.all([plane?.stop(), cloud?.stop()]));
afterEach(() => void vi.unstubAllEnvs());

type Files = Record<string, string | object>;

/** Writes the files into a new directory, and gives the list as KUBECONFIG would hold it. */
function lay(files: Files, list: string[] = []) {
  const directory = mkdtempSync(join(plane.directory, 'files-'));
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content : JSON.stringify(content), { mode: 0o700 });
  }
  return { directory, KUBECONFIG: list.map((name) => name && join(directory, name)).join(delimiter) };
}

const kubectl = (KUBECONFIG: string, ...args: string[]) =>
  plane.spawn('kubectl', args, { env: { KUBECONFIG } }).exited;

/** A kubeconfig whose one context, cluster and user all have this name. */
const whole = (name: string, cluster: object, user: object = {}, namespace = name) => ({
  'current-context': name,
  clusters: [{ name, cluster }],
  users: [{ name, user }],
  contexts: [{ name, context: { cluster: name, user: name, namespace } }],
});
const at = (path: string) => ({ server: `${plane.url}/${path}` });
const trusted = () => ({ server: plane.url, 'certificate-authority-data': btoa(plane.connection.ca) });
const live = () => whole('live', trusted(), { token: plane.connection.token });

describe('a KUBECONFIG list', () => {
  const files = (): Files => ({
    a: whole('a', at('a')),
    b: whole('b', at('b')),
    namesake: whole('a', at('namesake'), {}, 'other'),
    empty: '',
    comment: '# nothing yet\n',
    blank: { 'current-context': '', clusters: null, contexts: null, users: null },
    choice: 'current-context: b',
    cluster: { clusters: [{ name: 'a', cluster: at('alone') }] },
    serverless: { clusters: [{ name: 'unused', cluster: {} }] },
    twice: { ...whole('a', at('a')), clusters: ['x', 'y'].map((path) => ({ name: 'a', cluster: at(path) })) },
    broken: 'users: [{token: hunter2',
    'directory/file': '',
  });

  test.each([
    'a:b',
    'b:a',
    'a:namesake',
    'namesake:a',
    'missing:b:a',
    'a:missing',
    ':b::a:',
    'empty:comment:blank:b:a',
    'choice:a:b',
    'cluster:a',
    'serverless:a',
    'a:a',
  ])('%s gives the context, server and namespace that kubectl takes', async (list) => {
    const { KUBECONFIG } = lay(files(), list.split(':'));
    const view = JSON.parse(await succeeded(kubectl(KUBECONFIG, 'config', 'view', '--minify', '-ojson')));
    vi.stubEnv('KUBECONFIG', KUBECONFIG);
    expect(connect({})).toMatchObject({
      context: view['current-context'],
      server: view.clusters[0].cluster.server,
      namespace: view.contexts[0].context.namespace,
    });
  });

  test.each([
    ['missing:absent', /there is no file .*missing or .*absent/],
    [':', /there is no file in KUBECONFIG/],
    ['empty', /no current context/],
    ['choice:a', /no context "b"/],
    ['a:broken', /broken: line 1 is not valid YAML; check/],
    ['a:directory', /directory: EISDIR/],
    ['twice', /two entries have one name/],
  ])('%s is refused, as kubectl refuses it', async (list, why) => {
    const { KUBECONFIG } = lay(files(), list.split(':'));
    expect((await kubectl(KUBECONFIG, 'config', 'view', '--minify')).code).toBe(1);
    vi.stubEnv('KUBECONFIG', KUBECONFIG);
    expect(() => connect({})).toThrow(why);
  });

  test('yields to --context and to --kubeconfig', () => {
    const { KUBECONFIG, directory } = lay(files(), ['a', 'b']);
    vi.stubEnv('KUBECONFIG', KUBECONFIG);
    expect(connect({ context: 'b' })).toMatchObject(at('b'));
    expect(connect({ kubeconfig: join(directory, 'namesake') })).toMatchObject(at('namesake'));
  });

  test.each([
    { tokenFile: 'token' },
    { exec: { apiVersion: 'client.authentication.k8s.io/v1beta1', command: './login' } },
  ])('finds each path beside the file that names it: %o', async (user) => {
    const { token, ca } = plane.connection;
    const credential = { apiVersion: user.exec?.apiVersion, kind: 'ExecCredential', status: { token } };
    const { KUBECONFIG } = lay(
      {
        'one/config': {
          clusters: [{ name: 'a', cluster: { server: plane.url, 'certificate-authority': 'ca' } }],
        },
        'one/ca': ca,
        'two/config': whole('a', at('hidden'), user),
        'two/token': `${token}\n`,
        'two/login': `#!/bin/sh\necho '${JSON.stringify(credential)}'\n`,
      },
      ['one/config', 'two/config'],
    );
    expect(await succeeded(kubectl(KUBECONFIG, 'auth', 'whoami'))).toMatch(/Username +admin/);
    vi.stubEnv('KUBECONFIG', KUBECONFIG);
    const { api } = connect({});
    expect(await readOwnUsername(api).finally(() => api.close())).toBe('admin');
  });
});

test('a credential plugin is told what kubectl tells it, and runs again only once its token is refused', async () => {
  const apiVersion = 'client.authentication.k8s.io/v1';
  const exec = { apiVersion, command: './login', interactiveMode: 'IfAvailable', provideClusterInfo: true };
  const reply = JSON.stringify({ apiVersion, kind: 'ExecCredential', status: { token: '%s' } });
  const { directory, KUBECONFIG } = lay(
    {
      config: whole('a', trusted(), { exec }),
      login: `#!/bin/sh\ncd "\${0%/*}"\necho "$KUBERNETES_EXEC_INFO" >> told\nprintf '${reply}' "$(cat token)"\n`,
      token: 'stale',
    },
    ['config'],
  );
  const told = () =>
    readFileSync(join(directory, 'told'), 'utf8')
      .trim()
      .split('\n')
      .map((line) => JSON.parse(line));
  const { api } = connect({ kubeconfig: KUBECONFIG });
  await expect(readOwnUsername(api)).rejects.toThrow('renew');
  writeFileSync(join(directory, 'token'), plane.connection.token);
  await Promise.all([readOwnUsername(api), readOwnUsername(api)]);
  await readOwnUsername(api).finally(() => api.close());
  expect(told()).toHaveLength(2);

  await succeeded(kubectl(KUBECONFIG, 'auth', 'whoami'));
  const [ours, , kubectls] = told();
  expect(kubectls).toMatchObject(ours);
  expect(ours.spec.cluster).toMatchObject(trusted());
});

test('HTTPS_PROXY leads to an API server that has no other way in', async () => {
  const proxy = createServer().on('connect', (_request, client) => {
    client.on('error', () => undefined).write('HTTP/1.1 200 OK\r\n\r\n');
    pipeline(client, connectTo(plane.port, '127.0.0.1'), client, () => undefined);
  });
  await once(proxy.listen(0, '127.0.0.1'), 'listening');
  onTestFinished(() => void proxy.close());
  vi.stubEnv('HTTPS_PROXY', `http://127.0.0.1:${(proxy.address() as AddressInfo).port}`);
  vi.stubEnv('NO_PROXY', 'none.invalid');
  // A name under localhost stays on this machine even if the proxy is passed over.
  const cluster = { ...trusted(), server: 'https://kube.localhost:1', 'tls-server-name': 'kubernetes' };
  const { KUBECONFIG } = lay({ config: whole('a', cluster, { token: plane.connection.token }) }, ['config']);
  const { api } = connect({ kubeconfig: KUBECONFIG });
  expect(await readOwnUsername(api).finally(() => api.close())).toBe('admin');
});

test.each([
  ['HTTPS_PROXY', 'socks5h://127.0.0.1:1'],
  ['HTTP_PROXY', 'http://me:hunter2@'],
])('%s=%s stops no command that does not go through it', async (name, value) => {
  const { KUBECONFIG } = lay({ config: live() }, ['config']);
  await succeeded(plane.spawn('kubectl', ['auth', 'whoami'], { env: { KUBECONFIG, [name]: value } }).exited);
  vi.stubEnv(name, value);
  const { api } = connect({ kubeconfig: KUBECONFIG });
  expect(await readOwnUsername(api).finally(() => api.close())).toBe('admin');
});

test('a client certificate outranks a plugin, as in kubectl', async () => {
  const { cert, key } = await createAuthority(Date.now());
  const exec = { apiVersion: 'client.authentication.k8s.io/v1beta1', command: './login' };
  const user = { exec, 'client-certificate-data': btoa(cert), 'client-key-data': btoa(key) };
  const { directory, KUBECONFIG } = lay(
    { config: whole('a', trusted(), user), login: '#!/bin/sh\necho > "${0%/*}/ran"\n' },
    ['config'],
  );
  // The API server takes no client certificates, so both are refused.
  expect((await kubectl(KUBECONFIG, 'auth', 'whoami')).code).toBe(1);
  expect(existsSync(join(directory, 'ran'))).toBe(false);
  const { api } = connect({ kubeconfig: KUBECONFIG });
  await expect(readOwnUsername(api).finally(() => api.close())).rejects.toThrow('system:anonymous');
  expect(existsSync(join(directory, 'ran'))).toBe(false);
});

describe('sweep --cluster-gone --delete, given the ID of a live cluster', () => {
  let flags: string[];
  beforeAll(async () => {
    const clusterId = await clusterIdOf(plane);
    await markedAddress(cloud.as(), { service: 'shop/web', clusterId });
    flags = [`--cluster-id=${clusterId}`, '--cluster-gone', ...DELETE];
  });
  const sweep = (env: NodeJS.ProcessEnv) => new Operator(plane, gateway, env).run(...flags);
  const files = (): Files => ({
    live: live(),
    empty: '',
    unchosen: { ...live(), 'current-context': '' },
    'no-ca': whole('live', { server: plane.url, 'certificate-authority': 'missing' }),
    'no-token': whole('live', trusted(), { tokenFile: 'missing' }),
    'no-token-file': whole('live', trusted(), { 'token-file': 'missing' }),
  });

  test.each([
    ['live:missing', /missing, which does not exist[^]*is not gone/],
    ['missing:live', /missing, which does not exist[^]*is not gone/],
    ['missing', /there is no file .*missing.*--plan/],
    ['empty', /no current context.*--plan/],
    ['unchosen', /no current context.*--plan/],
    ['no-ca', /ENOENT.*--plan/],
    ['no-token', /ENOENT.*--plan/],
    ['no-token-file', /ENOENT.*--plan/],
  ])('deletes nothing with KUBECONFIG=%s', async (list, why) => {
    const { KUBECONFIG } = lay(files(), list.split(':'));
    expect(await sweep({ KUBECONFIG })).toMatchObject({ code: 1, stderr: expect.stringMatching(why) });
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  });

  test('deletes nothing when ~/.kube/config has no current context, or is a link to nothing', async () => {
    const unchosen = lay({ '.kube/config': files().unchosen }).directory;
    const linked = lay({ '.kube/other': '' }).directory;
    symlinkSync('missing', join(linked, '.kube/config'));
    for (const HOME of [unchosen, linked]) {
      const outcome = await sweep({ HOME, KUBECONFIG: '' });
      expect(outcome).toMatchObject({ code: 1, stderr: expect.stringContaining('--plan') });
    }
    expect(gateway.calls.filter(isWrite)).toEqual([]);
  });

  test('takes the word of someone who has no kubeconfig', async () => {
    await succeeded(sweep({ KUBECONFIG: '' }));
    expect(await cloud.as().floatingIps.list()).toEqual([]);
  });
});

describe.runIf(process.platform === 'linux')('a prompt names the context and the server', () => {
  let kept: string;
  beforeAll(async () => {
    const user = cloud.as();
    await markedAddress(user, { service: 'shop/leak', clusterId: await clusterIdOf(plane) });
    await markedAddress(user, { service: 'shop/leak', clusterId: 'old' });
    const { address } = await markedBalancer(user, { service: 'default/restored', clusterId: 'old' });
    const spare = await user.createFloatingIp();
    await user.floatingIps.addTag(spare.id, 'mooring-keep');
    kept = spare.floating_ip_address;

    const services = '/api/v1/namespaces/default/services';
    const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
    await plane.api.create(services, { metadata: { name: 'restored' }, spec });
    await plane.api.patch(`${services}/restored/status`, {
      status: { loadBalancer: { ingress: [{ ip: address.floating_ip_address }] } },
    });
    const finalizers = ['mooring.internal/wait-for-cloud-resources'];
    await plane.api.create(services, { metadata: { name: 'held', finalizers }, spec });
    await plane.api.delete(`${services}/held`);
  });

  test.each([
    'sweep --cluster-name=prod --delete --min-age=0',
    'sweep --cluster-id=old --cluster-gone --delete --min-age=0',
    'sweep --cluster-name=prod --adopt=old',
    'skip-wait --all --reason=any',
    'uninstall',
    'keep --undo ADDRESS',
  ])('%s', async (command) => {
    const env = { MOORING_CLOUD_CONFIG: await gateway.writeCloudConf() };
    const { stdout } = await onTerminal(plane, command.replace('ADDRESS', kept).split(' '), {
      input: 'n\n',
      env,
    });
    expect(stdout).toMatch(new RegExp(`Using context lab at ${plane.url}\\.\\s+.*\\[y/N\\]`));
  });
});
