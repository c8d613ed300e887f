import fc from 'fast-check';
import { describe, expect, test } from 'vitest';
import { parseGcfg } from '../../../src/clouds/gcfg.js';
import { SetupError } from '../../../src/support/errors.js';

const parse = (text: string) => parseGcfg(text, 'cloud.conf');

describe('a value', () => {
  test.each([
    ['loses its outer blanks and keeps the inner', ' \t a  b \t', 'a  b'],
    ['ends at an unquoted #', 'pa#ss', 'pa'],
    ['ends at an unquoted ;', 'pa ;ss', 'pa'],
    ['keeps # ; and blanks in quotes', '" pa#;ss "', ' pa#;ss '],
    ['may open and close quotes anywhere', 'a"b c"d""', 'ab cd'],
    ['keeps single quotes', "'a'", "'a'"],
    ['keeps later equals signs', 'a=b==', 'a=b=='],
    ['has four escapes in quotes', String.raw`"\\ \" \n \t"`, '\\ " \n \t'],
    ['has an escaped quote outside them', String.raw`a\"b`, 'a"b'],
    ['continues after a backslash', 'a \\\n b', 'a  b'],
    ['continues over CRLF', 'a\\\r\nb\r', 'ab'],
    ['drops a CR even in quotes', '"a\rb"', 'ab'],
    ['keeps a no-break space', 'a\u00a0', 'a\u00a0'],
    ['may be empty', ' # nothing', ''],
  ])('%s', (_, written, value) => {
    expect(parse(`[Global]\npassword=${written}\n`).map((variable) => variable.value)).toEqual([value]);
  });
});

test('sections and keys ignore case, and subsections do not', () => {
  expect(parse('; top\n [ GLOBAL ] # x\nUse-Clouds\n[LoadBalancerClass "A\\"b"]\n\nx-1 = y')).toEqual([
    { section: 'global', subsection: undefined, key: 'use-clouds', value: undefined, line: 3 },
    { section: 'loadbalancerclass', subsection: 'A"b', key: 'x-1', value: 'y', line: 6 },
  ]);
});

test.each([
  ['password=hunter2', /^cloud.conf:1: text before the first section/],
  ['[Global]\nhunter2_x=1', /^cloud.conf:2: a key cannot contain "_"/],
  ['[Global]\n\npassword: hunter2', /^cloud.conf:3: expected "="/],
  ['[Global]\npassword="hunter2\nx="', /^cloud.conf:2: a double quote is not closed/],
  ['[Global]\npassword=hunter2\\x', /^cloud.conf:2: a backslash outside quotes/],
  ['[Global]\npassword=hunter2\\', /^cloud.conf:2: a backslash outside quotes/],
  ['[Global]\npassword=a\\\n"hunter2\\x"', /^cloud.conf:3: unknown escape/],
  ['[Global]\n2hunter2', /^cloud.conf:2: expected a key/],
  ['[Global.hunter2]', /^cloud.conf:1: malformed section header/],
  ['[Global ""]', /^cloud.conf:1: malformed section header/],
  ['[Global] password=hunter2', /^cloud.conf:1: malformed section header/],
])('%j is refused by line and cause, without being quoted', (text, message) => {
  expect(() => parse(text)).toThrow(message);
  expect(() => parse(text)).not.toThrow(/hunter2/);
});

describe('for any input', () => {
  const awkward = fc.constantFrom(...'"\\#;= \t\n[]\'_-a1é\u2028');
  const value = fc.string({ unit: fc.oneof(awkward, fc.string({ unit: 'grapheme', maxLength: 1 })) });
  const blanks = fc.string({ unit: fc.constantFrom(' ', '\t'), maxLength: 2 });
  const quote = (text: string) =>
    `"${text.replace(/["\\]/g, '\\$&').replaceAll('\n', '\\n').replaceAll('\t', '\\t')}"`;

  test('what is written in any legal way is read back', () => {
    const line = fc.record({
      key: fc.stringMatching(/^[A-Za-z][A-Za-z0-9-]{0,8}$/),
      pieces: fc.array(value, { maxLength: 3 }),
      joint: fc.constantFrom('', '\\\n'),
      gap: blanks,
      comment: fc.constantFrom('', '# "\\', '; x=y'),
    });
    fc.assert(
      fc.property(fc.array(line), fc.constantFrom('\n', '\r\n'), (lines, newline) => {
        const written = lines.map(({ key, pieces, joint, gap, comment }) => {
          const text = pieces.map((piece) => (/^\w+$/.test(piece) ? piece : quote(piece))).join(joint);
          return ['', key, '=', text, comment].join(gap);
        });
        const read = parse(['[Global]', ...written].join('\n').replaceAll('\n', newline));
        expect(read.map(({ key, value }) => [key, value])).toEqual(
          lines.map(({ key, pieces }) => [key.toLowerCase(), pieces.join('')]),
        );
      }),
      { numRuns: 500 },
    );
  });

  test('parsing ends in a result, or in one line that hides the secret', () => {
    const noise = fc.string({
      unit: fc.oneof(awkward, fc.constantFrom('\r', 'hunter2', 'key=')),
      maxLength: 30,
    });
    fc.assert(
      fc.property(noise, (text) => {
        try {
          parse(`[Global]\n${text}`);
        } catch (error) {
          expect(error).toBeInstanceOf(SetupError);
          expect((error as Error).message).toMatch(/^cloud\.conf:\d+: (?!.*hunter2).+$/);
        }
      }),
      { numRuns: 2000 },
    );
  });
});
