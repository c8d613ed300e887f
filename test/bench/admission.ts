import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { fileURLToPath } from 'node:url';
import { LabProcess, PROGRAM, run, ServiceProxy, succeeded, type ControlPlane } from '../lab/kube/index.js';
import { freePort } from '../lab/net.js';
import { eventually } from '../lab/wait.js';
import { FINALIZER, Team, type Service } from '../cluster/scenarios/harness/cluster.js';
import { onRig, percentile, timed } from './rig.js';

const WARM_UP = 300;
const VARIANTS = ['mooring', 'bare', 'patching', 'none'];

const ordersOf = (items: string[]): string[][] =>
  items.length === 1
    ? [items]
    : items.flatMap((first) =>
        ordersOf(items.filter((each) => each !== first)).map((rest) => [first, ...rest]),
      );

const only = (namespace: string) => ({ matchLabels: { 'kubernetes.io/metadata.name': namespace } });

/** Registers a copy of Mooring's own webhook configurations for the namespace of this name, reached the same way. */
async function startBareWebhooks({ api, directory }: ControlPlane, name: string) {
  const [certs, port] = [join(directory, name), await freePort()];
  await succeeded(
    run(process.execPath, [PROGRAM, 'certs', `--out=${certs}`, `--name=${name}`, '--namespace=default']),
  );
  const server = new LabProcess(process.execPath, [
    fileURLToPath(new URL('bare-webhook.js', import.meta.url)),
    certs,
    `${port}`,
    name,
  ]);
  await eventually(() => server.stdout.includes('listening'), { signal: server.ended });
  const { spec } = await api.create<Service>('/api/v1/namespaces/default/services', {
    metadata: { name },
    spec: { ports: [{ port }] },
  });
  const proxy = await ServiceProxy.start({ host: spec!.clusterIP!, port }, () => [
    { host: '127.0.0.1', port },
  ]);

  for (const kind of ['mutating', 'validating']) {
    const path = `/apis/admissionregistration.k8s.io/v1/${kind}webhookconfigurations`;
    const { webhooks } = await api.get<{ webhooks: object[] }>(`${path}/mooring`);
    const clientConfig = {
      service: { name, namespace: 'default', port },
      caBundle: readFileSync(join(certs, 'ca.crt'), 'base64'),
    };
    await api.create(path, {
      metadata: { name },
      webhooks: [{ ...webhooks[0], clientConfig, namespaceSelector: only(name) }],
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
    const stops = [await startBareWebhooks(plane, 'bare'), await startBareWebhooks(plane, 'patching')];
    const teams: Record<string, Team> = {};
    for (const name of VARIANTS) teams[name] = await Team.join(plane, name);
    const samples = Object.fromEntries(VARIANTS.map((name) => [name, [] as number[]]));
    // In every order, so that none always runs in the wake of the guard's work.
    const orders = ordersOf(VARIANTS);
    for (let round = -WARM_UP; round < rounds; round++) {
      for (const name of orders.at(round % orders.length)!) {
        const time = await timed(async () => {
          const { metadata } = await teams[name].create(`web-${round + WARM_UP}`);
          if ((metadata.finalizers?.includes(FINALIZER) ?? false) !== (name === 'mooring'))
            throw new Error('the wrong webhook answered');
        });
        if (round >= 0) samples[name].push(time);
      }
    }
    await Promise.all(stops.map((stop) => stop()));
    const at = (rank: number) =>
      Object.fromEntries(VARIANTS.map((name) => [name, percentile(samples[name], rank)]));
    return { p50: at(50), p99: at(99) };
  });
}
