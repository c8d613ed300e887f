import { writeFileSync } from 'node:fs';
import { describe, expect, test } from 'vitest';
import { chooseCredential, readSettings, type GceFlags } from '../../../../src/clouds/gce/settings.js';
import { SetupError } from '../../../../src/support/errors.js';
import { writeFiles } from '../../../support/files.js';
import { sessionOn, startSimulator } from '../../../support/gce/client.js';

const PLACE = { gceProject: 'shop', gceRegion: 'us-central1' };

describe('settings', () => {
  const conf = `[Global]
token-url = nil
project-id = example.com:shop
network-project-id = 123456
local-zone = northamerica-northeast1-b
node-tags = a
node-tags = b
api-endpoint = https://compute.example/compute/v1/projects/
`;

  test("the controller's gce.conf is enough, and a flag outranks it", () => {
    const gceConfig = writeFiles({ 'gce.conf': conf })('gce.conf');
    expect(readSettings({ gceConfig })).toEqual({
      project: 'example.com:shop',
      networkProject: '123456',
      region: 'northamerica-northeast1',
      endpoint: 'https://compute.example/compute/v1',
    });
    expect(readSettings({ gceConfig, ...PLACE })).toMatchObject({ project: 'shop', region: 'us-central1' });
  });

  test.each<[GceFlags, string]>([
    [{}, 'project is not set; give --gce-project'],
    [{ gceProject: 'shop' }, 'region is not set; give --gce-region, or local-zone'],
    [{ ...PLACE, gceRegion: 'us-central1-a' }, 'region "us-central1-a" is not valid'],
    [{ ...PLACE, gceNetworkProject: 'a/../b' }, 'network project "a/../b" is not valid'],
    [{ ...PLACE, gceEndpoint: 'http://compute.example/compute/v1' }, 'write it as https://'],
    [{ ...PLACE, gceEndpoint: 'https://me:secret@compute.example/' }, 'with no user or query'],
    [{ ...PLACE, gceEndpoint: 'compute' }, 'write it as https://'],
    [{ gceConfig: '/nowhere/gce.conf' }, 'it does not exist'],
  ])('%j is refused', (flags, words) => {
    expect(() => readSettings(flags)).toThrow(SetupError);
    expect(() => readSettings(flags)).toThrow(words);
  });

  test('workload identity is chosen only when asked for', () => {
    const choose = (flags: GceFlags, env = {}) => chooseCredential(flags, env).type;

    expect(choose({}, { GOOGLE_APPLICATION_CREDENTIALS: 'key.json' })).toBe('keyFile');
    expect(choose({ gceTokenFile: 'token' }, { GOOGLE_APPLICATION_CREDENTIALS: 'key.json' })).toBe(
      'tokenFile',
    );
    expect(choose({ gceWorkloadIdentity: true })).toBe('workloadIdentity');
    expect(() => choose({})).toThrow('no credential');
    expect(() => choose({ gceKeyFile: 'key.json', gceTokenFile: 'token' })).toThrow('give only one');
  });
});

describe('credentials', () => {
  test('a token file is followed as it changes', async () => {
    const simulator = await startSimulator();
    const gceTokenFile = writeFiles({ token: `${simulator.tokenFor('mooring')}\n` })('token');
    const session = await sessionOn(simulator, { gceTokenFile });
    expect(await session.list('address')).toEqual([]);
    simulator.expireTokensOf('mooring');
    await expect(session.list('address')).rejects.toThrow('HTTP 401');
    writeFileSync(gceTokenFile, '');
    await expect(session.list('address')).rejects.toThrow('not an access token');
    writeFileSync(gceTokenFile, simulator.tokenFor('mooring'));
    expect(await session.list('address')).toEqual([]);
  });

  test('a key is exchanged at its token_uri, again after a 401, and can be rotated', async () => {
    const simulator = await startSimulator();
    const gceKeyFile = writeFiles({ key: simulator.keyFor('mooring') })('key');
    const session = await sessionOn(simulator, { gceKeyFile });
    expect(await session.list('address')).toEqual([]);
    simulator.expireTokensOf('mooring');
    await expect(session.list('address')).rejects.toThrow('HTTP 401');
    expect(await session.list('address')).toEqual([]);

    const newKey = simulator.keyFor('mooring');
    simulator.expireTokensOf('mooring');
    await expect(session.list('address')).rejects.toThrow('HTTP 401');
    await expect(session.list('address')).rejects.toThrow(
      `Compute: cannot list addresses: no token from the token endpoint (HTTP 400); check the key in ${gceKeyFile}`,
    );
    writeFileSync(gceKeyFile, newKey);
    expect(await session.list('address')).toEqual([]);
  });

  test.each([
    '{"private_key": SECRET',
    '{"type": "external_account", "audience": "SECRET"}',
    '{"type": "service_account", "client_email": "a@b", "private_key": "SECRET"}',
  ])('the key file %s is refused at start-up, unquoted', async (key) => {
    const gceKeyFile = writeFiles({ key })('key');
    const error = await sessionOn(await startSimulator(), { gceKeyFile }).catch((each) => each);
    expect(error).toBeInstanceOf(SetupError);
    expect(error.message).toContain("not a service account's JSON key");
    expect(error.message).not.toContain('SECRET');
  });
});
