import { z } from 'zod';
import { isRefusal, type KubeApi } from '../kube/api.js';
import { cannot } from '../kube/connect.js';
import type { Named } from '../kube/service.js';
import { FIELD_MANAGER } from '../support/names.js';

const EventSchema = z.object({
  metadata: z.object({ creationTimestamp: z.string(), resourceVersion: z.string() }),
  involvedObject: z.object({ uid: z.string().optional() }),
  source: z.object({ component: z.string().default('') }).prefault({}),
  type: z.string().default('Normal'),
  reason: z.string().default(''),
  message: z.string().default(''),
  lastTimestamp: z.string().nullish(),
});
type Event = z.infer<typeof EventSchema>;

export interface ServiceEvent {
  time: string;
  type: string;
  reason: string;
  from: string;
  message: string;
}

/** Mooring's Events, and everyone's Warnings. */
export const isNotable = ({ from, type }: ServiceEvent): boolean =>
  from === FIELD_MANAGER || type === 'Warning';

/** The Events about a Service, oldest first. Without a UID, any namesake's count. */
export async function readEvents(
  api: KubeApi,
  { namespace, name }: Named,
  uid?: string,
): Promise<ServiceEvent[]> {
  const [own, ofNamespace] = await Promise.all([
    eventsAbout(api, namespace, 'Service', name),
    // A terminating namespace takes no Events, so the guard posts them about the Namespace instead.
    eventsAbout(api, 'default', 'Namespace', namespace),
  ]);
  const prefix = `Service ${name}: `;
  const events = [
    ...own.filter(({ involvedObject }) => uid === undefined || involvedObject.uid === uid),
    ...ofNamespace
      .filter(({ message }) => message.startsWith(prefix))
      .map((event) => ({ ...event, message: event.message.slice(prefix.length) })),
  ];
  return (
    events
      // Timestamps are whole seconds, so the order of writing decides within one.
      .sort((a, b) => Number(a.metadata.resourceVersion) - Number(b.metadata.resourceVersion))
      .map(({ metadata, source, type, reason, message, lastTimestamp }) => {
        return {
          time: lastTimestamp ?? metadata.creationTimestamp,
          type,
          reason,
          from: source.component,
          message,
        };
      })
  );
}

/** Empty where this user may not look. */
async function eventsAbout(api: KubeApi, namespace: string, kind: string, name: string): Promise<Event[]> {
  try {
    const fieldSelector = `involvedObject.kind=${kind},involvedObject.name=${name}`;
    const listing = await api.list(`/api/v1/namespaces/${encodeURIComponent(namespace)}/events`, {
      fieldSelector,
    });
    return z.object({ items: z.array(EventSchema) }).parse(listing).items;
  } catch (error) {
    if (isRefusal(error, 403)) return [];
    throw cannot('list Events', error);
  }
}
