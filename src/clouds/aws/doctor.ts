import type { CloudDoctor } from '../provider.js';
import type { AwsFlags } from './settings.js';

export const awsDoctor: CloudDoctor<AwsFlags> = {
  credentialFlag: 'AWS_PROFILE',
  credentialFlags: ['--aws-node-role'],
  findsCredential: (env) => Boolean(env.AWS_ACCESS_KEY_ID ?? env.AWS_PROFILE),
  credentialFile: () => undefined,
  namesCredential: ({ awsNodeRole = false }) => awsNodeRole,
  movePaths: () => ({}),
  outsideThePod: { awsNodeRole: undefined },
  hasLogin: true,
};
