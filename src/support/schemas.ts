import { z } from 'zod';

/** V8 keeps one copy of each property name. */
function interned(text: string): string {
  const names = Object.create(null) as Record<string, true>;
  names[text] = true;
  return Object.keys(names)[0] ?? text;
}

/** A string that is kept in memory, and that thousands of other objects may have too. They then share one copy. */
export const SharedText = z.string().overwrite(interned);

/** As `z.array`, but it stops at the first bad item. An issue for each of millions would use up the memory. */
export const arrayOf = <Item>(item: z.ZodType<Item>): z.ZodType<Item[]> =>
  z.custom<unknown[]>(Array.isArray, 'expected a list').transform((values, context) => {
    const items: Item[] = [];
    for (const [index, value] of values.entries()) {
      const result = item.safeParse(value);
      if (result.success) {
        items.push(result.data);
        continue;
      }
      const [issue] = result.error.issues;
      context.addIssue({ code: 'custom', path: [index, ...(issue?.path ?? [])], message: issue?.message });
      return z.NEVER;
    }
    // A list that has grown by pushes has room for 16 more.
    return items.slice();
  });

/** As a `z.record` of strings, with one issue at most. */
export const StringMap = z.custom<Record<string, string>>(
  (value) =>
    typeof value === 'object' &&
    value !== null &&
    !Array.isArray(value) &&
    Object.values(value).every((each) => typeof each === 'string'),
  'expected a map of strings',
);
