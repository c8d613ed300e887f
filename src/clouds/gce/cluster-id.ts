import { z } from 'zod';

export const CONFIG_MAPS = '/api/v1/namespaces/kube-system/configmaps';
export const INGRESS_UID = 'ingress-uid';

const ConfigMapSchema = z
  .object({
    data: z.object({ uid: z.string().optional(), 'provider-uid': z.string().optional() }).optional(),
  })
  .optional();

/** The ID that the controller takes from the ConfigMap. Empty if there is none. */
export function clusterIdOf(configMap: unknown): string {
  const data = ConfigMapSchema.parse(configMap)?.data;
  return data?.['provider-uid'] ?? data?.uid ?? '';
}

/** The present ID, and the one that it has superseded if the ConfigMap still has that. */
export function clusterIdsIn(configMap: unknown): { current: string | undefined; former: string[] } {
  const current = clusterIdOf(configMap) || undefined;
  const uid = ConfigMapSchema.parse(configMap)?.data?.uid;
  return { current, former: uid && uid !== current ? [uid] : [] };
}
