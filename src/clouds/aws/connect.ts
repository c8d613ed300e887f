import { EC2Client } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancingClient } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2Client } from '@aws-sdk/client-elastic-load-balancing-v2';
import { GetCallerIdentityCommand, STSClient, type STSClientConfig } from '@aws-sdk/client-sts';
import { z } from 'zod';
import { messageOf, SetupError } from '../../support/errors.js';
import { proxyFromEnvironment } from '../../support/proxy.js';
import { oneLine } from '../../support/text.js';
import { CloudError, type Cloud } from '../cloud.js';
import type { ConnectOptions } from '../provider.js';
import { Transport } from '../transport.js';
import { Account } from './account.js';
import { read } from './reads.js';
import { AwsSession } from './session.js';
import type { AwsFlags } from './settings.js';
import { Wire } from './wire.js';

/** One look takes several reads of each API, and must be quick. At the default rate this is half of AWS's own burst. */
const BURST = 10_000;

const IdentitySchema = z.object({ Account: z.string().regex(/^\d{12}$/) });

type Credentials = Awaited<ReturnType<STSClient['config']['credentials']>>;

/** Rejects with a SetupError if the configuration is unusable. The network is first touched by a login. */
export async function openAws(
  { awsVpcId: vpcId, awsRegion, awsNodeRole }: AwsFlags,
  options: ConnectOptions,
): Promise<Cloud> {
  if (vpcId === undefined) throw new SetupError("--aws-vpc-id is missing; give the ID of the cluster's VPC");
  // The SDK reads only the process's environment. Left alone, it gives a Pod with no role the node's.
  if (!awsNodeRole) process.env.AWS_EC2_METADATA_DISABLED = 'true';
  // The SDK is pinned, so its warning about later releases would only clutter every command's output.
  process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

  const proxyFor = proxyFromEnvironment(options.env);
  const wireTo = (service: string): Wire =>
    new Wire(new Transport({ ...options, burst: BURST }, proxyFor, { rejectUnauthorized: true }), service);
  const wires = { sts: wireTo('STS'), ec2: wireTo('EC2'), elb: wireTo('ELB'), elbv2: wireTo('ELBv2') };
  // The SDK would repeat a delete, on a justification that has aged meanwhile.
  const over = (wire: Wire): Pick<STSClientConfig, 'maxAttempts' | 'requestHandler'> => ({
    maxAttempts: 1,
    requestHandler: { handle: wire.handle.bind(wire) },
  });

  const { AWS_REGION, AWS_DEFAULT_REGION } = process.env;
  const chain = new STSClient({
    ...over(wires.sts),
    region: awsRegion ?? (AWS_REGION?.trim() || AWS_DEFAULT_REGION?.trim() || undefined),
  }).config;
  const region = await chain.region().catch((error: unknown) => {
    throw new SetupError(
      `AWS's region is not known (${oneLine(messageOf(error), 100)}); set AWS_REGION, or --aws-region`,
    );
  });

  const logIn = async (credentials: Credentials): Promise<Account> => {
    const config = (wire: Wire): ReturnType<typeof over> & { region: string; credentials: Credentials } => ({
      ...over(wire),
      region,
      credentials,
    });
    const sts = new STSClient(config(wires.sts));
    const identity = await read('STS: cannot log in', IdentitySchema, (call) =>
      sts.send(new GetCallerIdentityCommand(), call),
    );
    return new Account({
      project: identity.Account,
      region,
      vpcId,
      ec2: new EC2Client(config(wires.ec2)),
      elb: new ElasticLoadBalancingClient(config(wires.elb)),
      elbv2: new ElasticLoadBalancingV2Client(config(wires.elbv2)),
    });
  };

  let login: { key: string; account: Promise<Account> } | undefined;
  return {
    // New credentials can be for another account, from which everything would look absent.
    async connect() {
      const credentials = await chain.credentials().catch(noCredentials);
      if (login?.key !== credentials.accessKeyId)
        login = { key: credentials.accessKeyId, account: logIn(credentials) };
      const account = await login.account.catch((error: unknown) => {
        login = undefined;
        throw error;
      });
      return new AwsSession(
        account,
        options.clock,
        () => wires.elbv2.clockOffset() ?? wires.elb.clockOffset(),
      );
    },
    close: async () => {
      await Promise.all(Object.values(wires).map((wire) => wire.close()));
    },
  };
}

function noCredentials(error: unknown): never {
  throw new CloudError(
    `AWS: there are no credentials (${oneLine(messageOf(error), 200)}); ` +
      "set AWS_PROFILE or AWS_ACCESS_KEY_ID, or give the Pod a role by IRSA or Pod Identity. The node's role takes --aws-node-role",
  );
}
