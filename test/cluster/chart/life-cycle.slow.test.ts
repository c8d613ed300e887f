import { once } from 'node:events';
import { request } from 'node:https';
import { json } from 'node:stream/consumers';
import type { V1Lease } from '@kubernetes/client-node';
import { afterAll, beforeAll, describe, expect, onTestFinished, test } from 'vitest';
import { createAuthority, issueServingCertificate, validityOf } from '../../../src/tls/x509.js';
import {
  ControlPlane,
  HELMS,
  PROGRAM,
  Release,
  run,
  succeeded,
  type KubeObject,
  type Replica,
} from '../../lab/kube/index.js';
import type { Files } from '../../lab/kube/volume.js';
import { startStandIn } from '../../lab/occm/index.js';
import { EMPTY_INVENTORY, startSimulatedCloud, type LabCloud } from '../../lab/openstack/index.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';
import {
  bundles,
  certificateServedBy,
  CONFIGURATIONS,
  expectStamping,
  FINALIZER,
  HOST,
  loadBalancer,
  ownFiles,
  RECORDS,
  SECRET,
  SECRETS,
  SERVICES,
  setBundle,
  STRICT,
  underTraffic,
  YEAR,
} from '../../support/installed.js';

const LEASES = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases';
const PATIENCE = { timeout: 60_000, interval: 200 };

type StoredRecord = KubeObject & { status: { resources: unknown[] } };

const withAddress = (verdict: string) =>
  expect.arrayContaining([expect.objectContaining({ kind: 'floating IP', verdict })]);

