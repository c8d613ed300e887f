/** What Mooring says of an address before its Service goes is what then happens, with the controller at work. */
import { expect } from 'vitest';
import { expectEventually } from '../../lab/expect.js';
import { succeeded } from '../../lab/kube/index.js';
import { ANNOTATIONS } from '../../lab/occm/index.js';
import { eventually } from '../../lab/wait.js';
import { mooring } from '../../support/program.js';
import { conditionOf, PATIENCE } from './harness/cluster.js';
import type { Scenario } from './harness/scenario.js';
import type { Served, Stage } from './harness/stage.js';
import { testScenarios } from './harness/suite.js';

const KEEP = ANNOTATIONS.keepFloatingIp;
const SAID = { released: 'is released for good', stays: 'stays' };

/** Checks the dry run, `explain` and the delete itself, and has the judge hold the cloud to their word. */
async function deleteAsPredicted(
  stage: Stage,
  name: string,
  address: Served['address'],
  fate: keyof typeof SAID,
) {
  const { team } = stage;
  const stopWanting = await stage.judge.want(address);
  const prediction = `Address ${address.floating_ip_address} ${SAID[fate]}`;
  await eventually(async () => {
    expect((await team.kubectl('delete', 'svc', name, '--dry-run=server')).stderr).toContain(prediction);
    return true;
  }, PATIENCE);
  expect(await succeeded(mooring(stage.plane, 'explain', name, '-n', team.namespace))).toContain(prediction);
  await stage.controllerAtRest();
  if (fate === 'released') await stopWanting();
  expect((await team.kubectl('delete', 'svc', name, '--wait=false')).stderr).toContain(prediction);
  await team.gone(name);
  const isThere = async () => (await stage.user.floatingIps.list()).some(({ id }) => id === address.id);
  expect(await isThere()).toBe(fate === 'stays');
  return stopWanting;
}

const isAnnotated = async ({ team }: Stage, name: string) =>
  (await team.get(name))?.metadata.annotations?.[KEEP] === 'true';

async function keptFromEarlier(stage: Stage) {
  const description = `Floating IP for Kubernetes external service old/web from cluster ${stage.clusterName}`;
  const address = await stage.user.createFloatingIp({ description });
  await stage.user.floatingIps.addTag(address.id, 'mooring-keep');
  await stage.serve('web', { spec: { loadBalancerIP: address.floating_ip_address } });
  return address;
}

