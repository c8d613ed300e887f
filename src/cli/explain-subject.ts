import { isIP, SocketAddress } from 'node:net';
import { InvalidArgumentError } from 'commander';
import { serviceName, type ServiceName } from '../support/flags.js';
import { isHostname } from '../support/hostname.js';

/** A short ID or a UUID is a valid name too. A Service or a record of that name comes first. */
export interface Subject {
  service?: ServiceName;
  resource?: string;
}

const LONG_ID = /^(?:[a-z][-a-z0-9]*\/[a-z][-a-z0-9]*|a[0-9a-f]{31})@\d+$/;
/** An ARN, or as much of a load balancer's as messages give. Capitals count in these. */
const ARN = /^(?:arn:[\w:-]+(?:\/[\w-]+)+|(?:net|app|gwy)\/[\w-]+\/[0-9a-f]{16})$/;
const MAY_BE_AN_ID = [
  /^[0-9a-f]{8}(?:-[0-9a-f-]{27})?$/,
  /^[a-z][-a-z0-9]*\/(?:a[0-9a-f]{31}|k8s-[-a-z0-9]+|[0-9a-f]{16})$/,
  /^(?:a[0-9a-f]{31}|(?:sg|sgr|eni)-[0-9a-f]{8,17})$/,
];

export function subject(value: string): Subject {
  if (ARN.test(value.trim())) return { resource: value.trim() };
  const text = value.trim().toLowerCase();
  // An IPv6 address has many spellings, and clouds give the shortest.
  if (isIP(text) === 6) return { resource: new SocketAddress({ address: text, family: 'ipv6' }).address };
  if (isIP(text) === 4 || LONG_ID.test(text)) return { resource: text };
  // DNS tools end a name with a dot.
  const hostname = text.replace(/\.$/, '');
  if (isHostname(hostname)) return { resource: hostname };
  if (/[.:@]/.test(text))
    throw new InvalidArgumentError(
      "Give a Service's name, a whole IP address or host name, or a resource's ID.",
    );
  const isNamedAsService = /^(svc|services?)\//.test(text);
  return {
    service: serviceName(text),
    ...(!isNamedAsService && MAY_BE_AN_ID.some((form) => form.test(text)) && { resource: text }),
  };
}
