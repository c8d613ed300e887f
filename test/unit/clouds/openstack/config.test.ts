import { describe, expect, test } from 'vitest';
import { loadConfig } from '../../../../src/clouds/openstack/config/load.js';
import { SetupError } from '../../../../src/support/errors.js';
import { writeFiles } from '../../../support/files.js';

const KEYSTONE = 'https://127.0.0.1:5000';
const GLOBAL = `[Global]\nauth-url=${KEYSTONE}\n`;
const CONF = `${GLOBAL}username=demo\npassword=hunter2\ntenant-name=web\ndomain-name=Default\n`;
const YAML = `clouds:
  prod:
    region_name: North
    auth:
      auth_url: ${KEYSTONE}
      user_id: u1
      password: hunter2
      project_id: p1
`;

type Files = Record<string, string | Buffer>;

/** Loads the first of the files. */
function load(files: Files, env = {}, cloudName?: string) {
  return loadConfig({ configPath: writeFiles(files)(Object.keys(files)[0]!), env, cloudName });
}
const conf = (text: string | Buffer, others: Files = {}) => load({ 'cloud.conf': text, ...others });
const yaml = (text: string, others: Files = {}) => load({ 'clouds.yaml': text, ...others });
const password = (user: object, secret = 'hunter2') => ({
  methods: ['password'],
  password: { user: { ...user, password: secret } },
});

function expectRefusal(action: () => unknown, message: RegExp) {
  expect(action).toThrow(SetupError);
  expect(action).toThrow(message);
  expect(action).not.toThrow(/hunter2|\n/);
}