// They are no rows of the scorecard: without Mooring there is no prediction to check.
const predictions: Scenario[] = [
  {
    name: 'an owned address is released, and its DNS name is warned of beforehand',
    async play(stage) {
      const annotations = { 'external-dns.alpha.kubernetes.io/hostname': 'shop.example.com' };
      const { address } = await stage.serve('web', { annotations });
      expect(await stage.team.event('web', 'DNSOnReleasedAddress')).toContain('shop.example.com');
      expect((await stage.team.kubectl('delete', 'svc', 'web', '--dry-run=server')).stderr).toMatch(
        /stranger.*shop\.example\.com/,
      );
      await deleteAsPredicted(stage, 'web', address, 'released');
    },
  },
  {
    name: 'an address kept from an earlier Service gets the annotation, and stays',
    async play(stage) {
      const address = await keptFromEarlier(stage);
      expect(await stage.team.event('web', 'KeepAnnotationAdded')).toContain(address.floating_ip_address);
      await deleteAsPredicted(stage, 'web', address, 'stays');
    },
  },
  {
    name: 'a GitOps tool that takes the annotation off wins, and the loss is announced',
    async play(stage) {
      const address = await keptFromEarlier(stage);
      const warned = stage.team.event('web', 'AddressWillBeReleased', 'Warning');
      let [reverts, isOver] = [0, false];
      void warned.finally(() => (isOver = true)).catch(() => undefined);
      await eventually(async () => {
        if (await isAnnotated(stage, 'web'))
          await stage.team.annotate('web', { [KEEP]: 'false' }).then(() => reverts++);
        return isOver;
      }, PATIENCE);
      expect(await warned).toContain('put it in your manifest');
      expect(reverts).toBeGreaterThan(0);
      expect(reverts).toBeLessThanOrEqual(3);
      await deleteAsPredicted(stage, 'web', address, 'released');
    },
  },
  {
    name: 'a pin on an address that the controller made keeps nothing, but the command in the warning does',
    async play(stage) {
      const { team } = stage;
      const pin = async (name: string) => {
        const { address } = await stage.serve(name);
        const patch = JSON.stringify({ spec: { loadBalancerIP: address.floating_ip_address } });
        expect((await team.kubectl('patch', 'svc', name, '-p', patch)).stderr).toContain(
          'a pin does not keep',
        );
        return { address, warning: await team.event(name, 'AddressWillBeReleased', 'Warning') };
      };
      await deleteAsPredicted(stage, 'heedless', (await pin('heedless')).address, 'released');

      const { address, warning } = await pin('careful');
      await succeeded(stage.plane.kubectl(.../"kubectl (.*)"/.exec(warning)![1].split(' ')));
      await deleteAsPredicted(stage, 'careful', address, 'stays');
    },
  },
  {
    name: 'a detached address is released with its Service, unless the command in the warning is run',
    async play(stage) {
      const detach = async (name: string) => {
        const { address } = await stage.serve(name);
        await stage.user.floatingIps.update(address.id, { port_id: null });
        return { address, warning: await stage.team.event(name, 'AddressDetached', 'Warning') };
      };
      await deleteAsPredicted(stage, 'heedless', (await detach('heedless')).address, 'released');

      const { address, warning } = await detach('careful');
      await succeeded(mooring(stage.plane, .../"mooring (.*)"/.exec(warning)![1].split(' ')));
      await deleteAsPredicted(stage, 'careful', address, 'stays');
    },
  },
  {
    name: "the user's own address stays, with no warning",
    async play(stage) {
      const own = await stage.user.createFloatingIp();
      const { service } = await stage.serve('web', { spec: { loadBalancerIP: own.floating_ip_address } });
      await stage.team.verdict(service, own, 'borrowed');
      expect((await stage.team.record(service))?.status.message).not.toContain('release');
      await deleteAsPredicted(stage, 'web', own, 'stays');
    },
  },
  {
    name: 'a shared address stays for its second user, and is released with that one',
    async play(stage) {
      const first = await stage.serve('first');
      await stage.serve('second', { annotations: { [ANNOTATIONS.id]: first.balancer.id }, port: 81 });
      const stopWanting = await stage.judge.want(first.balancer);
      await (
        await deleteAsPredicted(stage, 'first', first.address, 'stays')
      )();
      await stopWanting();
      await deleteAsPredicted(stage, 'second', first.address, 'released');
    },
  },
  {
    name: 'a misspelt keep annotation does not stop the controller',
    async play(stage) {
      const { address } = await stage.serve('web', { annotations: { [KEEP]: 'yes' } });
      expect(await stage.team.event('web', 'AddressWillBeReleased', 'Warning')).toContain(`${KEEP}=true`);
      await deleteAsPredicted(stage, 'web', address, 'released');
    },
  },
  {
    name: "a foreign or an unproven address is released by the controller, whatever Mooring's verdict",
    async play(stage) {
      const foreign = await stage.serve('foreign');
      await stage.user.floatingIps.addTag(foreign.address.id, 'mooring-cluster-another');
      await stage.team.verdict(foreign.service, foreign.address, 'foreign');
      await deleteAsPredicted(stage, 'foreign', foreign.address, 'released');

      const unproven = await stage.serve('unproven');
      const annotations = { note: unproven.address.floating_ip_address };
      await stage.team.create('mentions', { annotations, spec: { type: 'ClusterIP' } });
      await stage.team.verdict(unproven.service, unproven.address, 'unproven');
      await deleteAsPredicted(stage, 'unproven', unproven.address, 'released');
    },
  },
  {
    name: 'an address with a new description stays',
    async play(stage) {
      const { service, address } = await stage.serve('web');
      await stage.user.floatingIps.update(address.id, { description: 'the mail relay' });
      await stage.team.verdict(service, address, 'borrowed');
      await deleteAsPredicted(stage, 'web', address, 'stays');
    },
  },
  {
    name: 'keep -A makes every address stay, and a private one does not stop it',
    async play(stage) {
      const [one, two] = [await stage.serve('one'), await stage.serve('two')];
      await stage.serve('inner', { annotations: { [ANNOTATIONS.internal]: 'true' } });
      expect(await succeeded(mooring(stage.plane, 'keep', '-A'))).toContain('Not kept');
      expect((await stage.user.floatingIps.get(one.address.id)).tags).toContain('mooring-keep');
      await deleteAsPredicted(stage, 'one', one.address, 'stays');
      await succeeded(mooring(stage.plane, 'keep', '--undo', '--yes', `${stage.team.namespace}/two`));
      await deleteAsPredicted(stage, 'two', two.address, 'released');
      await stage.controllerAtRest();
      await stage.team.delete('inner');
    },
  },
  {
    name: 'keep -A does not make the controller take a load balancer back from another cluster',
    async play(stage) {
      const web = await stage.serve('web');
      await stage.team.verdict(web.service, web.balancer, 'owned');
      const heir = await stage.sibling('green');
      const theirs = await heir.serve('web', { annotations: { [ANNOTATIONS.id]: web.balancer.id } });
      await heir.judge.want(...theirs.all);
      // A look between the new name and the new members finds it foreign too, with the address still at risk.
      await expectEventually(async () => {
        const address = await stage.team.verdict(web.service, web.address, 'foreign');
        expect(address.releasedByController).toBeUndefined();
      }, PATIENCE);
      expect(await succeeded(mooring(stage.plane, 'keep', '-A'))).toContain('was not annotated');
      await stage.team.verdict(web.service, web.address, 'kept');
      expect(await isAnnotated(stage, 'web')).toBe(false);
      expect(await heir.members(web.balancer)).toMatchObject([{ address: heir.node.address }]);
      await stage.abandon(web);
    },
  },
  {
    name: 'keep -A fails halfway through a takeover, when the controller may still release the address',
    async play(stage) {
      const web = await stage.serve('web');
      await stage.team.verdict(web.service, web.balancer, 'owned');
      await stage.killController();
      const name = web.balancer.name.replace(`_${stage.clusterName}_`, '_green_');
      await stage.user.loadBalancers.update(web.balancer.id, { name, tags: [name] });
      await stage.judge.want(web.balancer, web.address, ...web.listeners);
      await stage.team.verdict(web.service, web.balancer, 'foreign');
      expect(await mooring(stage.plane, 'keep', '-A')).toMatchObject({
        code: 1,
        stderr: expect.stringContaining('Deleting the Service can still release its address'),
      });
      await stage.team.verdict(web.service, web.address, 'kept');
      expect(await isAnnotated(stage, 'web')).toBe(false);
      await stage.abandon(web);
    },
  },
  {
    name: 'an address is released by a controller whose cluster name Mooring was not given',
    async play(stage) {
      const { service, address } = await stage.serve('web');
      await stage.startController({ clusterName: 'renamed' });
      await stage.team.verdict(service, address, 'foreign');
      await deleteAsPredicted(stage, 'web', address, 'released');
    },
  },
  {
    name: 'in hold mode a kept address gets a warning, and no annotation',
    values: { mode: 'hold' },
    async play(stage) {
      const address = await keptFromEarlier(stage);
      const warning = await stage.team.event('web', 'AddressWillBeReleased', 'Warning');
      await eventually(
        async () => conditionOf(await stage.team.get('web'))?.message?.includes(warning),
        PATIENCE,
      );
      expect(await isAnnotated(stage, 'web')).toBe(false);
      await deleteAsPredicted(stage, 'web', address, 'released');
    },
  },
];

testScenarios(predictions);
