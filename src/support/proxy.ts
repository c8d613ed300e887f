import { BlockList, isIP } from 'node:net';
import { SetupError } from './errors.js';

export type Environment = Readonly<Record<string, string | undefined>>;

/** The proxy through which to reach a URL, if any. */
export type ProxyChoice = (target: URL) => string | undefined;

const NEVER_PROXIED = ['localhost', '127.0.0.0/8', '::1'];

/**
 * Reads the proxy variables as Go programs do, so that the controller's values mean the same here.
 * undici's own reader knows no CIDR ranges, and sends HTTPS through HTTP_PROXY.
 */
export function proxyFromEnvironment(env: Environment): ProxyChoice {
  const urls = { HTTPS_PROXY: proxyUrl(env, 'HTTPS_PROXY'), HTTP_PROXY: proxyUrl(env, 'HTTP_PROXY') };
  return (target) => {
    const name = variableFor(env, target);
    return name && urls[name];
  };
}

/** As in kubectl, a variable that does not apply to this server may hold anything. Its client knows socks5h too. */
export function proxyToApiServer(env: Environment, server: URL): string | undefined {
  const name = variableFor(env, server);
  return name && proxyUrl(env, name, /^(https?|socks5h?):/i);
}

const read = (env: Environment, name: string): string => (env[name] || env[name.toLowerCase()] || '').trim();

function variableFor(env: Environment, target: URL): 'HTTPS_PROXY' | 'HTTP_PROXY' | undefined {
  const listed =
    read(env, 'NO_PROXY')
      .toLowerCase()
      .match(/[^\s,]+/g) ?? [];
  const isTls = target.protocol === 'https:';
  const host = withoutBrackets(target.hostname);
  const port = target.port || (isTls ? '443' : '80');
  if ([...NEVER_PROXIED, ...listed].some((entry) => exempts(entry, host, port))) return undefined;
  return isTls ? 'HTTPS_PROXY' : 'HTTP_PROXY';
}

function proxyUrl(env: Environment, name: string, schemes = /^(https?|socks5):/i): string | undefined {
  const value = read(env, name);
  if (value === '') return undefined;
  const url = value.includes('://') ? value : `http://${value}`;
  if (schemes.test(url) && URL.canParse(url)) return url;
  // The value can hold a password, so it is not shown.
  throw new SetupError(`${name} is not a proxy's URL; write it as http://HOST:PORT`);
}

function exempts(entry: string, host: string, port: string): boolean {
  if (entry === '*') return true;
  const [, network, bits] = /^(.+)\/(\d+)$/.exec(entry) ?? [];
  if (network !== undefined) return isInRange(host, network, Number(bits));

  const [, name = entry, onlyPort = port] = /^(\[.+\]|[^:]+):(\d+)$/.exec(entry) ?? [];
  if (onlyPort !== port) return false;
  const address = withoutBrackets(name);
  if (isIP(address) !== 0) return isInRange(host, address);
  if (/^\*?\./.test(name)) return host.endsWith(name.replace('*', ''));
  return host === name || (name !== 'localhost' && host.endsWith(`.${name}`));
}

function isInRange(host: string, network: string, bits?: number): boolean {
  const version = isIP(network);
  const width = version === 4 ? 32 : 128;
  if (version === 0 || isIP(host) !== version || (bits ?? 0) > width) return false;
  const family = version === 4 ? 'ipv4' : 'ipv6';
  const range = new BlockList();
  range.addSubnet(network, bits ?? width, family);
  return range.check(host, family);
}

const withoutBrackets = (host: string): string => host.replace(/^\[(.*)\]$/, '$1');
