import { keyOf } from '../../../occm/stand-in/service.js';
import { tagList, type Tags } from '../../clients.js';
import { clusterTag } from '../../network.js';
import { portRules, type Account, type Group, type Instance } from '../account.js';
import { listSetting, mapSetting, setting, sourceRanges, type Service } from '../service.js';

export const PATH_MTU = { protocol: 'icmp', from: 3, to: 4 };

/** One Service's load balancer, of the kind that its annotation names now. */
export abstract class Balancer {
  protected readonly name: string;

  constructor(
    protected readonly account: Account,
    protected readonly service: Service,
  ) {
    this.name = `a${service.metadata.uid.replaceAll('-', '')}`.slice(0, 32);
  }

  abstract find(): Promise<object | undefined>;
  /** Returns its hostname. */
  abstract ensure(instances: Instance[]): Promise<string>;
  /** With no load balancer it does nothing, so what a failed attempt left is never tried again. */
  abstract delete(): Promise<void>;

  protected get scheme(): 'internal' | undefined {
    return ['false', ''].includes(setting(this.service, 'internal') ?? '') ? undefined : 'internal';
  }

  protected get additionalTags(): Tags {
    return mapSetting(this.service, 'additional-resource-tags');
  }

  protected get tags() {
    const own = { 'kubernetes.io/service-name': keyOf(this.service) };
    return tagList({ ...this.additionalTags, ...own, ...clusterTag(this.account.settings.clusterName) });
  }

  protected async ensureGroup(name: string, description: string): Promise<Group> {
    const { account } = this;
    const tags = { ...this.additionalTags, ...clusterTag(account.settings.clusterName) };
    return (
      (await account.groups()).find((each) => each.name === name) ??
      account.createGroup(name, description, tags)
    );
  }

  protected openPorts(group: Group): Promise<void> {
    const sources = sourceRanges(this.service);
    return this.account.setRules(group, [
      ...this.service.spec.ports.flatMap(({ protocol, port }) => portRules(protocol, [port], sources)),
      ...sources.map((source) => ({ ...PATH_MTU, source })),
    ]);
  }

  /** Those that have the cluster's tag, unless an annotation names them now. */
  protected groupsToDelete(attached: string[] = [], groups: Group[]): Group[] {
    const brought = ['security-groups', 'extra-security-groups'].flatMap((key) =>
      listSetting(this.service, key),
    );
    return groups.filter(
      (group) =>
        attached.includes(group.id) && this.account.isOfCluster(group) && !brought.includes(group.id),
    );
  }

  protected isOwned({ tags }: Group): boolean {
    return tags[`kubernetes.io/cluster/${this.account.settings.clusterName}`] === 'owned';
  }

  /** A group that was taken off the load balancer goes if its tag says `owned`, whoever made it. */
  protected async dropGroups(ids: string[]): Promise<void> {
    const { account } = this;
    if (ids.length === 0) return;
    const groups = await account.groups();
    for (const group of groups.filter((each) => account.isOfCluster(each)))
      await account.setRules(group, [], ({ source }) => ids.includes(source));
    for (const group of groups)
      if (ids.includes(group.id) && this.isOwned(group)) await account.deleteGroup(group.id);
  }
}