// Each test leaves the release to the next, as in the life of one cluster.
describe.each(HELMS)('installed by %s', { timeout: 240_000 }, (helm) => {
  let plane: ControlPlane;
  let cloud: LabCloud;
  let release: Release;
  let cloudConfig: string;
  /** Has a load balancer, and lasts until the uninstall. */
  let shop: KubeObject;

  const recordOfShop = async () => (await plane.api.get(`${RECORDS}/${shop.metadata.uid}`)).status;
  const install = async () => {
    const values = { ...STRICT, controllerGrace: '1s', settle: '1s', resync: '2s' };
    release = await Release.install(plane, { helm, cloudConfig, values });
    await expectEventually(() => expectStamping(plane));
  };

  beforeAll(async () => {
    [plane, cloud] = await Promise.all([ControlPlane.start(), startSimulatedCloud()]);
    cloudConfig = (await cloud.gateway()).cloudConf();
    await install();
    const gateway = await cloud.gateway();
    const controller = await startStandIn({ kubeconfig: plane.kubeconfig, gateway, clusterName: 'lab' });
    shop = await plane.api.create(SERVICES, loadBalancer({ name: 'shop' }));
    await expectEventually(async () => {
      expect(await recordOfShop()).toMatchObject({ resources: withAddress('owned') });
      expect(await plane.api.get(`${SERVICES}/shop`)).toHaveProperty('status.loadBalancer.ingress');
    }, PATIENCE).finally(() => controller.kill());
  });
  afterAll(async () => {
    await release?.stop();
    await Promise.all([plane?.stop(), cloud?.stop()]);
  });

  async function callBothWebhooks() {
    await expectStamping(plane);
    const { status, warnings } = await plane.api.request('DELETE', `${SERVICES}/shop?dryRun=All`);
    expect({ status, warnings }).toEqual({
      status: 200,
      warnings: [
        expect.stringContaining('Mooring: Deletion waits'),
        expect.stringContaining('Mooring: Address'),
      ],
    });
  }
  const losingNoRequest = (change: () => Promise<unknown>) => underTraffic(callBothWebhooks, change);
  /** An open connection would hide a certificate that the API server does not trust. */
  const losingNoHandshake = (change: () => Promise<unknown>) =>
    underTraffic(() => callBothWebhooks().then(() => release.closeConnections()), change);

  async function stored(): Promise<Files> {
    const { data } = await plane.api.get<{ data: Files }>(SECRET);
    return Object.fromEntries(Object.entries(data).map(([name, content]) => [name, atob(content)]));
  }
  const expectServing = async (files: Files, ca = files['ca.crt']) => {
    for (const replica of release.replicas)
      expect(await certificateServedBy(replica, ca)).toBe(files['tls.crt']);
  };
  /** Waits until every replica serves a stored certificate that is none of these. */
  const renewalOf = (...old: string[]) =>
    eventually(async () => {
      const files = await stored();
      expect(old).not.toContain(files['tls.crt']);
      await expectServing(files);
      return files;
    }, PATIENCE);
  const expectRecorded = async (name: string) => {
    const { metadata } = await plane.api.create(SERVICES, loadBalancer({ name }));
    await eventually(() => plane.api.get(`${RECORDS}/${metadata.uid}`), PATIENCE);
  };

  test('"helm test" passes', async () => {
    expect(await release.test()).toBe('The webhook stamps Services in kube-system.\n');
  });

  describe('certificates', () => {
    test('two replicas that start at once agree on one CA', async () => {
      const files = await stored();
      expect(release.replicas).toHaveLength(2);
      await expectServing(files);
      expect(await bundles(plane)).toEqual([[files['ca.crt']], [files['ca.crt']]]);
    });

    test('an ageing certificate is renewed, with no restart and no request lost', async () => {
      const before = await stored();
      const authority = { cert: before['ca.crt'], key: before['ca.key'] };
      const { cert, key } = await issueServingCertificate(authority, [HOST], Date.now() - 0.7 * YEAR);

      await losingNoHandshake(async () => {
        await plane.api.patch(SECRET, { stringData: { 'tls.crt': cert, 'tls.key': key } });
        await renewalOf(before['tls.crt'], cert);
      });

      const after = await stored();
      expect(after['ca.crt']).toBe(before['ca.crt']);
      expect(validityOf(after['tls.crt']).until).toBeGreaterThan(Date.now() + 0.99 * YEAR);
    });

    async function ageAuthority() {
      const { cert, key } = await createAuthority(Date.now() - 7 * YEAR);
      await plane.api.patch(SECRET, { stringData: { 'ca.crt': cert, 'ca.key': key } });
    }

    test.each([
      ['an ageing CA', ageAuthority],
      ['a wiped Secret', () => plane.api.patch(SECRET, { data: null })],
      ['a deleted Secret', () => plane.api.delete(SECRET)],
    ])('%s gives way to a new CA, which overlaps the old, with no request lost', async (_, change) => {
      const before = await stored();

      await losingNoHandshake(async () => {
        await change();
        await renewalOf(before['tls.crt']);
      });

      const { 'ca.crt': ca } = await stored();
      expect(validityOf(ca).until).toBeGreaterThan(Date.now() + 9.9 * YEAR);
      expect(ca).not.toBe(before['ca.crt']);
      for (const bundle of await bundles(plane))
        expect(bundle).toEqual(expect.arrayContaining([ca, before['ca.crt']]));
    });

    test('wiped caBundles heal, also after the API server has restarted', async () => {
      const { 'ca.crt': ca } = await stored();
      await plane.restartApiServer();

      for (const path of CONFIGURATIONS) await setBundle(plane, path, '');

      await expectEventually(async () => expect(await bundles(plane)).toEqual([[ca], [ca]]));
      await expectEventually(callBothWebhooks);
    });
  });

  describe('a change of release', () => {
    test('an upgrade and a rollback keep every record and the CA, and lose no request', async () => {
      const kept = async () => ({
        records: (await plane.api.list<StoredRecord>(RECORDS)).map(({ metadata, spec, status }) => ({
          uid: metadata.uid,
          spec,
          resources: status.resources,
        })),
        files: await stored(),
        bundles: await bundles(plane),
      });
      const runsWith = (flag: string) =>
        release.replicas.map(({ spec }) => spec.containers[0].args!.includes(flag));
      const before = await kept();

      await losingNoRequest(() => release.upgrade({ extraArgs: ['--concurrency=3'] }));
      expect(runsWith('--concurrency=3')).toEqual([true, true]);
      expect(await kept()).toEqual(before);

      await losingNoRequest(() => release.rollback());
      expect(runsWith('--concurrency=3')).toEqual([false, false]);
      expect(await kept()).toEqual(before);
    });

    test('a rolling restart loses no request, and each replica exits cleanly', async () => {
      const old = [...release.replicas];
      await losingNoRequest(() => release.restart());
      for (const replica of old) expect(await replica.process!.exited).toMatchObject({ code: 0 });
    });

    test('a stopping replica answers the request that it has begun to read', async () => {
      const [replica] = release.replicas;
      onTestFinished(() => replica.restart());
      const { 'ca.crt': ca } = await stored();
      const target = { host: replica.podIP, port: replica.port('webhook'), servername: HOST, ca };
      const headers = { 'content-type': 'application/json', expect: '100-continue' };
      const call = request({ ...target, method: 'POST', path: '/validate', headers, agent: false });
      await once(call, 'continue');

      const stopped = replica.stop();
      await expectEventually(() => expect(certificateServedBy(replica, ca)).rejects.toThrow('ECONNREFUSED'));
      const deletion = {
        uid: 'last',
        kind: { group: '', version: 'v1', kind: 'Service' },
        operation: 'DELETE',
        namespace: 'default',
        userInfo: { username: 'admin' },
      };
      const review = { apiVersion: 'admission.k8s.io/v1', kind: 'AdmissionReview' };
      call.end(JSON.stringify({ ...review, request: { ...deletion, oldObject: shop } }));

      const [response] = await once(call, 'response');
      expect(await json(response)).toMatchObject({ response: { uid: 'last', allowed: true } });
      expect(await stopped).toMatchObject({ code: 0 });
    });

    test('a forced upgrade, which wipes the Secret and the caBundles, heals', async () => {
      const before = await stored();
      await release.upgrade(
        {},
        ...(helm === 'helm' ? ['--force'] : ['--force-replace', '--server-side=false']),
      );
      await renewalOf(before['tls.crt']);
      await expectEventually(callBothWebhooks);
    });
  });

  test('beyond the namespace selector, the guard still stamps and holds a Service', async () => {
    const selector = { matchLabels: { 'kubernetes.io/metadata.name': 'kube-system' } };
    await release.upgrade({ webhook: { namespaceSelector: selector } });
    await expectEventually(() => expect(expectStamping(plane)).rejects.toThrow('expected undefined'));
    await release.test();

    await plane.api.create(SERVICES, loadBalancer({ name: 'unseen' }));
    await expectEventually(async () => {
      expect((await plane.api.get(`${SERVICES}/unseen`)).metadata.finalizers).toEqual([FINALIZER]);
    });

    await plane.api.delete(`${SERVICES}/unseen`);
    await eventually(async () => !(await plane.api.find(`${SERVICES}/unseen`)));
    await release.rollback();
    await expectEventually(callBothWebhooks);
  });

  test.for([
    ['a clean stop', 'stop', true],
    ['kill -9', 'kill', false],
  ] as const)('another replica takes over after %s', async ([cause, end, givesUpLease], { annotate }) => {
    const holders: string[] = [];
    const watch = await plane.api.watch<V1Lease>(
      `${LEASES}?fieldSelector=metadata.name=mooring`,
      ({ object }) => holders.push(object.spec!.holderIdentity ?? ''),
    );
    onTestFinished(watch.stop);
    const leads = ({ entries }: Replica) =>
      entries.findLast(({ msg }) => msg === 'serving')?.identity === holders.at(-1);
    const leader = await eventually(() => release.replicas.find(leads), PATIENCE);
    const standby = release.replicas.find((replica) => replica !== leader)!;
    onTestFinished(() => leader.restart());

    const start = performance.now();
    const ended = leader[end]();
    await eventually(() => leads(standby), { ...PATIENCE, interval: 20 });
    await annotate(`took over ${((performance.now() - start) / 1000).toFixed(1)} s after ${cause}`);

    await ended;
    expect(holders.includes('')).toBe(givesUpLease);
    await expectRecorded(`after-${end}`);
  });

  describe('uninstall', () => {
    const held = async () =>
      (await plane.api.list('/api/v1/services')).filter(({ metadata }) =>
        metadata.finalizers?.includes(FINALIZER),
      );

    test('with the guard dead, it lets every Service go and lists what is left', async () => {
      // The controller is gone too, so nothing will clean up after this Service.
      await plane.api.patch(`${SERVICES}/shop`, { metadata: { finalizers: [FINALIZER] } });
      await release.upgrade({ webhook: { failurePolicy: 'Ignore' } });
      await Promise.all(release.replicas.map((replica) => replica.kill()));
      await eventually(() => plane.api.delete(`${SERVICES}/shop`).then(() => true));
      await expect(release.test()).rejects.toThrow('A Service in kube-system was not stamped: no Pod');
      await release.upgrade({ webhook: { failurePolicy: 'Fail' } });
      expect(await held()).toHaveLength(3);

      const printed = await release.uninstall();

      expect(printed).toMatch(new RegExp(`default/shop .*${shop.metadata.uid} .*floating IP`));
      expect(await held()).toEqual([]);
      expect(await plane.api.find(`${SERVICES}/shop`)).toBeUndefined();
      for (const path of [...CONFIGURATIONS, SECRET]) expect(await plane.api.find(path)).toBeUndefined();
      const kinds = 'serviceaccounts,roles,rolebindings,clusterroles,clusterrolebindings';
      const left = await plane.kubectl(
        'get',
        kinds,
        '-A',
        '-l',
        'app.kubernetes.io/instance=mooring',
        '-o',
        'name',
      );
      expect(left).toMatchObject({ code: 0, stdout: '' });
      expect((await cloud.inventory()).floatingIps).toHaveLength(1);
    });

    test('a reinstall picks up the records, and cleans up all that it can prove', async () => {
      await install();

      // No guard saw the Service's last state, which may have asked to keep the address.
      await expectEventually(async () => {
        expect(await cloud.inventory()).toEqual({ ...EMPTY_INVENTORY, floatingIps: [expect.anything()] });
        expect(await recordOfShop()).toMatchObject({
          phase: 'Unverified',
          resources: withAddress('unproven'),
        });
      }, PATIENCE);
      await expectEventually(async () => expect(await held()).toHaveLength(2));
    });

    test('with the guard running, it stops the guard first, so that no finalizer comes back', async () => {
      const { replicas } = release;

      expect(await release.uninstall()).toContain('taken off 2');

      for (const replica of replicas) expect(await replica.process!.exited).toMatchObject({ code: 0 });
      expect(await held()).toEqual([]);
    });

    test('under another name, in a restricted namespace, it can be run by hand and again by the hook', async () => {
      const labels = { 'pod-security.kubernetes.io/enforce': 'restricted' };
      await plane.api.create('/api/v1/namespaces', { metadata: { name: 'strict', labels } });
      const crds = ['crd/loadbalancerrecords.mooring.internal', 'crd/historypages.mooring.internal'];
      const moveTo = (namespace: string) =>
        succeeded(
          plane.kubectl('annotate', '--overwrite', ...crds, `meta.helm.sh/release-namespace=${namespace}`),
        );
      await moveTo('strict');
      onTestFinished(async () => void (await moveTo('kube-system')));
      const values = { ...STRICT, name: 'anchor', replicaCount: 1 };
      release = await Release.install(plane, { helm, cloudConfig, values, namespace: 'strict' });
      await expectEventually(async () => expect(await held()).toHaveLength(2));
      await release.test();
      await release.replicas[0].stop();

      const flags = ['--yes', '--name=anchor', '--namespace=strict', `--kubeconfig=${plane.kubeconfig}`];
      expect(await succeeded(run(process.execPath, [PROGRAM, 'uninstall', ...flags]))).toContain(
        'taken off 2',
      );

      expect(await release.uninstall()).toContain('taken off 0');
    });
  });

  describe("with the operator's own Secret", () => {
    async function installWith(files: Files) {
      await plane.api.create(SECRETS, {
        metadata: { name: 'issued' },
        type: 'kubernetes.io/tls',
        stringData: files,
      });
      const values = { ...STRICT, tls: { existingSecret: 'issued' } };
      release = await Release.install(plane, { helm, cloudConfig, values });
      onTestFinished(async () => {
        await release.uninstall();
        await plane.api.delete(`${SECRETS}/issued`);
      });
    }
    const reissue = (files: Files, ca?: string) =>
      underTraffic(
        () => expectStamping(plane).then(() => release.closeConnections()),
        async () => {
          await plane.api.patch(`${SECRETS}/issued`, { stringData: files });
          await expectEventually(() => expectServing(files, ca), PATIENCE);
        },
      );

    test('as cert-manager writes it, a new CA is published and served with no request lost', async () => {
      await installWith(await ownFiles());
      await expectEventually(() => expectStamping(plane));

      await reissue(await ownFiles());

      expect(await plane.api.find(SECRET)).toBeUndefined();
    });

    test("without ca.crt, an injector's caBundles outlast a renewal and an upgrade", async () => {
      const authority = await createAuthority(Date.now());
      const issue = async () => {
        const { cert, key } = await issueServingCertificate(authority, [HOST], Date.now());
        return { 'tls.crt': cert, 'tls.key': key };
      };
      await installWith(await issue());
      for (const path of CONFIGURATIONS) await setBundle(plane, path, authority.cert);
      await expectEventually(() => expectStamping(plane));

      await reissue(await issue(), authority.cert);
      await release.upgrade({ webhook: { timeoutSeconds: 19 } });

      expect(await bundles(plane)).toEqual([[authority.cert], [authority.cert]]);
    });
  });
});
