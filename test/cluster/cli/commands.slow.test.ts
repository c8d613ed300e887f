import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, describe, expect, test } from 'vitest';
import { loadCommands } from '../../../src/cli/commands.js';
import { PROGRAM, run, succeeded, type Outcome } from '../../lab/kube/index.js';
import { ANNOTATIONS } from '../../lab/occm/index.js';
import { isWrite, type CloudConfOptions } from '../../lab/openstack/index.js';
import { DEFAULT_OPTIONS } from '../../lab/openstack/simulator/options.js';
import { eventually } from '../../lab/wait.js';
import { FINALIZER, PATIENCE, SKIP_WAIT, Team } from '../scenarios/harness/cluster.js';
import { Lab } from '../scenarios/harness/lab.js';
import { PERFECT, type Scenario } from '../scenarios/harness/scenario.js';
import { doctor as examine } from '../../support/doctor.js';
import { asEditor, mooring, onTerminal, plugin } from '../../support/program.js';

let lab: Lab;
beforeAll(async () => void (lab = await Lab.start()));
afterAll(() => lab?.stop());

/** Whatever a person does with these commands, the cloud must end with nothing leaked and nothing lost. */
function story(name: string, play: Scenario['play'], { withMooring = true } = {}) {
  test(name, { timeout: 200_000 }, async () => {
    expect(await lab.play({ name, play, letsGoEarly: true }, { withMooring })).toEqual(PERFECT);
  });
}

const cli = (...args: string[]) => mooring(lab.plane, ...args);
const json = async (...args: string[]) => JSON.parse((await cli(...args, '-ojson')).stdout);
const refusal = (words: string): Partial<Outcome> => ({ code: 1, stderr: expect.stringContaining(words) });
const hasPseudoTerminal = process.platform === 'linux';

const doctor = (...args: string[]) => examine(lab.plane, ...args);

describe('before the install', () => {
  story(
    'doctor checks the cloud, finds the cluster name, and writes nothing',
    async (stage) => {
      const { gateway, team, simulator } = stage;
      await stage.serve('web');
      const configFlag = (name: string, options?: CloudConfOptions) => {
        const path = join(stage.plane.directory, name);
        writeFileSync(path, gateway.cloudConf(options));
        return `--cloud-config=${path}`;
      };
      const config = configFlag('right.conf');
      const otherProject = configFlag('other.conf', { account: 'other' });
      const wrongSecret = configFlag('wrong.conf', {
        global: { 'application-credential-secret': 'hunter2' },
      });

      const [right, nameless, misnamed, elsewhere, lockedOut] = await Promise.all([
        doctor(config, '--cluster-name=prod'),
        doctor(config),
        doctor(config, '--cluster-name=kubernetes'),
        doctor(otherProject, '--cluster-name=prod'),
        doctor(wrongSecret, '--kubeconfig=missing'),
      ]);
      expect(Object.keys(right).filter((name) => !right[name].startsWith('ok'))).toEqual([
        'install',
        'helm values',
      ]);
      expect(nameless['cluster name']).toMatch(/^warning: .* FIX .* to prod$/);
      expect(misnamed['cluster name']).toMatch(/^failed: .* FIX .* to prod; if it once was/);
      expect(elsewhere.project).toMatch(`has no address of ${team.namespace}/web FIX`);
      expect(lockedOut.cluster).toMatch(/^failed: cannot read the kubeconfig.* FIX check --kubeconfig/);
      expect(lockedOut.credentials).toMatch(/^failed: .*401.* FIX /);
      expect(lockedOut.credentials).not.toContain('hunter2');

      simulator.configure({ floatingIpQuota: 1, neutronTags: false, hideOctavia: true });
      const poor = await doctor(config, '--cluster-name=kubernetes');
      simulator.configure(DEFAULT_OPTIONS);
      expect(poor).toMatchObject({
        quota: expect.stringMatching(/^failed: floating IP: 1 of 1 .* FIX .*sweep/),
        extensions: expect.stringMatching(/^warning: Neutron lacks standard-attr-tag /),
        endpoints: expect.stringMatching(/^failed: the catalog has no public load-balancer endpoint/),
        'cluster name': expect.stringMatching(/^warning: "kubernetes" is the default/),
      });

      expect(gateway.calls.filter(isWrite)).toEqual([]);
      expect(await cli('status')).toMatchObject(refusal('not installed'));
      await team.delete('web');
    },
    { withMooring: false },
  );

  test('every command has help with an example, under the name that it was run by', async () => {
    expect(await succeeded(plugin(lab.plane, 'status', '--help'))).toContain(
      'Examples:\n  kubectl mooring status',
    );
    for (const command of await loadCommands()) {
      let help = '';
      command.configureOutput({ writeOut: (text) => (help += text) }).outputHelp();
      expect(help).toMatch(new RegExp(`Examples?:\n  mooring ${command.name()}`));
    }
  });
});

