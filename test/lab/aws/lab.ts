import { randomInt } from 'node:crypto';
import { setMaxListeners } from 'node:events';
import { connectAws, type Clients, type Tags } from './clients.js';
import { takeInventory, type Inventory } from './inventory.js';
import { TEST } from './layer/faults.js';
import { Layer, REGION } from './layer/index.js';
import { sharedOrNewMoto, type Moto } from './moto.js';
import { addInstance, createCluster, createGroup, createVpc, type AwsCluster, type Vpc } from './network.js';

export const MOORING = 'mooring';

/** An empty AWS account on loopback. `ec2`, `elb` and `elbv2` are the test's own clients. */
export class AwsLab extends Layer implements Clients {
  ec2!: Clients['ec2'];
  elb!: Clients['elb'];
  elbv2!: Clients['elbv2'];
  private readonly life = new AbortController();

  private constructor(private readonly moto: Moto) {
    super(moto.url, String(randomInt(1e11, 1e12)));
  }

  static async start(): Promise<AwsLab> {
    const lab = new AwsLab(await sharedOrNewMoto());
    setMaxListeners(0, lab.life.signal);
    await lab.listen();
    return Object.assign(lab, lab.clients(TEST));
  }

  /** All that a process needs to be this caller, and to reach nothing but the lab. */
  env(caller = MOORING): Record<string, string> {
    const { accessKeyId, secretAccessKey } = this.credentials(caller);
    return {
      AWS_ACCESS_KEY_ID: accessKeyId,
      AWS_SECRET_ACCESS_KEY: secretAccessKey,
      AWS_REGION: REGION,
      AWS_ENDPOINT_URL: this.url,
      AWS_EC2_METADATA_DISABLED: 'true',
      AWS_CONFIG_FILE: '/dev/null',
      AWS_SHARED_CREDENTIALS_FILE: '/dev/null',
    };
  }

  clients(caller: string, region = REGION): Clients {
    return connectAws(this, caller, this.life.signal, region);
  }

  createVpc({ zones = 1 } = {}): Promise<Vpc> {
    return createVpc(this, zones);
  }

  /** In a new VPC, unless one is given. `registerNodes` tells a control plane of its instances. */
  async createCluster(
    name: string,
    { vpc, nodes = 1 }: { vpc?: Vpc; nodes?: number } = {},
  ): Promise<AwsCluster> {
    return createCluster(this, name, vpc ?? (await this.createVpc()), nodes);
  }

  addInstance(cluster: AwsCluster, groups?: string[]) {
    return addInstance(this, cluster, groups);
  }

  /** Returns the security group's ID. */
  createGroup(vpc: Vpc, name: string, tags?: Tags, description?: string): Promise<string> {
    return createGroup(this, vpc, name, tags, description);
  }

  /** While it is on, that network load balancer's delete is refused with ResourceInUse. */
  setEndpointService(arn: string, isOn: boolean): void {
    this.region().balancers.heldByEndpointService[isOn ? 'add' : 'delete'](arn);
  }

  /** While it is hidden, the resource reads as absent to all but the test, as a new one can. */
  setHidden(id: string, isHidden: boolean): void {
    this.region().hidden[isHidden ? 'add' : 'delete'](id);
  }

  inventory(): Promise<Inventory> {
    return takeInventory(this.region());
  }

  override async close(): Promise<void> {
    this.life.abort();
    await super.close().finally(() => this.moto.stop());
  }
}

export const startAwsLab = (): Promise<AwsLab> => AwsLab.start();
