import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LabProcess, PROGRAM, run, ServiceProxy, succeeded, type ControlPlane } from '../lab/kube/index.js';
import { freePort } from '../lab/net.js';
import { eventually } from '../lab/wait.js';
import { FINALIZER, Team, type Service } from '../cluster/scenarios/harness/cluster.js';
import { onRig, percentile, timed } from './rig.js';

const WARM_UP = 300;
const VARIANTS = ['mooring', 'bare', 'none'] as const;

const only = (namespace: string) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

/** Registers a copy of Mooring's own webhook configurations for the namespace "bare", reached the same way. */
async function startBareWebhooks({ api, directory }: ControlPlane) {
  const [certs, port] = [join(directory, 'bare'), await freePort()];
  await succeeded(
    run(process.execPath, [PROGRAM, 'certs', `--out=${certs}`, '--name=bare', '--namespace=default']),
  );
  const server = new LabProcess(process.execPath, [
    fileURLToPath(new URL('bare-webhook.js', import.meta.url)),
    certs,
    `${port}`,
  ]);
  await eventually(() => server.stdout.includes('listening'), { signal: server.ended });
  const { spec } = await api.create<Service>('/api/v1/namespaces/default/services', {
    metadata: { name: 'bare' },
    spec: { ports: [{ port }] },
  });
  const proxy = await ServiceProxy.start({ host: spec!.clusterIP!, port }, () => [
    { host: '127.0.0.1', port },
  ]);

  for (const kind of ['mutating', 'validating']) {
    const path = `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`;
    const { webhooks } = await api.get<{ webhooks: object[] }>(`${path}/mooring`);
    const clientConfig = {
      service: { name: 'bare', namespace: 'default', port },
      caBundle: readFileSync(join(certs, 'ca.crt'), 'base64'),
    };
    await api.create(path, {
      metadata: { name: 'bare' },
      webhooks: [{ ...webhooks[0], clientConfig, namespaceSelector: only('bare') }],
    });
  }
  return () => Promise.all([proxy.stop(), server.kill()]);
}

/** Real creates, one at a time, in turn. The guard is at work on Mooring's share of them all the while. */
export function measureAdmission(rounds: number) {
  const values = {
    namespaces: ['mooring'],
    webhook: { failurePolicy: 'Fail', namespaceSelector: only('mooring') },
  };
  return onRig(values, {}, async ({ plane }) => {
    const stopBare = await startBareWebhooks(plane);
    const teams = await Promise.all(VARIANTS.map((name) => Team.join(plane, name)));
    const samples = { mooring: [] as number[], bare: [] as number[], none: [] as number[] };
    // In every order, so that none always runs in the wake of the guard's work.
    const orders = ['012', '021', '102', '120', '201', '210'];
    for (let round = -WARM_UP; round < rounds; round++) {
      for (const index of [...orders.at(round % orders.length)!].map(Number)) {
        const time = await timed(async () => {
          const { metadata } = await teams[index].create(`web-${round + WARM_UP}`);
          if ((metadata.finalizers?.includes(FINALIZER) ?? false) !== (index === 0))
            throw new Error('the wrong webhook answered');
        });
        if (round >= 0) samples[VARIANTS[index]].push(time);
      }
    }
    await stopBare();
    const at = (rank: number) =>
      Object.fromEntries(VARIANTS.map((name) => [name, percentile(samples[name], rank)]));
    return { p50: at(50), p99: at(99) };
  });
}
