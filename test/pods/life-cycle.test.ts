/** The image and the chart, as real Pods. It needs kubectl and helm on PATH, and a cluster that has the image. */
import { expect, test } from 'vitest';
import { CHART, run, succeeded } from '../lab/kube/index.js';
import { FINALIZER, manifest } from '../cluster/scenarios/harness/cluster.js';

const DISPOSABLE = 'mooring.internal/disposable';
const NAMESPACE = 'mooring-pods';
const [, repository, tag] = /^(.+):([^:/]+)$/.exec(process.env.MOORING_TEST_IMAGE ?? 'mooring:test') ?? [];

/** Nothing listens there. Mooring starts, stamps and uninstalls with its cloud down. */
const CLOUD_CONF =
  '[Global]\nauth-url=http://127.0.0.1:1/v3\napplication-credential-id=a\napplication-credential-secret=b\n';

// Every command must reach the cluster whose label was checked, whatever Helm's variables or a later switch say.
const env = Object.fromEntries(Object.entries(process.env).filter(([key]) => !key.startsWith('HELM_KUBE')));
const context = (await succeeded(run('kubectl', ['config', 'current-context'], { env }))).trim();
const CONTEXT_FLAG = { kubectl: '--context', helm: '--kube-context' };

const tool = (name: 'kubectl' | 'helm', args: string[], input?: string) =>
  succeeded(
    run(name, [`${CONTEXT_FLAG[name]}=${context}`, `--namespace=${NAMESPACE}`, ...args], { env, input }),
  );
const kubectl = (...args: string[]) => tool('kubectl', args);
const helm = (...args: string[]) => tool('helm', args);

test('it installs, passes helm test, stamps all through a rollout, and uninstalls', async ({
  onTestFinished,
}) => {
  const { metadata } = JSON.parse(await kubectl('get', 'namespace', 'kube-system', '-ojson'));
  if (metadata.labels[DISPOSABLE] !== 'true')
    throw new Error(
      `this test is only for a cluster that you can lose: kubectl label namespace kube-system ${DISPOSABLE}=true`,
    );

  await kubectl('create', 'namespace', NAMESPACE);
  onTestFinished(async () => void (await kubectl('delete', 'namespace', NAMESPACE, '--wait=false')));
  await kubectl('create', 'secret', 'generic', 'cloud-config', `--from-literal=cloud.conf=${CLOUD_CONF}`);
  const values = `clusterName=pods,image.repository=${repository},image.tag=${tag},namespaces={${NAMESPACE}}`;
  await helm('install', 'mooring', CHART, `--set=${values}`, '--wait');
  await helm('test', 'mooring');
  await kubectl('exec', 'deployment/mooring', '--', 'mooring', 'status');

  let isRolling = true;
  const unstamped: string[] = [];
  const createWhileRolling = async () => {
    let count = 0;
    for (; isRolling; count++) {
      const service = JSON.stringify(
        manifest(`web-${count}`, { spec: { allocateLoadBalancerNodePorts: false } }),
      );
      const reply = await tool('kubectl', ['create', '--filename=-', '-ojson'], service);
      if (!reply.includes(FINALIZER)) unstamped.push(`web-${count}`);
    }
    return count;
  };
  const rollOut = async () => {
    await kubectl('rollout', 'restart', 'deployment/mooring');
    await kubectl('rollout', 'status', 'deployment/mooring', '--timeout=5m');
  };
  const [created] = await Promise.all([createWhileRolling(), rollOut().finally(() => (isRolling = false))]);
  expect(created).toBeGreaterThan(5);
  expect(unstamped).toEqual([]);

  await helm('uninstall', 'mooring', '--wait');
  expect(await kubectl('get', 'services', '-ojsonpath={.items[*].metadata.finalizers}')).not.toContain(
    FINALIZER,
  );
  expect(await kubectl('get', 'pods', '--selector=app.kubernetes.io/name=mooring', '-oname')).toBe('');
});
