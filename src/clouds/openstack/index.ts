import { flag, text } from '../../support/flags.js';
import type { CloudProvider } from '../provider.js';
import { findCloudsYaml } from './config/clouds-yaml.js';
import { loadConfig, type ConfigLocation } from './config/load.js';
import { FLOATING_IP, LOAD_BALANCER, PORT } from './kinds.js';

export interface OpenStackFlags {
  cloudConfig?: string;
  cloud?: string;
  cloudRegion?: string;
}

const locationOf = (flags: OpenStackFlags): Omit<ConfigLocation, 'env'> => ({
  configPath: flags.cloudConfig,
  cloudName: flags.cloud,
  region: flags.cloudRegion,
});

export const openStack: CloudProvider<OpenStackFlags> = {
  title: 'OpenStack',
  requestsPerSecond: 50,
  flags: () => [
    flag(
      '--cloud-config <file>',
      "the controller's cloud.conf, or a clouds.yaml (default: OS_* variables)",
      text,
    ),
    flag('--cloud <name>', 'the entry of clouds.yaml', text),
    flag('--cloud-region <name>', "OpenStack: the catalog's region, if the configuration names none", text),
  ],
  connect: async (flags, options) =>
    (await import('./connect.js')).openOpenStack({ ...options, ...locationOf(flags) }),
  blocks: ({ kind, parent, subnets = [] }) => {
    if (kind === FLOATING_IP) return parent && "the router's link to the subnet";
    return [LOAD_BALANCER, PORT].includes(kind) ? `subnet ${subnets.join(', ')}`.trim() : undefined;
  },
  doctor: {
    controller: {
      program: 'openstack-cloud-controller-manager',
      namespaces: ['kube-system', 'openstack-system', 'openshift-cloud-controller-manager'],
      defaultClusterName: 'kubernetes',
      flagsFor: ({ clusterName, path }) => ({ clusterName, cloudConfig: path }),
    },
    credentialFlag: '--cloud-config',
    credentialFlags: ['--cloud-config', '--cloud'],
    findsCredential: (env) => Boolean(env.OS_AUTH_URL || env.OS_CLOUD || findCloudsYaml(env)),
    credentialFile: ({ cloudConfig }) => cloudConfig,
    namesCredential: ({ cloudConfig }) => cloudConfig !== undefined,
    movePaths: ({ cloudConfig }, move) => ({ cloudConfig: cloudConfig && move(cloudConfig) }),
    outsideThePod: { cloud: undefined },
    hasLogin: true,
    cloudChecks(flags, options) {
      const config = loadConfig({ ...options, ...locationOf(flags) });
      return async () => (await import('./doctor.js')).openStackChecks(config, options);
    },
  },
};
