import { isIP, SocketAddress } from 'node:net';
import { InvalidArgumentError } from 'commander';
import { serviceName, type ServiceName } from '../support/flags.js';

/** A short ID or a UUID is a valid name too. A Service or a record of that name comes first. */
export interface Subject {
  service?: ServiceName;
  resource?: string;
}

const LONG_ID = /^[a-z][-a-z0-9]*\/[a-z][-a-z0-9]*@\d+$/;
const MAY_BE_AN_ID = /^(?:[0-9a-f]{8}(?:-[0-9a-f-]{27})?|[a-z][-a-z0-9]*\/(?:a[0-9a-f]{31}|k8s-[-a-z0-9]+))$/;

export function subject(value: string): Subject {
  const text = value.trim().toLowerCase();
  // An IPv6 address has many spellings, and clouds give the shortest.
  if (isIP(text) === 6) return { resource: new SocketAddress({ address: text, family: 'ipv6' }).address };
  if (isIP(text) === 4 || LONG_ID.test(text)) return { resource: text };
  if (/[.:@]/.test(text))
    throw new InvalidArgumentError("Give a Service's name, a whole IP address or a resource's ID.");
  const isNamedAsService = /^(svc|services?)\//.test(text);
  return {
    service: serviceName(text),
    ...(!isNamedAsService && MAY_BE_AN_ID.test(text) && { resource: text }),
  };
}
