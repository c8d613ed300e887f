/** The calls that change or list the instances of a target pool or an instance group. */
import { pathOf, type Model, type Row } from './model.js';

export const MEMBER_VERBS = ['addInstance', 'addInstances', 'removeInstance', 'removeInstances'];

export class Members {
  /** By ID. A group's row does not show its instances, as a pool's does. */
  private readonly ofGroups = new Map<string, string[]>();

  constructor(private readonly model: Model) {}

  list(group: Row): object {
    const items = this.of(group).map((instance) => ({ instance, status: 'RUNNING' }));
    return { kind: 'compute#instanceGroupsListInstances', ...(items.length > 0 && { items }) };
  }

  change(row: Row, verb: string, request: Record<string, unknown>): void {
    const named = (request.instances as { instance: string }[]).map(({ instance }) => instance);
    const others = this.of(row).filter((instance) => !named.includes(instance));
    const instances = verb.startsWith('add') ? [...others, ...named] : others;
    if (row.kind === 'compute#targetPool') this.model.update(pathOf(row), { instances });
    else this.ofGroups.set(row.id, instances);
  }

  private of(row: Row): string[] {
    return this.ofGroups.get(row.id) ?? (row.instances as string[] | undefined) ?? [];
  }
}
