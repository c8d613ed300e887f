import { randomUUID } from 'node:crypto';
import { renderCloudConf } from '../../lab/openstack/cloud-conf.js';
import type { LabCloud } from '../../lab/openstack/index.js';

/** A cloud.conf with a new application credential. */
export async function confExpiringAt(cloud: LabCloud, time: number) {
  const path = `/users/${cloud.accounts.demo.userId}/application_credentials`;
  const { session } = cloud.as();
  const prefix = (await session.endpoint('identity'))?.replace(/\/$/, '').endsWith('/v3') ? '' : '/v3';
  const { application_credential: made } = await session.call<Record<string, Record<string, string>>>(
    'identity',
    'POST',
    prefix + path,
    { application_credential: { name: randomUUID(), expires_at: new Date(time).toISOString() } },
  );
  return renderCloudConf(cloud, {
    global: { 'application-credential-id': made.id, 'application-credential-secret': made.secret },
  });
}
