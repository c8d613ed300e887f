import type { WebhookConfiguration } from '../admin/install.js';
import { timestamp } from '../support/values.js';
import { fromBase64 } from '../tls/source.js';
import { certificatesIn, coversHost, isSignedBy, validityOf } from '../tls/x509.js';
import { failure, ok, warning, type Check } from '../support/check.js';

const NAME = 'certificate';

/** Mooring and cert-manager both renew with a third of the lifetime left. Well past that, renewal is stuck. */
const OVERDUE_SHARE = 1 / 6;

export interface CertificateCheckInput {
  /** The served certificate, then any intermediates, in PEM. */
  chain: string;
  secret: string;
  host: string;
  configurations: readonly WebhookConfiguration[];
  isSelfMade: boolean;
  now: number;
}

export function checkCertificate(input: CertificateCheckInput): Check {
  const { chain, secret, host, configurations, isSelfMade, now } = input;
  const fix = isSelfMade
    ? 'a running Mooring mends this by itself: check that its Pods run, and read their logs'
    : `renew the certificate in Secret ${secret}, with its CA as ca.crt`;
  const certificates = certificatesIn(chain);
  const [served] = certificates;
  if (served === undefined) return failure(NAME, `Secret ${secret} holds no certificate`, fix);
  if (!coversHost(served, host)) return failure(NAME, `the one in Secret ${secret} is not for ${host}`, fix);

  const inUse = new Set(certificates);
  for (const { name, clientConfig } of configurations.flatMap(({ webhooks }) => webhooks)) {
    const signer = certificatesIn(fromBase64(clientConfig.caBundle)).find((authority) =>
      certificates.some((certificate) => isSignedBy(certificate, authority)),
    );
    if (signer === undefined) return failure(NAME, `the caBundle of ${name} does not trust it`, fix);
    inUse.add(signer);
  }

  const { from, until } = [...inUse].map(validityOf).reduce((a, b) => (a.until <= b.until ? a : b));
  if (now >= until) return failure(NAME, `it expired at ${timestamp(until)}`, fix);
  return until - now < (until - from) * OVERDUE_SHARE
    ? warning(NAME, `it expires at ${timestamp(until)}, and should have been renewed by now`, fix)
    : ok(NAME, `trusted by the webhooks, and valid until ${timestamp(until).slice(0, 10)}`);
}
