import { X509Certificate } from 'node:crypto';
import { expect, test } from 'vitest';
import { checkServerIdentity } from '../../../src/kube/server-identity.js';
import { createAuthority, issueServingCertificate } from '../../../src/tls/x509.js';

test("an IPv6 address is matched by the certificate itself, whatever Node makes of the certificate's names", async () => {
  const { cert } = await issueServingCertificate(await createAuthority(0), ['fd00::1', 'kube.example'], 0);
  const peer = new X509Certificate(cert).toLegacyObject();
  const passes = (host: string, certificate = peer) => checkServerIdentity(host, certificate) === undefined;

  expect(['fd00::1', 'kube.example', 'fd00::2', 'other.example'].map((host) => passes(host))).toEqual([
    true,
    true,
    false,
    false,
  ]);
  expect(passes('fd00::1', { ...peer, subjectaltname: 'DNS:kube.example' })).toBe(true);
});
