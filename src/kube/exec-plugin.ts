/** Runs a kubeconfig's credential plugin as kubectl does. The client library runs it anew for each request. */
import { spawn } from 'node:child_process';
import { once } from 'node:events';
import type { RequestOptions } from 'node:https';
import { text } from 'node:stream/consumers';
import { z } from 'zod';
import { messageOf, SetupError } from '../support/errors.js';

export const ExecSchema = z.object({
  command: z.string(),
  apiVersion: z.string().nullish(),
  args: z.array(z.string()).nullish(),
  env: z.array(z.object({ name: z.string(), value: z.string() })).nullish(),
  installHint: z.string().nullish(),
  interactiveMode: z.enum(['Never', 'IfAvailable', 'Always']).nullish(),
  provideClusterInfo: z.boolean().nullish(),
});

const CredentialSchema = z.object({
  status: z
    .object({
      token: z.string().optional(),
      clientCertificateData: z.string().optional(),
      clientKeyData: z.string().optional(),
      expirationTimestamp: z.string().transform(Date.parse).nullish(),
    })
    .refine(({ token, clientCertificateData }) => token ?? clientCertificateData),
});
type Credential = z.infer<typeof CredentialSchema>['status'];

export class ExecPlugin {
  private credential: Credential | undefined;
  private running: Promise<Credential> | undefined;

  /** `describeCluster` gives what a plugin with `provideClusterInfo` is told. */
  constructor(
    private readonly exec: z.infer<typeof ExecSchema>,
    private readonly describeCluster: () => object,
  ) {}

  /** A credential that names no expiry lasts until the API server refuses it. */
  async current(): Promise<Credential> {
    const { credential } = this;
    if (credential && (credential.expirationTimestamp ?? Infinity) > Date.now()) return credential;
    this.running ??= this.run().finally(() => (this.running = undefined));
    return (this.credential = await this.running);
  }

  /** Uses what `current` last gave. */
  apply(options: RequestOptions): void {
    const { token, clientCertificateData: cert, clientKeyData: key } = this.credential ?? {};
    if (cert) Object.assign(options, { cert, key });
    if (token) Object.assign((options.headers ??= {}), { Authorization: `Bearer ${token}` });
  }

  expire(): void {
    this.credential &&= { ...this.credential, expirationTimestamp: 0 };
  }

  private async run(): Promise<Credential> {
    const { command, apiVersion, args, env, installHint, interactiveMode, provideClusterInfo } = this.exec;
    const failed = (why: string): SetupError => new SetupError(`the kubeconfig's plugin ${command} ${why}`);
    const interactive = interactiveMode !== 'Never' && Boolean(process.stdin.isTTY as boolean | undefined);
    if (interactiveMode === 'Always' && !interactive) throw failed('needs a terminal');

    const spec = { interactive, cluster: provideClusterInfo ? this.describeCluster() : undefined };
    const child = spawn(command, args ?? [], {
      stdio: [interactive ? 'inherit' : 'ignore', 'pipe', 'inherit'],
      env: {
        ...process.env,
        ...Object.fromEntries((env ?? []).map(({ name, value }) => [name, value])),
        KUBERNETES_EXEC_INFO: JSON.stringify({ kind: 'ExecCredential', apiVersion, spec }),
      },
    });
    const [output] = await Promise.all([text(child.stdout), once(child, 'close')]).catch((error: unknown) => {
      throw failed(`cannot be run (${messageOf(error)})${installHint ? `: ${installHint}` : ''}`);
    });
    if (child.exitCode !== 0) throw failed(`ended with ${child.exitCode ?? child.signalCode ?? ''}`);
    try {
      return CredentialSchema.parse(JSON.parse(output)).status;
    } catch {
      // A parser's message would quote the credential.
      throw failed('printed no ExecCredential');
    }
  }
}