describe('cloud.conf', () => {
  test('gives a password login', () => {
    const domain = { name: 'Default' };
    expect(conf(CONF)).toEqual({
      keystone: `${KEYSTONE}/v3`,
      cascades: true,
      credentials: {
        identity: password({ name: 'demo', domain }),
        scope: { project: { name: 'web', domain } },
      },
      interface: 'public',
      tls: { rejectUnauthorized: true },
    });
  });

  test.each([
    ['CRLF', CONF.replaceAll('\n', '\r\n')],
    ['CR alone', CONF.replaceAll('\n', '\r')],
    ['a BOM', `\ufeff${CONF}`],
    ['UTF-16LE', Buffer.from(`\ufeff${CONF}`, 'utf16le')],
    ['UTF-16BE', Buffer.from(`\ufeff${CONF}`, 'utf16le').swap16()],
    [
      'upper case and stray spaces',
      CONF.replace(/^(.*)=(.*)$/gm, (_, k, v) => ` ${k.toUpperCase()}\t= ${v} `),
    ],
    ['a repeated section, whose last value wins', `[global]\npassword=old\n[Route]\n${CONF}`],
    ['a value that is emptied later', `${CONF}region=North\nregion=`],
    ['keys that the controller ignores', `${CONF}project-id=x\n[Global "b"]\npassword=x\n[New]\nregion=x`],
    ['tls-insecure=True, which the controller does not honour', `${CONF}tls-insecure=True`],
    ['use-clouds=Off', `${CONF}use-clouds=Off`],
  ])('reads the same with %s', (_, text) => {
    expect(conf(text)).toEqual(conf(CONF));
  });

  test('ignores OS_* variables and the name of its file', () => {
    expect(load({ 'config.yaml': CONF }, { OS_PASSWORD: 'x', OS_REGION_NAME: 'x' })).toEqual(conf(CONF));
  });

  test.each(['', '/', '/v3', '/v3/', '/v2.0'])('finds Keystone v3 from an auth-url ending in "%s"', (end) => {
    expect(conf(`${CONF}auth-url=${KEYSTONE}/identity${end}`).keystone).toBe(`${KEYSTONE}/identity/v3`);
  });

  const byCredential = (credential: object) => ({
    identity: { methods: ['application_credential'], application_credential: { ...credential, secret: 's' } },
  });
  test.each([
    [
      'the project ID beats its name',
      'user-id=u password=hunter2 tenant-name=web tenant-id=p',
      { identity: password({ id: 'u' }), scope: { project: { id: 'p' } } },
    ],
    [
      'domain-name fills only the domain that is unset',
      'username=n password=hunter2 tenant-name=web user-domain-name=A domain-name=B',
      {
        identity: password({ name: 'n', domain: { name: 'A' } }),
        scope: { project: { name: 'web', domain: { name: 'B' } } },
      },
    ],
    [
      'a file for Keystone v2 means the default domain',
      `auth-url=${KEYSTONE}/v2.0 username=n password=hunter2 tenant-id=p`,
      { identity: password({ name: 'n', domain: { id: 'default' } }), scope: { project: { id: 'p' } } },
    ],
    [
      'a trustee beats the user, and a trust the project',
      'user-id=u password=x tenant-id=p trust-id=t trustee-id=e trustee-password=hunter2',
      { identity: password({ id: 'e' }), scope: { 'OS-TRUST:trust': { id: 't' } } },
    ],
    [
      'an application credential sends no scope',
      'application-credential-id=a application-credential-secret=s tenant-id=p',
      byCredential({ id: 'a' }),
    ],
    [
      'an application credential by name brings its user',
      'application-credential-name=a application-credential-secret=s username=n domain-id=d',
      byCredential({ name: 'a', user: { name: 'n', domain: { id: 'd' } } }),
    ],
    [
      'a token beats a password',
      'token=t user-id=u password=x tenant-id=p',
      { identity: { methods: ['token'], token: { id: 't' } }, scope: { project: { id: 'p' } } },
    ],
  ])('%s', (_, lines, credentials) => {
    expect(conf(GLOBAL + lines.replaceAll(' ', '\n')).credentials).toEqual(credentials);
  });

  test.each([
    ['', /cloud.conf \[Global\]: Keystone's address is missing; set auth-url$/],
    [`${CONF}auth-url=https://demo:hunter2@127.0.0.1`, /cloud.conf:7: auth-url is not a plain URL/],
    [`${CONF}auth-url='${KEYSTONE}'`, /cloud.conf:7: auth-url is not a plain URL/],
    [`${CONF}password`, /cloud.conf:7: password has no value/],
    [`${CONF}password=#hunter2`, /the user has no password; set password$/],
    [`${CONF}domain-name=`, /the user name needs a domain; set user-domain-name or user-domain-id$/],
    [CONF.replace('tenant-name', 'project-name'), /sees no resources; set tenant-id or tenant-name$/],
    [
      `${CONF}application-credential-id=a`,
      /cloud.conf:7: application-credential-id is set beside a password/,
    ],
    [`${GLOBAL}application-credential-id=a`, /has no secret; set application-credential-secret$/],
    [`${CONF}os-endpoint-type=private`, /cloud.conf:7: os-endpoint-type is unknown; write public/],
    [`${CONF}use-clouds=maybe`, /cloud.conf:7: use-clouds is not a boolean/],
    [`${CONF}ca-file=$DIR/none.pem`, /cloud.conf:7: ca-file .*none.pem: cannot be read: it does not exist/],
    [`${CONF}ca-file=$DIR/cloud.conf`, /cloud.conf:7: ca-file holds no certificate/],
    [`${CONF}cert-file=$DIR/cloud.conf`, /cloud.conf:7: cert-file has no matching key; set key-file/],
    [
      `${CONF}cert-file=$DIR/cloud.conf\nkey-file=BEGIN KEY hunter2`,
      /cloud.conf:8: key-file: cannot be read/,
    ],
    [Buffer.from(`${CONF}password=hunter2é`, 'latin1'), /cloud.conf:7: this is not UTF-8/],
    [Buffer.from(CONF, 'utf16le'), /cloud.conf:1: this is not UTF-8/],
  ])('refuses broken file %#: $1', (text, message) => {
    expectRefusal(() => conf(text), message);
  });

  describe('with use-clouds', () => {
    const USE = '[Global]\nuse-clouds\nclouds-file=$DIR/clouds.yaml\nregion=South\ntenant-id=own\n';

    test('keeps its own values and fills the rest', () => {
      expect(conf(USE, { 'clouds.yaml': YAML })).toMatchObject({
        region: 'South',
        credentials: { identity: password({ id: 'u1' }), scope: { project: { id: 'own' } } },
      });
    });

    test('logs in as the entry alone once it names one, as the controller does', () => {
      expect(conf(`${USE}cloud=prod`, { 'clouds.yaml': YAML })).toMatchObject({
        region: 'South',
        credentials: { scope: { project: { id: 'p1' } } },
      });
    });

    test('takes neither verify nor trust_id', () => {
      const config = conf(`${USE}cloud=prod`, {
        'clouds.yaml': `${YAML}      trust_id: t\n    verify: false`,
      });
      expect(config.tls.rejectUnauthorized).toBe(true);
      expect(config.credentials.scope).toEqual({ project: { id: 'p1' } });
    });
  });
});

describe('clouds.yaml', () => {
  const TWO = `${YAML}  test:\n    auth: {auth_url: "${KEYSTONE}/test", token: t}\n`;

  test('is known by its content, and its only entry needs no name', () => {
    expect(load({ config: `${YAML}    interface: internalURL\n    verify: False\n` })).toEqual({
      keystone: `${KEYSTONE}/v3`,
      cascades: true,
      credentials: { identity: password({ id: 'u1' }), scope: { project: { id: 'p1' } } },
      region: 'North',
      interface: 'internal',
      tls: { rejectUnauthorized: false },
    });
  });

  test('takes the entry that is named, else the one in OS_CLOUD', () => {
    expect(load({ 'clouds.yaml': TWO }, { OS_CLOUD: 'test' }).keystone).toBe(`${KEYSTONE}/test/v3`);
    expect(load({ 'clouds.yaml': TWO }, { OS_CLOUD: 'test' }, 'prod').keystone).toBe(`${KEYSTONE}/v3`);
    expectRefusal(() => load({ 'clouds.yaml': TWO }, {}, 'dev'), /no cloud "dev"; choose one of prod, test/);
  });

  test.each(['0123', '1e10', '12345678901234567890123', 'True', '0x1F'])(
    'keeps the password %s as written',
    (text) => {
      expect(yaml(YAML.replace('hunter2', text)).credentials.identity).toEqual(password({ id: 'u1' }, text));
    },
  );

  test('lies under secure.yaml and over its profile', () => {
    const config = yaml(`${YAML}    profile: vendor\n`, {
      'secure.yaml': 'clouds: {prod: {auth: {password: newer}}}',
      'clouds-public.yaml': 'public-clouds: {vendor: {region_name: West, interface: admin}}',
    });
    expect(config).toMatchObject({ region: 'North', interface: 'admin' });
    expect(config.credentials.identity).toEqual(password({ id: 'u1' }, 'newer'));
  });

  test('follows anchors and merge keys', () => {
    const text = `base: &base {interface: admin}\n${YAML}    <<: *base\n`;
    expect(yaml(text).interface).toBe('admin');
  });

  test.each([
    [TWO, /several clouds are defined; choose one of prod, test/],
    ['', /no cloud is defined/],
    ['clouds:\n  - hunter2', /clouds.yaml:2: expected "key: value"/],
    [`${YAML}      password: hunter2`, /clouds.yaml:9: a key is repeated/],
    [YAML.replace('hunter2', '@hunter2'), /clouds.yaml:7: not valid YAML/],
    [YAML.replace('hunter2', '!hunter2'), /clouds.yaml:7: not valid YAML/],
    [YAML.replace('hunter2', '*hunter2'), /clouds.yaml:7: a value that starts with \*/],
    [YAML.replace('hunter2', '{hunter2}'), /clouds.yaml:7: password is a list or a mapping/],
    [`${YAML}    auth_type: v3oidcpassword`, /clouds.yaml:9: auth_type is not supported/],
    [`${YAML}    profile: vendor`, /clouds.yaml:9: profile names no entry/],
  ])('refuses broken file %#: $1', (text, message) => {
    expectRefusal(() => yaml(text), message);
  });
});

describe('with no path', () => {
  const OPENRC = { OS_AUTH_URL: KEYSTONE, OS_USER_ID: 'u2', OS_PASSWORD: 'hunter2\r', OS_TENANT_ID: 'p2' };

  test('OS_* variables are used', () => {
    expect(loadConfig({ env: { ...OPENRC, OS_REGION_NAME: 'East', OS_INSECURE: '1' } })).toMatchObject({
      credentials: { identity: password({ id: 'u2' }), scope: { project: { id: 'p2' } } },
      region: 'East',
      tls: { rejectUnauthorized: false },
    });
  });

  test('OS_AUTH_TYPE sets a leftover password aside', () => {
    const env = { ...OPENRC, OS_APPLICATION_CREDENTIAL_ID: 'a', OS_APPLICATION_CREDENTIAL_SECRET: 's' };
    const { identity } = loadConfig({ env: { ...env, OS_AUTH_TYPE: 'v3applicationcredential' } }).credentials;
    expect(identity.methods).toEqual(['application_credential']);
  });

  test('OS_CLOUD beats them, and is looked up in OS_CLIENT_CONFIG_FILE or the home directory', () => {
    const path = writeFiles({
      '.config/openstack/clouds.yaml': YAML,
      'x.yaml': YAML.replace('North', 'West'),
    });
    const env = { ...OPENRC, OS_CLOUD: 'prod', HOME: path('') };
    expect(loadConfig({ env }).region).toBe('North');
    expect(loadConfig({ env: { ...env, OS_CLIENT_CONFIG_FILE: path('x.yaml') } }).region).toBe('West');
    expect(loadConfig({ env: { ...env, OS_REGION_NAME: 'East' } }).region).toBe('East');
  });

  test('a missing variable is named', () => {
    expectRefusal(() => loadConfig({ env: { ...OPENRC, OS_PASSWORD: '' } }), /set OS_PASSWORD$/);
  });
});