story('doctor takes its settings from the install, and finds what breaks in it', async (stage) => {
  const { plane, team, mooring: release } = stage;
  await stage.serve('web');
  const healthy = await doctor();
  expect(Object.values(healthy).filter((line) => !line.startsWith('ok'))).toEqual([]);
  expect(healthy.credentials).toContain('Secret kube-system/cloud-config');
  expect(Object.keys(healthy)).toEqual(expect.arrayContaining(['rbac', 'webhook', 'certificate', 'leader']));
  expect(await succeeded(plane.kubectl('get', 'services', '-A'))).not.toContain('doctor');

  await release!.replicas[0].kill();
  const role = '/apis/rbac.authorization.k8s.io/v1/clusterroles/mooring';
  const { rules } = await plane.api.get<{ rules: { resources: string[] }[] }>(role);
  await plane.api.patch(role, {
    rules: rules.filter(({ resources }) => !resources.includes('services/status')),
  });
  await plane.api.patch(
    '/apis/admissionregistration.k8s.io/v1/validatingwebhookconfigurations/mooring',
    [{ op: 'remove', path: '/webhooks/0/clientConfig/caBundle' }],
    'json',
  );
  const broken = await doctor('--cluster-name=staging');
  await plane.api.patch(role, { rules });
  expect(broken).toMatchObject({
    rbac: expect.stringMatching(/^failed: .* may not patch services\/status FIX /),
    webhook: expect.stringMatching(/^failed: it did not stamp .* FIX /),
    certificate: expect.stringMatching(/^failed: the caBundle of validate\..* FIX /),
    leader: expect.stringMatching(/^failed: .* has stopped renewing .* FIX .*kubectl logs/),
    'cluster name': expect.stringMatching(/^failed: it is "staging"/),
  });
  await release!.replicas[0].start();
  await team.delete('web');
});

