import { z } from 'zod';
import { rightsTo as to, type Right } from '../kube/rights.js';
import type { KubeApi } from '../kube/api.js';
import { WEBHOOK_RESOURCES, type Place } from '../admin/install.js';
import { GROUP } from '../support/names.js';
import { failure, ok, type Check } from '../support/check.js';

const ReviewSchema = z.object({ status: z.object({ allowed: z.boolean() }) });

const READ_CLUSTER = [
  ...to('get', { group: '', resource: 'namespaces', name: 'kube-system' }),
  ...to('get list', { group: '', resource: 'services' }),
  ...to('list', { group: '', resource: 'nodes' }),
];

export interface GuardRole extends Place {
  cloudRights: readonly Right[];
  serviceAccount: string;
  servesWebhook: boolean;
  makesCertificates: boolean;
}

/** Keep in step with the chart's roles. */
function rightsFor(role: GuardRole): Right[] {
  const { name, namespace, cloudRights, servesWebhook, makesCertificates } = role;
  const webhooks = WEBHOOK_RESOURCES.map((resource) => ({
    group: 'admissionregistration.k8s.io',
    resource,
    name,
  }));
  const secret = { group: '', resource: 'secrets', namespace, name: `${name}-tls` };
  return [
    ...READ_CLUSTER,
    ...to('watch patch', { group: '', resource: 'services' }),
    ...to('patch', { group: '', resource: 'services', subresource: 'status' }),
    ...to('watch', { group: '', resource: 'nodes' }),
    ...to('create', { group: '', resource: 'events' }),
    ...to('get list watch create patch delete', { group: GROUP, resource: 'loadbalancerrecords' }),
    ...to('list create update delete', { group: GROUP, resource: 'historypages' }),
    ...to('get create update', { group: 'coordination.k8s.io', resource: 'leases', namespace, name }),
    ...cloudRights,
    ...(servesWebhook ? webhooks.flatMap((webhook) => to('get watch patch', webhook)) : []),
    ...(makesCertificates ? to('get watch create patch', secret) : []),
  ];
}

export async function checkGuardRights(api: KubeApi, role: GuardRole): Promise<Check> {
  const { namespace, serviceAccount } = role;
  const denied = await deniedOf(api, rightsFor(role), 'subjectaccessreviews', {
    user: `system:serviceaccount:${namespace}:${serviceAccount}`,
    groups: ['system:serviceaccounts', `system:serviceaccounts:${namespace}`, 'system:authenticated'],
  });
  const account = `ServiceAccount ${namespace}/${serviceAccount}`;
  return denied
    ? failure(
        'rbac',
        `${account} may not ${denied}`,
        'grant that; "helm upgrade" puts the chart\'s roles back',
      )
    : ok('rbac', `${account} has every right that the guard needs`);
}

/** Before the install, the rights that matter are those with which a person runs the sweep. */
export async function checkOwnRights(api: KubeApi): Promise<Check> {
  const denied = await deniedOf(api, READ_CLUSTER, 'selfsubjectaccessreviews', {});
  return denied
    ? failure(
        'rbac',
        `you may not ${denied}, as the sweep must`,
        'use a kubeconfig that reads the whole cluster',
      )
    : ok('rbac', 'you may read every Service and Node, as the sweep must');
}

/** In words; empty if all are granted. */
async function deniedOf(api: KubeApi, rights: Right[], reviews: string, subject: object): Promise<string> {
  const refusals = rights.map(async (right) => {
    const review = await api.create(`/apis/authorization.k8s.io/v1/${reviews}`, {
      spec: { ...subject, resourceAttributes: right },
    });
    const { verb, resource, subresource, name } = right;
    return ReviewSchema.parse(review).status.allowed
      ? []
      : [`${verb} ${[resource, subresource ?? name ?? []].flat().join('/')}`];
  });
  return (await Promise.all(refusals)).flat().join(', ');
}
