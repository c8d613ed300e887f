import type { Server } from 'node:https';
import { createAdmissionServer } from '../admission/server.js';
import type { ServiceConvention } from '../conventions/convention.js';
import type { Settings } from '../guard/settings.js';
import type { KubeApi } from '../kube/api.js';
import { readOwnUsername } from '../kube/connect.js';
import type { AdmissionContext } from '../admission/review.js';
import { glanceAtRecord, recordSchema } from '../record/api.js';
import { newServiceTag } from '../record/service-tag.js';
import type { Clock } from '../support/clock.js';
import type { Logger } from '../telemetry/log.js';
import type { Metrics } from '../telemetry/metrics.js';
import { startCertificates } from '../tls/certificates.js';
import { listen } from './listen.js';
import type { ServeFlags } from './serve-flags.js';

interface Parts {
  api: KubeApi;
  clock: Clock;
  log: Logger;
  metrics: Metrics;
  settings: Settings;
  conventions: readonly ServiceConvention[];
  signal: AbortSignal;
}

export async function startWebhook(
  { name, namespace, tlsDir, bindAddress, webhookPort }: ServeFlags & { namespace: string },
  { api, clock, log, metrics, settings, conventions, signal }: Parts,
): Promise<Server> {
  const username = await readOwnUsername(api);
  const certificates = await startCertificates({ api, clock, log, name, namespace, tlsDir, signal });
  metrics.gauge(
    'mooring_certificate_expiry_timestamp_seconds',
    'When the serving certificate expires.',
    [],
    () => [[{}, certificates.expiresAt() / 1000]],
  );

  const schema = recordSchema(
    settings.clusterId,
    conventions.map((convention) => convention.name),
  );
  const context: AdmissionContext = {
    ...settings,
    username,
    newServiceTag,
    conventions,
    readRecord: (uid) => glanceAtRecord(api, uid, schema),
  };
  const server = createAdmissionServer(context, certificates.current(), { log, metrics });
  certificates.onChange(() => server.setSecureContext(certificates.current()));
  await listen(server, bindAddress, webhookPort, '--webhook-port');
  return server;
}
