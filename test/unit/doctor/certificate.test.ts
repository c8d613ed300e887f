import { beforeAll, describe, expect, test } from 'vitest';
import { checkCertificate } from '../../../src/doctor/certificate.js';
import { createAuthority, issueServingCertificate } from '../../../src/tls/x509.js';

const DAY = 86_400_000;

describe('the certificate check', () => {
  const host = 'mooring.kube-system.svc';
  let facts: Parameters<typeof checkCertificate>[0];
  beforeAll(async () => {
    const now = Date.UTC(2030, 0);
    const authority = await createAuthority(now);
    const { cert } = await issueServingCertificate(authority, [host], now);
    const webhooks = [{ name: 'mutate.mooring.internal', clientConfig: { caBundle: btoa(authority.cert) } }];
    facts = {
      chain: cert,
      secret: 'a/b',
      host,
      isSelfMade: true,
      now,
      configurations: [{ resource: '', path: '', webhooks }],
    };
  });

  test.each([
    [250, 'ok'],
    [330, 'warning'],
    [366, 'failed'],
  ])('after %d days gives %s', (days, result) => {
    expect(checkCertificate({ ...facts, now: facts.now + days * DAY }).result).toBe(result);
  });

  test.each([{ host: 'other.kube-system.svc' }, { chain: '' }])('fails with %o', (change) => {
    expect(checkCertificate({ ...facts, ...change }).result).toBe('failed');
  });
});
