import { expect, test } from 'vitest';
import { jsonWeight } from '../../../src/support/json-weight.js';

test.each([
  [[1, 2, 'three'], 1],
  [{ a: [{}, {}], b: 1 }, 6],
  [['{[:', '"{[:', 'é\\', {}], 2],
])('%j has %i objects, lists and keys', (value, weight) => {
  expect(jsonWeight(Buffer.from(JSON.stringify(value)))).toBe(weight);
});
