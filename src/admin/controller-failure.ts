/** Why the cloud controller cannot give a Service its load balancer, from the controller's own Events. */
import type { ServiceEvent } from './events.js';

export interface ControllerFailure {
  time: string;
  /** In the controller's words. */
  message: string;
  /** The cloud refused because a quota is used up, of addresses or of anything else. */
  isQuota: boolean;
}

const FAILED = 'SyncLoadBalancerFailed';
const SUCCEEDED = ['EnsuredLoadBalancer', 'DeletedLoadBalancer'];

/** The message quotes the Service's name, so the word "quota" alone proves nothing. */
const OVER_QUOTA = /\bquota (?:'\w+' )?(?:exceeded|has been met)|QUOTA_EXCEEDED/i;

/** `events` are oldest first. A failure that a later attempt has mended is none. */
export function controllerFailure(events: readonly ServiceEvent[]): ControllerFailure | null {
  const last = events.findLast(({ reason }) => reason === FAILED || SUCCEEDED.includes(reason));
  if (last?.reason !== FAILED) return null;
  const message = last.message.replace(/^Error syncing load balancer: /, '');
  return { time: last.time, message, isQuota: OVER_QUOTA.test(message) };
}
