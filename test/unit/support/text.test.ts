import fc from 'fast-check';
import { test } from 'vitest';
import { oneLine } from '../../../src/support/text.js';

test('any text becomes one bounded line with no control character', () => {
  fc.assert(
    fc.property(fc.string({ unit: 'binary', maxLength: 60 }), (text) => {
      const line = oneLine(`\u001b[2J\r\n${text}`, 20);
      return line.length <= 20 && !/[\p{Cc}\p{Cs}\u202e]/u.test(line);
    }),
  );
});
