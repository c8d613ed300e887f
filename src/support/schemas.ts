import { z } from 'zod';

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
    return items;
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
