import { beforeAll, describe, expect, test } from 'vitest';
import { serviceName } from '../../src/support/flags.js';
import { withCommandFirst } from '../../src/cli/leading-flags.js';
import { checkCertificate } from '../../src/doctor/certificate.js';
import { asTree } from '../../src/admin/tree.js';
import { createAuthority, issueServingCertificate } from '../../src/tls/x509.js';

const DAY = 86_400_000;

test.each([
  ['web', { name: 'web' }],
  ['svc/web', { name: 'web' }],
  ['Services/web', { name: 'web' }],
  ['shop/web', { namespace: 'shop', name: 'web' }],
  ['svc/svc/web', { namespace: 'svc', name: 'web' }],
])('reads the Service name %s', (text, named) => expect(serviceName(text)).toEqual(named));

test.each(['', 'svc/', '/web', 'a/b/c', '../web', 'web?watch=1'])('refuses the Service name "%s"', (text) => {
  expect(() => serviceName(text)).toThrow();
});

test.each([
  ['-n shop status', 'status -n shop'],
  ['-n status explain web', 'explain -n status web'],
  [
    '--kubeconfig=a --context b -nshop explain web -n bank',
    'explain --kubeconfig=a --context b -nshop web -n bank',
  ],
  ['-A -o json status', 'status -A -o json'],
  ['--context b --help', '--help'],
  ['--delete sweep', '--delete sweep'],
])('takes "%s" as "%s"', (typed, taken) => expect(withCommandFirst(typed.split(' ')).join(' ')).toBe(taken));

test('the tree shows every part once, even with a missing parent or a cycle', () => {
  const parts = [
    { id: 'a', parent: 'b' },
    { id: 'b', parent: 'a' },
    { id: 'c', parent: 'gone' },
    { id: 'd', parent: 'd' },
  ];
  expect(asTree(parts).map(({ node }) => node.id)).toEqual(['c', 'a', 'b', 'd']);
});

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
