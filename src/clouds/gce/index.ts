import { Option } from 'commander';
import { flag, text } from '../../support/flags.js';
import type { CloudProvider } from '../provider.js';
import { gceDoctor } from './doctor.js';
import { IngressUid } from './ingress-uid.js';
import { ADDRESS, FIREWALL, FORWARDING_RULE } from './kinds.js';
import type { GceFlags } from './settings.js';

export const googleCloud: CloudProvider<GceFlags> = {
  title: 'Google Cloud',
  flags: () => [
    flag('--gce-config <file>', "gce: the controller's gce.conf", text),
    flag('--gce-project <id>', "gce: the cluster's project", text),
    flag('--gce-network-project <id>', "gce: a Shared VPC's host project", text),
    flag('--gce-region <name>', "gce: the cluster's region", text),
    flag('--gce-endpoint <url>', "gce: the Compute API, if not Google's public one", text),
    flag('--gce-key-file <file>', "gce: a service account's JSON key", text),
    flag('--gce-token-file <file>', 'gce: an access token that something else renews', text),
    new Option('--gce-workload-identity', "gce: use the metadata server's token"),
  ],
  unusedFlags: ({ gceProject, gceConfig }) =>
    (gceProject ?? gceConfig) &&
    'the --gce- flags have no effect with these conventions; add --conventions gce',
  // A project gets 1,500 global reads a minute, the controller's included.
  requestsPerSecond: 10,
  connect: async (flags, options) => (await import('./connect.js')).openGce({ ...flags, ...options }),
  readClusterName: (tools) => IngressUid.read(tools),
  scopeOfNode: (providerID) => {
    const [, project, region] = /^gce:\/\/([^/]+)\/([^/]+)-[a-z]\//.exec(providerID) ?? [];
    return project && region ? { project, region } : undefined;
  },
  blocks: ({ kind, countsAs = [] }) => {
    if (kind === FIREWALL) return 'the network';
    // What counts against no quota of external addresses has its address on a subnet.
    return [FORWARDING_RULE, ADDRESS].includes(kind) && countsAs.length === 0 ? 'its subnet' : undefined;
  },
  unreadBlockers: ({ members = [] }) =>
    members.flatMap((link) => {
      const [, zone, name] = /\/zones\/([\w-]+)\/instanceGroups\/(k8s-ig[\w-]*)$/.exec(link) ?? [];
      return zone && name ? `instance group ${zone}/${name}` : [];
    }),
  doctor: gceDoctor,
};