story('status and explain say what blocks a Service, and skip-wait lets a namespace go', async (stage) => {
  const { plane, team, cloud } = stage;
  const here = `--namespace=${team.namespace}`;
  const editor = await asEditor(plane, team.namespace);
  await stage.serve('api');
  const { service, balancer, address } = await stage.serve('web', {
    finalizers: ['example.com/dns'],
    annotations: { 'external-dns.alpha.kubernetes.io/hostname': 'shop.example.com' },
  });
  const dangling = `shop.example.com pointed at ${address.floating_ip_address}.`;
  await team.condition('web', 'InUse');

  const live = await succeeded(plugin(plane, '-n', team.namespace, 'explain', 'svc/web'));
  expect(live).toMatch(/DNS: +shop.example.com\n/);
  expect(live).toMatch(
    /\n {2}├─ load balancer .* owned .*\n {2}│ {2}├─ listener .*\n {2}│ {2}└─ port .*\n {2}│ {5}└─ floating IP/,
  );
  expect(live).toMatch(`If it is deleted:\n`);
  expect(live).toMatch(`loses for good: floating IP ${address.floating_ip_address}`);

  const lift = cloud.hold(balancer.id);
  await stage.deleteUnattended('web');
  await eventually(
    async () => (await team.record(service))?.status.message.includes('PENDING_DELETE') ?? false,
  );
  const { items } = await json('status', '-A');
  expect(items).toMatchObject([
    {
      name: 'web',
      service: 'terminating',
      phase: 'Deleting',
      blockedBy: expect.stringContaining(balancer.id.slice(0, 8)),
    },
    { name: 'api', service: 'live', phase: 'Active', blockedBy: null },
  ]);
  expect(await json('status', '-n', 'default')).toEqual({ items: [] });
  expect(await cli('status', editor)).toMatchObject(refusal('"explain NAME" needs only the namespace'));

  const limited = await succeeded(cli(editor, 'explain', 'web'));
  expect(/^DNS: .*/m.exec(limited)?.[0]).toContain(dangling);
  expect(limited).toMatch(/Source: +the Service and its Events/);
  expect(limited).toMatch(`Deletion waits for load balancer ${balancer.id.slice(0, 8)}`);
  expect(limited).toMatch(/DeletingResource +Deleting floating IP/);

  const skip = (...args: string[]) => cli('skip-wait', editor, '--reason=Octavia is stuck', ...args);
  expect(
    await Promise.all([skip('web', 'api'), skip('--all'), skip(), cli('settle', 'web', here, '--yes')]),
  ).toMatchObject([
    refusal('api is not being deleted'),
    refusal('pass --yes'),
    refusal('pass --all'),
    refusal('is Deleting, and only an Unverified one'),
  ]);
  expect((await team.get('web'))?.metadata.finalizers).toContain(FINALIZER);

  const { stdout, stderr: skipped } = await skip('--all', '--yes', '--guard-wait=30s', '-o', 'json');
  expect(JSON.parse(stdout).items).toEqual([
    {
      namespace: team.namespace,
      name: 'web',
      outcome: 'released by the guard',
      remaining: ['example.com/dns'],
    },
  ]);
  expect(await succeeded(cli('skip-wait', '--all', '-A', '--reason=any'))).toContain(
    'no deleted Service in any namespace',
  );
  expect(skipped).toContain('web released by the guard; it still waits for: example.com/dns');
  expect(skipped).not.toContain('unproven');
  expect((await team.get('web'))?.metadata).toMatchObject({
    finalizers: ['example.com/dns'],
    annotations: { [SKIP_WAIT]: 'Octavia is stuck' },
  });
  expect((await team.get('api'))?.metadata.annotations).not.toHaveProperty([SKIP_WAIT]);
  expect(await team.event('web', 'WaitSkipped')).toContain('Octavia is stuck');

  await team.removeFinalizer('web', 'example.com/dns');
  await team.gone('web');
  expect(await json('explain', `${team.namespace}/web`)).toMatchObject({
    service: 'gone',
    hostnames: ['shop.example.com'],
    source: 'record',
    phase: 'Deleting',
  });
  expect(await json('explain', service.metadata.uid)).toMatchObject({ name: 'web', onDeletion: [] });
  lift();
  await team.delete('api');
});

story(
  'skip-wait works with the guard down, and settle ends the Unverified record that follows',
  async (stage) => {
    const { plane, team, judge, mooring: release } = stage;
    const here = `--namespace=${team.namespace}`;
    const { service, address } = await stage.serve('web');
    await judge.want(address);
    await stage.killController();
    await release!.replicas[0].stop();
    await stage.deleteUnattended('web');
    expect((await json('status')).items).toMatchObject([{ reason: 'Unnoticed', blockedBy: 'the guard' }]);

    const skipped = await succeeded(
      plugin(plane, 'skip-wait', 'service/web', here, '--reason', 'no guard', '--guard-wait=0'),
    );
    expect(skipped).toMatch(/released without the guard[^]*unproven/);
    expect(await team.get('web')).toBeUndefined();
    expect(await team.event('web', 'WaitSkipped')).toContain('no guard');

    await release!.replicas[0].start();
    await eventually(async () => (await team.record(service))?.status.phase === 'Unverified', PATIENCE);
    expect(await cli('settle', 'web', here)).toMatchObject(refusal('pass --yes'));
    if (hasPseudoTerminal) {
      expect(await onTerminal(plane, ['settle', 'web', here], { input: 'n\n' })).toMatchObject({
        code: 1,
        stdout: expect.stringMatching(/\[y\/N\][^]*not confirmed/),
      });
      expect((await onTerminal(plane, ['status'])).stdout).toContain('\u001b[33mUnverified');
      expect((await onTerminal(plane, ['status'], { env: { NO_COLOR: '1' } })).stdout).toContain(
        ' Unverified',
      );
    }
    const piped = await run(
      'bash',
      [
        '--norc',
        '-o',
        'pipefail',
        '-c',
        '"$@" | true',
        '-',
        process.execPath,
        PROGRAM,
        'explain',
        'web',
        here,
      ],
      {
        env: { PATH: process.env.PATH, KUBECONFIG: plane.kubeconfig },
      },
    );
    expect(piped).toMatchObject({ code: 0, stderr: '' });
    expect(await team.record(service)).toBeDefined();

    const settled = await succeeded(
      hasPseudoTerminal
        ? onTerminal(plane, ['settle', 'web', here, '-ojson'], { input: 'y\n' })
        : cli('settle', 'web', here, '--yes'),
    );
    expect(settled).toContain('First run "mooring keep"');
    if (hasPseudoTerminal) expect(settled).toContain('"verdict": "unproven"');
    expect(settled).toMatch(new RegExp(`floating IP ${address.floating_ip_address} .* unproven`));
    expect(await team.record(service)).toBeUndefined();
  },
);

