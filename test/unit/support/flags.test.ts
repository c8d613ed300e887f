import { expect, test } from 'vitest';
import { serviceName } from '../../../src/support/flags.js';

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
