import type { Deletion, Resource } from './cloud.js';
import type { Logger } from '../telemetry/log.js';

/** One line for each delete that the cloud accepted, of the resource or of a part of it. */
export function auditDeletion(
  log: Logger,
  { kind, id, address }: Resource,
  deletion: Deletion,
  grounds: object,
): void {
  const removed =
    deletion.outcome === 'requested'
      ? { kind, id, address }
      : deletion.removed && { ...deletion.removed, partOf: id };
  if (removed) log.info({ audit: 'delete', ...removed, ...grounds }, 'deleted a cloud resource');
}
