import { readFileSync } from 'node:fs';
import type { V1Service } from '@kubernetes/client-node';
import type { Check } from '../../../src/support/check.js';
import {
  awsAnnotations,
  bindingsIn,
  CCM,
  LBC,
  REGION,
  registerNodes,
  startAwsController,
  startAwsLab,
  type AwsCluster,
  type AwsController,
  type AwsLab,
  type Balancer,
} from '../../lab/aws/index.js';
import { CHART, ControlPlane, Release, type Values } from '../../lab/kube/index.js';
import { eventually } from '../../lab/wait.js';
import { SECRETS, SERVICES, STRICT } from '../../support/installed.js';
import { start } from '../../support/program.js';

const CLUSTER = 'prod';
export const PERSON = 'person';

/** The actions of the published read-only policy. */
export const READS: string[] = JSON.parse(
  readFileSync(`${CHART}/aws/iam-read-only.json`, 'utf8'),
).Statement.flatMap(({ Action }: { Action: string[] }) => Action);

/** For the Load Balancer Controller, whatever the Service's type. */
export const EXTERNAL = { type: 'external', 'nlb-target-type': 'instance' };
export const PROTECTED = { ...EXTERNAL, attributes: 'deletion_protection.enabled=true' };

/** A cluster in an account of its own, with both controllers, and a person at a terminal. */
export class Site {
  release?: Release;
  controllers: AwsController[] = [];

  private constructor(
    readonly plane: ControlPlane,
    readonly lab: AwsLab,
    readonly cluster: AwsCluster,
  ) {}

  static async start(): Promise<Site> {
    const [plane, lab] = await Promise.all([ControlPlane.start(), startAwsLab()]);
    const site = new Site(plane, lab, await lab.createCluster(CLUSTER));
    await registerNodes(plane.api, site.cluster);
    for (const kind of [CCM, LBC] as const) {
      const options = { lab, cluster: site.cluster, kubeconfig: plane.kubeconfig };
      site.controllers.push(await startAwsController(kind, options));
    }
    return site;
  }

  /** What a person gives before there is an install. */
  get flags(): string[] {
    return ['--conventions=aws', `--cluster-name=${CLUSTER}`, `--aws-vpc-id=${this.cluster.vpc.id}`];
  }

  private get values() {
    const aws = { vpcId: this.cluster.vpc.id, region: REGION };
    return { ...STRICT, clusterName: CLUSTER, conventions: ['aws'], aws, replicaCount: 1, cloudQps: 100 };
  }

  /** With static keys. `flags` go to Helm. */
  async install(values: Values & { aws?: object } = {}, flags: string[] = []): Promise<Release> {
    const { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY } = this.lab.env();
    const stringData = { AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY };
    await this.plane.api.create(SECRETS, { metadata: { name: 'aws-keys' }, stringData });
    const aws = { ...(values.aws ?? this.values.aws), endpoint: this.lab.url, keySecret: 'aws-keys' };
    return (this.release = await Release.install(this.plane, {
      values: { ...this.values, ...values, aws },
      flags,
    }));
  }

  /** Runs the program with a person's own keys. */
  run(args: string[], env: NodeJS.ProcessEnv = {}) {
    return start(this.plane, args, { ...this.lab.env(PERSON), MOORING_CLOUD_QPS: '100', ...env }).exited;
  }

  async doctor(args: string[], env: NodeJS.ProcessEnv = {}) {
    const { code, stdout } = await this.run(['doctor', '-o', 'json', ...args], env);
    const all: Check[] = JSON.parse(stdout).checks;
    const checks = Object.fromEntries(all.map((check) => [check.name, check]));
    return { code, checks, failed: all.filter(({ result }) => result === 'failed') };
  }

  /** Returns its load balancer's host name. Only a Service of type LoadBalancer can show that in its status. */
  async expose(name: string, annotations: Record<string, string> = {}, spec: object = {}): Promise<string> {
    await this.plane.api.create(SERVICES, {
      metadata: { name, annotations: awsAnnotations(annotations) },
      spec: { type: 'LoadBalancer', ports: [{ port: 80 }], ...spec },
    });
    return eventually(async () => {
      const service = await this.plane.api.get<V1Service>(`${SERVICES}/${name}`);
      if (service.spec!.type === 'LoadBalancer') return service.status?.loadBalancer?.ingress?.[0].hostname;
      const hasBinding = (await this.plane.api.list(bindingsIn('default'))).some(
        ({ metadata }) => metadata.labels?.['service.k8s.aws/stack-name'] === name,
      );
      return hasBinding && (await this.balancerOf(name)).hostname;
    });
  }

  async balancerOf(name: string): Promise<Balancer> {
    const { balancers } = await this.lab.inventory();
    return balancers.find(({ tags }) => Object.values(tags).includes(`default/${name}`))!;
  }

  async stop(): Promise<void> {
    await Promise.all([this.release?.stop(), ...this.controllers.map((each) => each.stop())]);
    await Promise.all([this.lab.close(), this.plane.stop()]);
  }
}
