import { X509Certificate } from 'node:crypto';
import { isIPv6 } from 'node:net';
import { checkServerIdentity as checkAsNode, type PeerCertificate } from 'node:tls';

/** In an IPv6 cluster a Pod calls the API server by its address, which Node 24.17 and 24.18 match with no certificate. */
export function checkServerIdentity(host: string, certificate: PeerCertificate): Error | undefined {
  if (isIPv6(host) && new X509Certificate(certificate.raw).checkIP(host) !== undefined) return undefined;
  return checkAsNode(host, certificate);
}
