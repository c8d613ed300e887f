/** What a cloud's folder exports. Nothing outside that folder asks which cloud it is. */
import type { Option } from 'commander';
import type { KubeApi } from '../kube/api.js';
import type { Node } from '../kube/node.js';
import type { Right } from '../kube/rights.js';
import type { Check } from '../support/check.js';
import type { Clock } from '../support/clock.js';
import type { Logger } from '../telemetry/log.js';
import type { Cloud, CloudSession, Resource, Scope } from './cloud.js';
import type { Environment } from '../support/proxy.js';
import type { TransportOptions } from './transport.js';

export interface ConnectOptions extends TransportOptions {
  env: Environment;
  log: Logger;
  /** The credential's file is about to be removed, so it is not followed. */
  readsOnce?: boolean;
}

export interface CloudProvider<Flags> {
  title: string;
  flags(): Option[];
  /** What `--cluster-name` must be, if not the controller's flag of that name. */
  clusterNameIs?: string;
  /** The default of `--cloud-qps`. */
  requestsPerSecond: number;
  /** The error for flags that were given while another cloud is chosen. */
  unusedFlags?(flags: Flags): string | undefined;
  /** Reads the configuration and does not call the cloud: one that is down must not stop start-up. */
  connect(flags: Flags, options: ConnectOptions): Promise<Cloud>;
  /** Set where the controller takes the cluster's name from the cluster, and not from a flag. */
  readClusterName?(tools: { api: KubeApi; clock: Clock; log: Logger }): Promise<LiveClusterName>;
  /** Set where a Node's providerID says where its machine runs. */
  scopeOfNode?: (providerID: string) => Scope | undefined;
  /** What the cloud refuses to delete while this resource is there, such as `subnet ID`. */
  blocks: (resource: Resource) => string | undefined;
  /** What the controller made for this resource that blocks the network too, and is of no kind that Mooring reads. */
  unreadBlockers?: (resource: Resource) => string[];
  doctor: CloudDoctor<Flags>;
}

export interface LiveClusterName {
  /** Empty while it is not known. */
  current(): string;
  /** Keeps the name up to date until the signal aborts. */
  follow(signal: AbortSignal): Promise<void>;
}

/** How to find the cloud's controller in a cluster. */
export interface ControllerSigns {
  /** A word in its image or its command. */
  program: string;
  /** Only an administrator can write to these. A tenant's workload must not say which credentials to use. */
  namespaces: readonly string[];
  defaultClusterName: string;
}

/** What doctor has seen of the cloud. The resources are undefined unless every kind could be listed. */
export interface Look {
  session: CloudSession;
  resources: readonly Resource[] | undefined;
  nodes: readonly Node[];
}

export interface CloudDoctor<Flags> {
  /** Set where Mooring can use the controller's own credentials. `path` is that of its configuration. */
  controller?: ControllerSigns & { flagsFor(found: { clusterName?: string; path?: string }): Partial<Flags> };
  /** The flag by which a person passes a copy of the credential. */
  credentialFlag: string;
  /** Every flag that says whose credentials to use. */
  credentialFlags: readonly string[];
  /** Whether this machine has credentials that no flag names. */
  findsCredential(env: Environment): boolean;
  credentialFile(flags: Flags): string | undefined;
  namesCredential(flags: Flags): boolean;
  /** The flags that name files, with each path changed. */
  movePaths(flags: Flags, move: (path: string) => string | undefined): Partial<Flags>;
  /** Unsets the flags that mean something only inside the Pod. */
  outsideThePod: Partial<Flags>;
  /** Without a login, only a read shows whether the credentials work. */
  hasLogin: boolean;
  /** The flags name a place that exists in one scope only, so with the wrong credentials every read fails. */
  refusesOtherScopes?: boolean;
  /** Why the cloud must not be called from this machine, if it must not. */
  whyNotChecked?(flags: Flags, env: Environment): Check | undefined;
  /** Reads the configuration at once. The function that it returns calls the cloud, once a login has worked. */
  cloudChecks?(flags: Flags, options: ConnectOptions): () => Promise<Check[]>;
  lookChecks?: (look: Look) => Promise<Check[]>;
  /** What mends a read that failed with these words, if the cloud knows. */
  fixForRead?: (problem: string) => string | undefined;
  clusterChecks?(api: KubeApi): Promise<Check[]>;
  /** What the guard needs in the cluster for this cloud. */
  rights?: readonly Right[];
  /** The kinds that every working load balancer has. From the wrong place they look absent, and no read fails. */
  expectedKinds?: readonly { kind: string; fix: string }[];
}
