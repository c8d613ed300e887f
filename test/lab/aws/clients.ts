import { EC2 } from '@aws-sdk/client-ec2';
import { ElasticLoadBalancing } from '@aws-sdk/client-elastic-load-balancing';
import { ElasticLoadBalancingV2 } from '@aws-sdk/client-elastic-load-balancing-v2';
import { REGION, type Layer } from './layer/index.js';

process.env.AWS_EC2_METADATA_DISABLED = 'true';
process.env.AWS_SDK_JS_NODE_VERSION_SUPPORT_WARNING_DISABLED = 'true';

export interface Clients {
  ec2: EC2;
  elb: ElasticLoadBalancing;
  elbv2: ElasticLoadBalancingV2;
}

export type Tags = Record<string, string>;

export const tagList = (tags: Tags): { Key: string; Value: string }[] =>
  Object.entries(tags).map(([Key, Value]) => ({ Key, Value }));

export const tagMap = (list: { Key?: string; Value?: string }[] = []): Tags =>
  Object.fromEntries(list.map(({ Key, Value = '' }) => [Key, Value]));

/** AWS's code for an error of the SDK's, whose `name` can differ from it. */
export const codeOf = (error: unknown): string =>
  (error as { Code?: string }).Code ??
  (error as { Error?: { Code?: string } }).Error?.Code ??
  (error as Error).name;

/** They try each call once, and make none after the signal. */
export function connectAws(layer: Layer, caller: string, signal: AbortSignal, region = REGION): Clients {
  const config = {
    endpoint: layer.url,
    region,
    credentials: layer.credentials(caller),
    maxAttempts: 1,
    defaultsMode: 'standard' as const,
  };
  const clients = {
    ec2: new EC2(config),
    elb: new ElasticLoadBalancing(config),
    elbv2: new ElasticLoadBalancingV2(config),
  };
  for (const client of Object.values(clients) as EC2[]) {
    client.middlewareStack.add(
      (next) => (input) => {
        signal.throwIfAborted();
        return next(input);
      },
      { step: 'deserialize' },
    );
    signal.addEventListener('abort', () => client.destroy());
  }
  return clients;
}
