import { existsSync } from 'node:fs';
import { mkdir, rm, writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { Command, InvalidArgumentError, Option } from 'commander';
import { z } from 'zod';
import { systemClock } from '../support/clock.js';
import { messageOf, SetupError } from '../support/errors.js';
import { FILES, serviceHost } from '../tls/source.js';
import { createAuthority, issueServingCertificate, validityOf } from '../tls/x509.js';
import { withExamples } from './command.js';

const LOOPBACK = ['localhost', '127.0.0.1', '::1'];

const HostSchema = z.union([z.ipv4(), z.ipv6(), z.hostname()]);

interface Flags {
  out: string;
  name: string;
  namespace: string;
  hosts: string[];
  force?: boolean;
}

export function certsCommand(): Command {
  return withExamples(new Command('certs'), ['--out certs --hosts 192.0.2.10'])
    .description('make a CA and a webhook certificate, for "serve --tls-dir" outside a cluster')
    .option('--out <directory>', 'where to write ca.crt, tls.crt and tls.key', 'certs')
    .option('--name <name>', "the webhook Service's name", parseHost, 'mooring')
    .option('--namespace <namespace>', "the webhook Service's namespace", parseHost, 'kube-system')
    .addOption(
      new Option('--hosts <list>', 'DNS names and IP addresses to cover besides the Service and loopback')
        .argParser((list, earlier: string[]) => [...earlier, ...list.split(',').map(parseHost)])
        .default([], 'none'),
    )
    .option('--force', 'replace files that are already there')
    .action(writeCertificates);
}

function parseHost(text: string): string {
  const host = HostSchema.safeParse(text.trim());
  if (!host.success) throw new InvalidArgumentError(`"${text}" is not a DNS name or an IP address.`);
  return host.data;
}

async function writeCertificates(options: Flags): Promise<void> {
  const { out, name, namespace, force } = options;
  const taken = [FILES.key, FILES.cert, FILES.ca].map((file) => join(out, file)).find(existsSync);
  if (taken !== undefined && !force) {
    throw new SetupError(`${taken} already exists: pass --force to replace it, or choose another --out`);
  }

  const hosts = [...new Set([serviceHost(name, namespace), ...LOOPBACK, ...options.hosts])];
  // The CA's key is never written, so nothing else can ever be signed with it.
  const authority = await createAuthority(systemClock.now());
  const { cert, key } = await issueServingCertificate(authority, hosts, systemClock.now());

  const write = async (file: string, content: string, mode: number): Promise<void> => {
    // A file that is overwritten keeps its old mode, which may let others read the key.
    if (force) await rm(join(out, file), { force: true });
    await writeFile(join(out, file), content, { mode, flag: 'wx' });
  };
  try {
    await mkdir(out, { recursive: true });
    // The key goes last: a running server reloads only once the pair matches, and by then the CA is there.
    await write(FILES.ca, authority.cert, 0o644);
    await write(FILES.cert, cert, 0o644);
    await write(FILES.key, key, 0o600);
  } catch (error) {
    throw new SetupError(`cannot write to ${out} (${messageOf(error)}): choose another --out`);
  }

  const lastDay = new Date(validityOf(cert).until).toISOString().slice(0, 10);
  console.log(`Wrote ${FILES.ca}, ${FILES.cert} and ${FILES.key} to ${out}, valid until ${lastDay}`);
  console.log(`for ${hosts.join(', ')}`);
}
