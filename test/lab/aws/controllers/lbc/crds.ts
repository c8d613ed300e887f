import type { KubeClient, KubeObject } from '../../../kube/client.js';
import { eventually } from '../../../wait.js';

const GROUP = 'elbv2.k8s.aws';
const CRDS = '/apis/apiextensions.k8s.io/v1/customresourcedefinitions';

export const BINDING_TYPE = { apiVersion: `${GROUP}/v1beta1`, kind: 'TargetGroupBinding' };
export const BINDING_FINALIZER = `${GROUP}/resources`;

/** The path of a namespace's TargetGroupBindings, or of all. */
export const bindingsIn = (namespace?: string): string =>
  `/apis/${GROUP}/v1beta1${namespace ? `/namespaces/${namespace}` : ''}/targetgroupbindings`;

export interface Binding extends KubeObject {
  spec: {
    targetGroupARN: string;
    targetType?: 'instance' | 'ip';
    serviceRef: { name: string; port: number };
    networking?: {
      ingress: {
        from: { securityGroup: { groupID: string } }[];
        ports: { protocol: string; port: number | string }[];
      }[];
    };
  };
}

/** The real ones' names, with no schema. The real controller does not start without either. */
export async function installCrds(api: KubeClient): Promise<void> {
  for (const [kind, plural, scope] of [
    [BINDING_TYPE.kind, 'targetgroupbindings', 'Namespaced'],
    ['IngressClassParams', 'ingressclassparams', 'Cluster'],
  ]) {
    const name = `${plural}.${GROUP}`;
    const schema = { openAPIV3Schema: { type: 'object', 'x-kubernetes-preserve-unknown-fields': true } };
    const versions = [{ name: 'v1beta1', served: true, storage: true, schema, subresources: { status: {} } }];
    if (!(await api.find(`${CRDS}/${name}`)))
      await api.create(CRDS, {
        metadata: { name },
        spec: { group: GROUP, scope, names: { kind, plural }, versions },
      });
    await eventually(() => api.list(`/apis/${GROUP}/v1beta1/${plural}`));
  }
}
