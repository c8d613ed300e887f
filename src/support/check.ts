import { messageOf } from './errors.js';

/** Whatever is wrong comes with its fix. */
export type Check = { name: string; message: string } & (
  { result: 'ok' | 'skipped' } | { result: 'warning' | 'failed'; fix: string }
);

export const ok = (name: string, message: string): Check => ({ name, result: 'ok', message });
export const skipped = (name: string, message: string): Check => ({ name, result: 'skipped', message });
export const warning = (name: string, message: string, fix: string): Check => ({
  name,
  result: 'warning',
  message,
  fix,
});
export const failure = (name: string, message: string, fix: string): Check => ({
  name,
  result: 'failed',
  message,
  fix,
});

/** A check that cannot be made proves nothing either way, and must not keep the others from running. */
export const unlessUnreadable = (name: string, checking: Promise<Check>): Promise<Check> =>
  checking.catch((error: unknown) =>
    warning(
      name,
      `could not be checked: ${messageOf(error)}`,
      'mend that, or run doctor as a cluster administrator',
    ),
  );
