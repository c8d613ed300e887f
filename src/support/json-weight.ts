const [QUOTE, BACKSLASH, OBJECT, LIST, KEY] = Buffer.from('"\\{[:');

/**
 * How many objects, lists and keys this JSON has. Each takes two or three bytes to write, and over twenty times
 * that once it is parsed, so a limit on bytes alone is no limit on memory or time.
 */
export function jsonWeight(json: Uint8Array): number {
  let weight = 0;
  let isInText = false;
  for (let at = 0; at < json.length; at++) {
    const byte = json[at];
    if (byte === QUOTE) isInText = !isInText;
    else if (isInText) at += Number(byte === BACKSLASH);
    else if (byte === OBJECT || byte === LIST || byte === KEY) weight++;
  }
  return weight;
}
