import { hash } from 'node:crypto';

/** In hex, of the parts joined with nothing between them. */
export const digest = (algorithm: 'sha1' | 'sha256', ...parts: (string | number)[]): string =>
  hash(algorithm, parts.join(''));
