/** An index from each key to the values filed under it. */
export class Multimap<Value> {
  private readonly buckets = new Map<string, Value[]>();

  get(key: string): readonly Value[] {
    return this.buckets.get(key) ?? [];
  }

  add(keys: readonly string[], value: Value): void {
    for (const key of new Set(keys)) {
      const bucket = this.buckets.get(key);
      if (bucket) bucket.push(value);
      else this.buckets.set(key, [value]);
    }
  }

  remove(keys: readonly string[], value: Value): void {
    for (const key of keys) {
      const bucket = this.buckets.get(key) ?? [];
      const at = bucket.indexOf(value);
      if (at >= 0) bucket.splice(at, 1);
      if (bucket.length === 0) this.buckets.delete(key);
    }
  }
}
