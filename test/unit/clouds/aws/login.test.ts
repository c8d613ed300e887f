import { createServer } from 'node:http';
import type { AddressInfo } from 'node:net';
import { expect, onTestFinished, test } from 'vitest';
import { SetupError } from '../../../../src/support/errors.js';
import { cloudIn, useEnvironment } from '../../../support/aws/client.js';

const VPC = 'vpc-0123456789abcdef0';
const ACCOUNTS = { FIRST: '111111111111', SECOND: '222222222222', NODE: '333333333333' };

/** STS, and on the same loopback port a stand-in for the instance's metadata service. */
async function startServer() {
  const metadataReads: string[] = [];
  const server = createServer(({ url = '', headers }, response) => {
    if (url.startsWith('/latest/')) {
      metadataReads.push(url);
      const Expiration = new Date(Date.now() + 3_600_000).toISOString();
      const credentials = { AccessKeyId: 'NODE', SecretAccessKey: 'secret', Token: 'token', Expiration };
      return void response.end(url.endsWith('/role') ? JSON.stringify(credentials) : 'role');
    }
    const account = ACCOUNTS[/Credential=(\w+)/.exec(headers.authorization ?? '')![1]];
    response.end(
      `<GetCallerIdentityResponse><GetCallerIdentityResult><Account>${account}</Account></GetCallerIdentityResult></GetCallerIdentityResponse>`,
    );
  });
  await new Promise<void>((resolve) => server.listen(0, '127.0.0.1', resolve));
  onTestFinished(() => void server.close().closeAllConnections());
  const url = `http://127.0.0.1:${(server.address() as AddressInfo).port}`;
  const env = {
    AWS_REGION: 'eu-west-1',
    AWS_ENDPOINT_URL: url,
    AWS_EC2_METADATA_DISABLED: 'true',
    AWS_EC2_METADATA_SERVICE_ENDPOINT: url,
    AWS_CONFIG_FILE: '/dev/null',
    AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
  };
  return { env, metadataReads };
}

const keyOf = (id: string) => ({ AWS_ACCESS_KEY_ID: id, AWS_SECRET_ACCESS_KEY: 'secret' });

test("the node's role is used only when it is asked for", async () => {
  const { env, metadataReads } = await startServer();
  // The metadata service is the one on loopback, so it can be left enabled here.
  const onANode = { ...env, AWS_EC2_METADATA_DISABLED: undefined };
  useEnvironment(onANode);
  await expect((await cloudIn(VPC)).connect()).rejects.toThrow(/there are no credentials.*--aws-node-role/);
  expect(metadataReads).toEqual([]);

  useEnvironment(onANode);
  expect((await (await cloudIn(VPC, {}, true)).connect()).scope.project).toBe(ACCOUNTS.NODE);
});

test('the region comes from either variable, and its absence is named', async () => {
  const { env } = await startServer();
  useEnvironment({ ...env, ...keyOf('FIRST'), AWS_REGION: undefined, AWS_DEFAULT_REGION: ' us-west-2 ' });
  expect((await (await cloudIn(VPC)).connect()).scope).toEqual({
    project: ACCOUNTS.FIRST,
    region: 'us-west-2',
    api: VPC,
  });

  useEnvironment({ ...env, AWS_REGION: undefined });
  await expect(cloudIn(VPC)).rejects.toThrow(SetupError);
  await expect(cloudIn(VPC)).rejects.toThrow('set AWS_REGION');
  await expect(cloudIn(undefined)).rejects.toThrow('--aws-vpc-id is missing');
});

test('credentials that are renewed for another account give another scope', async () => {
  const { env } = await startServer();
  const expired = { AWS_CREDENTIAL_EXPIRATION: new Date(Date.now() - 1000).toISOString() };
  useEnvironment({ ...env, ...keyOf('FIRST'), ...expired });
  const cloud = await cloudIn(VPC);
  expect((await cloud.connect()).scope.project).toBe(ACCOUNTS.FIRST);
  useEnvironment({ ...env, ...keyOf('SECOND') });
  await expect.poll(async () => (await cloud.connect()).scope.project).toBe(ACCOUNTS.SECOND);
});
