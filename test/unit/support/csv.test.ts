import { expect, test } from 'vitest';
import { csvLine } from '../../../src/support/csv.js';

test.each([
  ['=1+1', "'=1+1"],
  ['+1', "'+1"],
  ['-1', "'-1"],
  ['@SUM(A1)', "'@SUM(A1)"],
  ['\t=1+1', "'=1+1"],
  ['\r=1+1', "'=1+1"],
  [' \u200b=1+1', "'=1+1"],
  ['\uff1d1+1', "'\uff1d1+1"],
  ['\tplain', 'plain'],
  ['a\r\n=1+1', 'a =1+1'],
  ['a;=1+1', '"a;=1+1"'],
  ['=HYPERLINK("x","y")', `"'=HYPERLINK(""x"",""y"")"`],
  ['shop/web-1', 'shop/web-1'],
  ['', ''],
])('%j stays one cell of text', (value, cell) => {
  expect(csvLine(['first', value, 'last'])).toBe(`first,${cell},last`);
});
