import { connect } from 'node:tls';
import { once } from 'node:events';
import type { V1MutatingWebhookConfiguration } from '@kubernetes/client-node';
import { expect } from 'vitest';
import { certificatesIn, createAuthority, issueServingCertificate } from '../../src/tls/x509.js';
import type { ControlPlane, Replica } from '../lab/kube/index.js';

export const YEAR = 365 * 24 * 3_600_000;
export const FINALIZER = 'mooring.internal/wait-for-cloud-resources';
export const HOST = 'mooring.kube-system.svc';

export const SERVICES = '/api/v1/namespaces/default/services';
export const RECORDS = '/apis/mooring.internal/v1alpha1/loadbalancerrecords';
export const SECRETS = '/api/v1/namespaces/kube-system/secrets';
export const SECRET = `${SECRETS}/mooring-tls`;
export const CONFIGURATIONS = ['mutating', 'validating'].map(
  (kind) => `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations/mooring`,
);

/** With Fail, a request that the webhooks miss is refused. A busy machine is given time to answer. */
export const STRICT = {
  clusterName: 'lab',
  shutdownDelay: '1s',
  webhook: { failurePolicy: 'Fail', timeoutSeconds: 20 },
};

export const loadBalancer = (metadata: object = { generateName: 'web-' }) => ({
  metadata,
  spec: { type: 'LoadBalancer', ports: [{ port: 80 }] },
});

/** A dry run is never stored, so only the webhook can have stamped it. */
export async function expectStamping(plane: ControlPlane): Promise<void> {
  const { metadata } = await plane.api.create(`${SERVICES}?dryRun=All`, loadBalancer());
  expect(metadata.finalizers).toEqual([FINALIZER]);
}

/** Repeats `request` without a pause while `change` runs and for a few turns after. Fails if any does. */
export async function underTraffic(request: () => Promise<unknown>, change: () => Promise<unknown>) {
  let isChanging = true;
  const stream = async () => {
    while (isChanging) await request();
    for (let turn = 0; turn < 4; turn++) await request();
  };
  const results = await Promise.allSettled([stream(), change().finally(() => (isChanging = false))]);
  for (const result of results) if (result.status === 'rejected') throw result.reason;
}

export const setBundle = (plane: ControlPlane, path: string, pem: string) =>
  plane.api.patch(path, [{ op: 'add', path: '/webhooks/0/clientConfig/caBundle', value: btoa(pem) }], 'json');

export async function bundleOf(plane: ControlPlane, path: string): Promise<string[]> {
  const { webhooks } = await plane.api.get<V1MutatingWebhookConfiguration>(path);
  return certificatesIn(atob(webhooks![0].clientConfig.caBundle ?? ''));
}

export const bundles = (plane: ControlPlane) =>
  Promise.all(CONFIGURATIONS.map((path) => bundleOf(plane, path)));

/** A CA and a certificate from it, as cert-manager writes them. */
export async function ownFiles() {
  const authority = await createAuthority(Date.now());
  const { cert, key } = await issueServingCertificate(authority, [HOST], Date.now());
  return { 'ca.crt': authority.cert, 'tls.crt': cert, 'tls.key': key };
}

/** Fails unless the replica's certificate comes from that CA and is for the Service. */
export async function certificateServedBy(replica: Replica, ca: string): Promise<string> {
  const socket = connect({ host: replica.podIP, port: replica.port('webhook'), servername: HOST, ca });
  try {
    await once(socket, 'secureConnect');
    return socket.getPeerX509Certificate()!.toString();
  } finally {
    socket.destroy();
  }
}
