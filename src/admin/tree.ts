interface Part {
  id: string;
  parent?: string;
}

/** Each part after the one that it hangs on, with the lines that draw the tree up to it. */
export function asTree<Node extends Part>(nodes: readonly Node[]): { node: Node; branch: string }[] {
  // A cloud may name an owner by its ID with a prefix, such as `lb-<ID>`.
  const parentOf = ({ parent = '' }: Node): Node | undefined =>
    nodes.find(({ id }) => parent === id || parent.endsWith(`-${id}`));
  const rows = new Map<Node, string>();

  const draw = (siblings: readonly Node[], indent: string): void => {
    for (const node of siblings) {
      if (rows.has(node)) continue;
      const isLast = node === siblings.at(-1);
      rows.set(node, indent + (isLast ? '└─ ' : '├─ '));
      draw(
        nodes.filter((child) => parentOf(child) === node),
        indent + (isLast ? '   ' : '│  '),
      );
    }
  };
  draw(
    nodes.filter((node) => !parentOf(node)),
    '',
  );
  // Parts that hang on each other have no root, and must still be shown.
  draw(nodes, '');
  return [...rows].map(([node, branch]) => ({ node, branch }));
}
