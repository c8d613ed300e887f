import { Option } from 'commander';
import { flag } from '../../support/flags.js';
import type { CloudProvider } from '../provider.js';
import { awsDoctor } from './doctor.js';
import { CLASSIC, LOAD_BALANCER, SECURITY_GROUP } from './kinds.js';
import { region, vpcId, type AwsFlags } from './settings.js';

export const amazon: CloudProvider<AwsFlags> = {
  title: 'AWS',
  flags: () => [
    flag('--aws-vpc-id <id>', "aws: the cluster's VPC", vpcId),
    flag('--aws-region <name>', "aws: its region (default: AWS_REGION, or the profile's)", region),
    new Option('--aws-node-role', "aws: with no other credentials, use the instance's role"),
  ],
  unusedFlags: ({ awsVpcId, awsRegion }) =>
    (awsVpcId ?? awsRegion) &&
    'the --aws- flags have no effect with these conventions; add --conventions aws',
  clusterNameIs: "the name in the controllers' tags, which on EKS is the cluster's",
  // For each API. An account gets 10 reads a second from each version of ELB, the controllers' included.
  requestsPerSecond: 2,
  // The SDK is large, and users of other clouds pay nothing for it.
  connect: async (flags, options) => (await import('./connect.js')).openAws(flags, options),
  blocks: ({ kind }) => {
    if (kind === SECURITY_GROUP) return 'the VPC';
    return kind === CLASSIC || kind === LOAD_BALANCER ? 'its subnets' : undefined;
  },
  doctor: awsDoctor,
};
