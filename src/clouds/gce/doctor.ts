import type { KubeApi } from '../../kube/api.js';
import { rightsTo } from '../../kube/rights.js';
import { ok, unlessUnreadable, warning, type Check } from '../../support/check.js';
import { oneLine } from '../../support/text.js';
import type { CloudDoctor } from '../provider.js';
import { clusterIdOf, CONFIG_MAPS, INGRESS_UID } from './cluster-id.js';
import { FIREWALL, FORWARDING_RULE } from './kinds.js';
import type { GceFlags } from './settings.js';

const namesCredential = (flags: GceFlags): boolean =>
  Boolean(flags.gceKeyFile ?? flags.gceTokenFile ?? flags.gceWorkloadIdentity);

const NO_CREDENTIAL = warning(
  'credentials',
  'there are none here, so Google Cloud is not checked',
  'pass --gce-token-file or --gce-key-file; in a Pod, pass --gce-workload-identity',
);

export const gceDoctor: CloudDoctor<GceFlags> = {
  credentialFlag: '--gce-key-file',
  credentialFlags: ['--gce-key-file', '--gce-token-file', '--gce-workload-identity'],
  findsCredential: (env) => Boolean(env.GOOGLE_APPLICATION_CREDENTIALS),
  credentialFile: ({ gceKeyFile, gceTokenFile }) => gceKeyFile ?? gceTokenFile,
  namesCredential,
  movePaths: ({ gceConfig, gceKeyFile, gceTokenFile }, move) => ({
    gceConfig: gceConfig && move(gceConfig),
    gceKeyFile: gceKeyFile && move(gceKeyFile),
    gceTokenFile: gceTokenFile && move(gceTokenFile),
  }),
  outsideThePod: { gceWorkloadIdentity: undefined },
  hasLogin: false,
  // A person's machine is not asked for a metadata server unless they say so.
  whyNotChecked: (flags, env) =>
    namesCredential(flags) || env.GOOGLE_APPLICATION_CREDENTIALS ? undefined : NO_CREDENTIAL,
  clusterChecks: async (api) => [await unlessUnreadable(INGRESS_UID, checkIngressUid(api))],
  rights: rightsTo('get watch', {
    group: '',
    resource: 'configmaps',
    namespace: 'kube-system',
    name: INGRESS_UID,
  }),
  expectedKinds: [
    {
      kind: FORWARDING_RULE,
      fix: "check --gce-project and --gce-region (the chart's gce.project and gce.region)",
    },
    { kind: FIREWALL, fix: "on a Shared VPC, set --gce-network-project (the chart's gce.networkProject)" },
  ],
};

async function checkIngressUid(api: KubeApi): Promise<Check> {
  const id = clusterIdOf(await api.get(`${CONFIG_MAPS}/${INGRESS_UID}`));
  if (id) return ok(INGRESS_UID, `the controller's cluster ID is ${oneLine(id, 80)}`);
  return warning(
    INGRESS_UID,
    `ConfigMap kube-system/${INGRESS_UID} is missing or empty, so no shared health check is ever deleted`,
    'the cloud controller writes it: check that it runs, and create a LoadBalancer Service',
  );
}
