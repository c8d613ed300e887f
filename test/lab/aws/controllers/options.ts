import type { KubeObject } from '../../kube/client.js';
import type { AwsLab } from '../lab.js';
import type { AwsCluster } from '../network.js';

/** cloud-provider-aws and the AWS Load Balancer Controller. Each is also its default name in the lab's log. */
export const CCM = 'cloud-provider-aws';
export const LBC = 'aws-load-balancer-controller';
export type ControllerKind = typeof CCM | typeof LBC;

export interface AwsControllerOptions {
  lab: AwsLab;
  /** The path of a kubeconfig that logs in by token. */
  kubeconfig: string;
  cluster: AwsCluster;
  /** The name in its tags. The default is the cluster's. */
  clusterName?: string;
  caller?: string;
  /** Plays the stand-in even if a real binary is named. */
  standIn?: boolean;
  /** How long a stand-in retries one refused delete. The real cloud-provider-aws takes 10 minutes, whatever this says. */
  giveUpMs?: number;

  /** cloud-provider-aws: `NLBSecurityGroupMode = Managed`. */
  managesNlbGroups?: boolean;
  /** cloud-provider-aws: its `--cluster-name`, which only a managed group's name depends on. Default `kubernetes`. */
  clusterNameFlag?: string;
  /** cloud-provider-aws's stand-in: adds `ipv4` to a target group's hash, as OpenShift's build does. */
  hashesAddressFamily?: boolean;

  /** The Load Balancer Controller: `--enable-backend-security-group`. Default true. */
  backendGroup?: boolean;
  /** The Load Balancer Controller: `--external-managed-tags`. */
  externalTags?: string[];
}

export type Settings = Required<AwsControllerOptions>;

export const withDefaults = (kind: ControllerKind, options: AwsControllerOptions): Settings => ({
  clusterName: options.cluster.name,
  caller: kind,
  standIn: false,
  giveUpMs: 2_000,
  managesNlbGroups: false,
  clusterNameFlag: 'kubernetes',
  hashesAddressFamily: false,
  backendGroup: true,
  externalTags: [],
  ...options,
});

/** One life of a controller. */
export interface Running {
  kill(): Promise<void>;
  hasSynced(service: KubeObject): boolean;
  logs(): string;
}
