import { z } from 'zod';
import type { Labels } from './kinds.js';

export const TagsSchema: z.ZodType<Labels> = z
  .array(z.object({ Key: z.string(), Value: z.string().default('') }))
  .default([])
  .transform((tags) => Object.fromEntries(tags.map(({ Key, Value }) => [Key, Value])));

/**
 * A Service's author can write any tag, so none may read as one by which Mooring claims a resource: each gets its `=`.
 * The tag that people set to keep a resource counts by its key alone.
 */
export const labelled = (labels: Labels): { labels: Labels; tags: string[] } => ({
  labels,
  tags: Object.entries(labels).map(([key, value = '']) =>
    /^\s*mooring-keep\s*$/i.test(key) ? key : `${key}=${value}`,
  ),
});
