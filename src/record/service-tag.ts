import { randomInt } from 'node:crypto';
import { SERVICE_PREFIX } from '../ownership/tags.js';

const ALPHABET = 'abcdefghijklmnopqrstuvwxyz0123456789';

/** Random, because a Service has no UID yet when admission stamps it. */
export const newServiceTag = (): string =>
  SERVICE_PREFIX + Array.from({ length: 20 }, () => ALPHABET[randomInt(ALPHABET.length)]).join('');
