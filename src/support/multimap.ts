/** An index from each key to the values filed under it. */
export class Multimap<Value> {
  /** Most keys have one value, and a list around it would double the index's size. */
  private readonly single = new Map<string, Value>();
  private readonly several = new Map<string, Value[]>();

  get(key: string): readonly Value[] {
    const only = this.single.get(key);
    return only === undefined ? (this.several.get(key) ?? []) : [only];
  }

  add(keys: readonly string[], value: Value): void {
    for (const key of new Set(keys)) {
      const [only, bucket] = [this.single.get(key), this.several.get(key)];
      if (bucket) bucket.push(value);
      else if (only === undefined) this.single.set(key, value);
      else {
        this.single.delete(key);
        this.several.set(key, [only, value]);
      }
    }
  }

  remove(keys: readonly string[], value: Value): void {
    for (const key of keys) {
      if (this.single.get(key) === value) this.single.delete(key);
      const bucket = this.several.get(key) ?? [];
      const at = bucket.indexOf(value);
      if (at >= 0) bucket.splice(at, 1);
      if (bucket.length === 0) this.several.delete(key);
    }
  }
}
