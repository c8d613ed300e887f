import { isIP } from 'node:net';
import { InvalidArgumentError, Option } from 'commander';
import { formatDuration, parseDuration } from './duration.js';

type Parser<Value> = (text: string) => Value;

function invalid(advice: string): never {
  throw new InvalidArgumentError(advice);
}

/** The default is written as a user would write it, and read by the same parser. */
export function flag<Value>(
  flags: string,
  description: string,
  parse: Parser<Value>,
  fallback?: string,
): Option {
  const option = new Option(flags, description).argParser(parse);
  return fallback === undefined ? option : option.default(parse(fallback), fallback || 'none');
}

export const text: Parser<string> = (value) => value.trim() || invalid('It must not be empty.');

export const duration =
  (least = 0): Parser<number> =>
  (value) => {
    const parsed = parseDuration(value) ?? invalid('Write a duration such as 90s, 2m or 1h30m.');
    return parsed >= least ? parsed : invalid(`It must be at least ${formatDuration(least)}.`);
  };

export const integer =
  (least: number, most: number): Parser<number> =>
  (value) => {
    const parsed = /^\s*\d+\s*$/.test(value) ? Number(value) : NaN;
    return parsed >= least && parsed <= most
      ? parsed
      : invalid(`Give a whole number from ${least} to ${most}.`);
  };

export const oneOf =
  <Choice extends string>(choices: readonly Choice[]): Parser<Choice> =>
  (value) =>
    choices.find((choice) => choice === value.trim().toLowerCase()) ??
    invalid(`Choose from ${choices.join(', ')}.`);

export const listOf =
  <Item>(parse: Parser<Item>, least = 0): Parser<Item[]> =>
  (value) => {
    const items = value.split(',').filter((item) => item.trim() !== '');
    return items.length >= least ? [...new Set(items.map(parse))] : invalid('Name at least one.');
  };

export const dnsLabel: Parser<string> = (value) =>
  /^[a-z0-9]([-a-z0-9]{0,61}[a-z0-9])?$/.exec(value.trim().toLowerCase())?.[0] ??
  invalid('Use up to 63 letters, digits and dashes, as in a Kubernetes name.');

export const ipAddress: Parser<string> = (value) =>
  isIP(value.trim()) ? value.trim() : invalid('Give an IP address, such as 127.0.0.1.');

/** A Service as a person names it. Without a namespace, -n or the context supplies one. */
export interface ServiceName {
  namespace?: string;
  name: string;
}

/** Reads `web`, kubectl's `svc/web`, and `shop/web` as Mooring's own messages write it. */
export const serviceName: Parser<ServiceName> = (value) => {
  const [first = '', second, ...rest] = value
    .trim()
    .replace(/^(svc|services?)\//i, '')
    .split('/');
  if (rest.length > 0) invalid('Write NAME, svc/NAME or NAMESPACE/NAME.');
  return second === undefined
    ? { name: dnsLabel(first) }
    : { namespace: dnsLabel(first), name: dnsLabel(second) };
};

/** For an argument that can be given several times. */
export const each =
  <Item>(parse: Parser<Item>) =>
  (value: string, earlier: Item[] = []): Item[] => [...earlier, parse(value)];
