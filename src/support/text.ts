/**
 * Makes text from a user or a cloud safe for a terminal, an Event or an admission warning:
 * one line, no control or direction characters, and at most `limit` characters.
 */
export function oneLine(text: string, limit = Infinity): string {
  const line = text.replace(/[\p{Cc}\p{Cf}\p{Zl}\p{Zp} ]+/gu, ' ').trim();
  return line.length <= limit ? line : `${line.slice(0, limit - 3).replace(/\p{Cs}$/u, '')}...`;
}

/** For text that is stored and compared, where nothing may be lost. Escaping it again changes nothing. */
export const escaped = (text: string): string =>
  text.replace(
    /[\p{Cc}\p{Cf}\p{Zl}\p{Zp}]/gu,
    (character) => `\\u{${character.codePointAt(0)?.toString(16) ?? ''}}`,
  );

/** Joins the first few items and counts the rest, so that a message stays short. */
export function listed(items: readonly string[], most = 6): string {
  const shown = items.slice(0, most).join(', ');
  return items.length > most ? `${shown} and ${items.length - most} more` : shown;
}

export const counted = (count: number, noun: string): string =>
  `${count} ${noun}${count === 1 ? '' : noun.endsWith('s') ? 'es' : 's'}`;
