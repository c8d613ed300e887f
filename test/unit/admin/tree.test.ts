import { expect, test } from 'vitest';
import { asTree } from '../../../src/admin/tree.js';

test('the tree shows every part once, even with a missing parent or a cycle', () => {
  const parts = [
    { id: 'a', parent: 'b' },
    { id: 'b', parent: 'a' },
    { id: 'c', parent: 'gone' },
    { id: 'd', parent: 'd' },
  ];
  expect(asTree(parts).map(({ node }) => node.id)).toEqual(['c', 'a', 'b', 'd']);
});
