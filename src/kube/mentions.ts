/** Finds IDs and addresses in any text. A mention can only spare a resource, so its field need not be understood. */

const HANDLES = [
  /[0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}|\b[0-9a-f]{32}\b/g,
  /\bsg-[0-9a-f]{8,17}\b|\barn:[\w-]+:elasticloadbalancing:[\w:/-]+/g,
  /(?<![\w-])[\w-]+\.(?:elb\.[\w-]+|[\w-]+\.elb)\.amazonaws\.com(?:\.cn)?/g,
  /(?<!\d)\d{1,3}(?:\.\d{1,3}){3}(?!\d)/g,
  /(?:[0-9a-f]{0,4}:){2,7}[0-9a-f]{0,4}/g,
];

export function mentionsIn(value: unknown): string[] {
  if (typeof value === 'object' && value !== null) return Object.values(value).flatMap(mentionsIn);
  if (typeof value !== 'string') return [];
  const text = value.toLowerCase();
  return HANDLES.flatMap((pattern) => text.match(pattern) ?? []);
}
