const UNITS: Record<string, number> = { ms: 1, s: 1000, m: 60_000, h: 3_600_000, d: 86_400_000 };
const TERM = /(\d+(?:\.\d+)?)(ms|s|m|h|d)/g;

/** Reads `90s`, `2m`, `1h30m` or `90d`. A bare number other than 0 is refused, because its unit would be a guess. */
export function parseDuration(text: string): number | undefined {
  const compact = text.trim().toLowerCase();
  if (compact === '0') return 0;
  if (compact === '' || compact.replace(TERM, '') !== '') return undefined;
  let total = 0;
  for (const [, amount, unit = ''] of compact.matchAll(TERM)) total += Number(amount) * (UNITS[unit] ?? 0);
  return Math.round(total);
}

export function formatDuration(duration: number): string {
  if (duration > 0 && duration < 1000) return `${Math.round(duration)}ms`;
  const seconds = Math.round(duration / 1000);
  const terms = [
    [Math.floor(seconds / 3600), 'h'],
    [Math.floor(seconds / 60) % 60, 'm'],
    [seconds % 60, 's'],
  ] as const;
  return terms.map(([amount, unit]) => (amount > 0 ? `${amount}${unit}` : '')).join('') || '0s';
}