story(
  'skip-wait gets past a live webhook with no guard, and names a dead one that fails closed',
  async (stage) => {
    const { plane, mooring: release } = stage;
    const team = await Team.join(plane);
    const lease = '/apis/coordination.k8s.io/v1/namespaces/kube-system/leases/mooring';
    await release!.replicas[0].stop();
    await plane.api.patch(lease, { spec: { holderIdentity: 'a frozen leader', leaseDurationSeconds: 3600 } });
    await release!.replicas[0].start();
    await Promise.all([team.create('a'), team.create('b')]);
    await Promise.all([team.delete('a'), team.delete('b')]);
    const skip = (name: string) =>
      cli('skip-wait', `${team.namespace}/${name}`, '--reason=frozen', '--guard-wait=0');

    expect(await succeeded(skip('a'))).toContain('released without the guard');
    expect(await team.get('a')).toBeUndefined();

    const setPolicy = (value: string) =>
      plane.api.patch(
        '/apis/admissionregistration.k8s.io/v1/mutatingwebhookconfigurations/mooring',
        [{ op: 'replace', path: '/webhooks/0/failurePolicy', value }],
        'json',
      );
    await setPolicy('Fail');
    await release!.replicas[0].stop();
    expect(await skip('b')).toMatchObject(refusal('set the policy to Ignore'));
    await setPolicy('Ignore');
    await plane.api.delete(lease);
    await release!.replicas[0].start();
  },
);

story(
  'keep spares an address from the guard, warns about the controller, and can be undone',
  async (stage) => {
    const { team, user, judge, gateway, cloud } = stage;
    const config = `--cloud-config=${await gateway.writeCloudConf()}`;
    const { service, address } = await stage.serve('web');
    const ip = address.floating_ip_address;
    const tags = async () => (await user.floatingIps.get(address.id)).tags;
    const foreign = await cloud.as('other').createFloatingIp();
    await judge.want(address, foreign);

    expect(await cli('keep', ip, foreign.floating_ip_address, config)).toMatchObject(
      refusal('there is no floating IP'),
    );
    expect(await tags()).not.toContain('mooring-keep');
    expect(await succeeded(cli('keep', ip, config, '--kubeconfig=missing'))).toContain(
      `kubectl annotate --overwrite -n NAMESPACE service/NAME ${ANNOTATIONS.keepFloatingIp}=true`,
    );
    expect(await cli('keep', 'svc/nobody', config)).toMatchObject(
      refusal('there is no Service default/nobody'),
    );
    expect(await cli('keep', config)).toMatchObject(refusal('give an address, a Service, or -A'));
    await succeeded(cli('keep', ip, config));
    expect((await team.get('web'))?.metadata.annotations).toMatchObject({
      [ANNOTATIONS.keepFloatingIp]: 'true',
    });
    // Its author may have set the annotation, so an undo that does not name the Service leaves it.
    expect(await succeeded(cli('keep', '--undo', '--yes', ip, config))).toContain('still asks to keep');
    expect(await tags()).not.toContain('mooring-keep');
    await succeeded(cli('keep', `${team.namespace}/web`, config));
    await team.verdict(service, address, 'kept');
    await stage.deleteUnattended('web');
    await eventually(async () => (await team.record(service)) === undefined, PATIENCE);

    expect(await cli('keep', '--undo', ip, config)).toMatchObject(refusal('pass --yes'));
    expect(await tags()).toEqual(['mooring-keep']);
    const undone = await succeeded(
      cli('keep', '--undo', '--yes', ip, config, '--kubeconfig=missing', '-ojson'),
    );
    expect(JSON.parse(undone).items).toEqual([
      { kind: 'floating IP', id: address.id, address: ip, kept: false },
    ]);
    expect(await tags()).toEqual([]);
  },
);
