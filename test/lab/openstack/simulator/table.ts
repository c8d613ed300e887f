/** How the services' database compares text: blind to case and to trailing spaces. */
export const fold = (value: unknown): string => String(value).toLowerCase().replace(/ +$/, '');

/**
 * A field's values as a filter sees them: one for each element of a list, none for null.
 * A port is filtered by address as `fixed_ips=subnet_id=<id>` or `fixed_ips=ip_address=<address>`.
 */
export const foldedValues = (row: object, field: string): string[] =>
  [(row as Record<string, unknown>)[field] ?? []]
    .flat()
    .flatMap((value) =>
      field === 'fixed_ips' ? Object.entries(value as object).map((pair) => pair.join('=')) : value,
    )
    .map(fold);

/** Rows by ID, with indexes that keep a filtered lookup independent of the table's size. */
export class Table<Row extends { id: string }> {
  private readonly rows = new Map<string, Row>();
  private readonly indexes = new Map<string, Map<string, Set<Row>>>();
  /** Outlives the row, since Octavia continues from the marker of a deleted one. */
  private readonly positions = new Map<string, number>();

  constructor(...indexed: (keyof Row & string)[]) {
    for (const field of ['id', ...indexed]) this.indexes.set(field, new Map());
  }

  get(id: unknown): Row | undefined {
    return this.rows.get(String(id));
  }

  all(): Row[] {
    return [...this.rows.values()];
  }

  /** The row's place in the order of creation, if it ever existed. */
  position(id: string): number | undefined {
    return this.positions.get(id);
  }

  isIndexed(field: string): boolean {
    return this.indexes.has(field);
  }

  where(field: string, value: unknown): Row[] {
    return [...(this.bucket(field, value) ?? [])];
  }

  count(field: string, value: unknown): number {
    return this.bucket(field, value)?.size ?? 0;
  }

  insert(row: Row): Row {
    this.rows.set(row.id, row);
    this.positions.set(row.id, this.positions.size);
    this.index(row);
    return row;
  }

  /** The only way to change a row: assigning to an indexed field would leave the index stale. */
  update(row: Row, changes: Partial<Row>): Row {
    this.unindex(row);
    Object.assign(row, changes);
    this.index(row);
    return row;
  }

  remove(row: Row): void {
    this.unindex(row);
    this.rows.delete(row.id);
  }

  private bucket(field: string, value: unknown): Set<Row> | undefined {
    const index = this.indexes.get(field);
    if (!index) throw new Error(`no index on ${field}`);
    return index.get(fold(value));
  }

  private index(row: Row): void {
    for (const [field, index] of this.indexes) {
      for (const value of foldedValues(row, field))
        index.set(value, (index.get(value) ?? new Set()).add(row));
    }
  }

  private unindex(row: Row): void {
    for (const [field, index] of this.indexes) {
      for (const value of foldedValues(row, field)) {
        index.get(value)?.delete(row);
        if (index.get(value)?.size === 0) index.delete(value);
      }
    }
  }
}
