import { afterAll, beforeAll } from 'vitest';
import { startCloud, type CloudClient, type LabCloud } from '../lab/openstack/index.js';
import type { RequestOptions } from '../lab/openstack/session.js';

/**
 * The cloud that a contract file runs against: the simulator, or the real lab under `LAB_CLOUD=real`.
 * No test here may ask which. Tests in a file share it, so each looks only at what it made.
 */
export let cloud: LabCloud;
export let demo: CloudClient;

export function useCloud(): void {
  beforeAll(async () => {
    cloud = await startCloud();
    demo = cloud.as('demo');
  });
  afterAll(() => cloud?.stop());
}

type Json = Record<string, unknown>;

export const neutron = <Body = Json>(method: string, path: string, options?: RequestOptions, client = demo) =>
  client.session.request<Body>('network', method, `/v2.0${path}`, options);

export const octavia = <Body = Json>(method: string, path: string, options?: RequestOptions, client = demo) =>
  client.session.request<Body>('load-balancer', method, `/v2/lbaas${path}`, options);

export const neutronError = (status: number, type: string, message?: string) => ({
  status,
  body: { NeutronError: { type, ...(message && { message }) } },
});

export const octaviaError = (status: number, faultstring: string) => ({ status, body: { faultstring } });

export const ids = (items: { id: string }[]) => items.map(({ id }) => id);

export interface Link {
  rel: string;
  href: string;
}

export function nextQuery(links: Link[] | undefined): Record<string, string> | undefined {
  const next = links?.find(({ rel }) => rel === 'next');
  return next && Object.fromEntries(new URL(next.href).searchParams);
}

export const MISSING_ID = '11111111-2222-4333-8444-555555555555';
