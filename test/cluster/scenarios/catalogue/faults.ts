/** Mooring must hold the Service while the cloud misbehaves, say why, and then finish unaided. */
import { setTimeout as delay } from 'node:timers/promises';
import { expect } from 'vitest';
import type { Call, Fault, Matcher } from '../../../lab/openstack/index.js';
import { eventually } from '../../../lab/wait.js';
import { expectHold } from '../harness/checks.js';
import { GRACE_MS, PATIENCE, type Service } from '../harness/cluster.js';
import { balancerName } from '../harness/marks.js';
import type { Scenario } from '../harness/scenario.js';
import type { Stage } from '../harness/stage.js';

const ANY_CALL = ({ service }: Call) => service !== 'identity';
const DELETES = { method: 'DELETE' };
const status = (code: number): Fault => ({ kind: 'status', status: code });

function injectIntoBoth({ gateway, controllerGateway }: Stage, matcher: Matcher, fault: Fault) {
  const [ours, theirs] = [gateway, controllerGateway].map((each) => each.inject(matcher, fault));
  return { ours, theirs, remove: () => [ours, theirs].forEach((each) => each.remove()) };
}

/** The controller is down when the fault ends, so the recovery is Mooring's own. */
async function recover(stage: Stage, services: Service[], mend: () => unknown) {
  await stage.killController();
  await mend();
  for (const service of services) await stage.released(service);
  await stage.startController();
}

interface Hold {
  name: string;
  calls?: Matcher;
  fault: Fault;
  reason?: string;
  /** Part of the condition's message. */
  why: string;
  slow?: boolean;
}

const holdsThrough = ({
  name,
  calls = ANY_CALL,
  fault,
  reason = 'CloudUnreadable',
  why,
  slow,
}: Hold): Scenario => ({
  name,
  slow,
  needsSimulator: true,
  async play(stage) {
    const { team, gateway } = stage;
    const { service } = await stage.serve('web');
    const injected = injectIntoBoth(stage, calls, fault);
    await team.delete('web');
    const graceEnd = Date.now() + GRACE_MS;
    await eventually(() => injected.theirs.hits > 0, PATIENCE);
    await expectHold(stage, 'web', reason, why);
    if (stage.mooring) {
      await eventually(() => gateway.calls.some((call) => call.fault && call.time > graceEnd), PATIENCE);
      await expectHold(stage, 'web', reason, why);
      if (reason !== 'Deleting') await team.event('web', reason);
    }
    await recover(stage, [service], injected.remove);
  },
});

const HOLDS: Hold[] = [
  { name: 'the cloud answers 401', fault: status(401), why: '401' },
  { name: 'the cloud answers 403', fault: status(403), why: '403', slow: true },
  {
    name: 'the cloud answers 403 to deletes',
    calls: DELETES,
    fault: status(403),
    reason: 'CloudRefused',
    why: '403',
  },
  {
    name: 'the cloud answers 409 to deletes',
    calls: DELETES,
    fault: status(409),
    reason: 'Deleting',
    why: 'busy or in use',
    slow: true,
  },
  {
    name: 'the cloud answers 429',
    fault: { kind: 'status', status: 429, retryAfterSeconds: 1 },
    why: '429',
    slow: true,
  },
  { name: 'Neutron answers 500', calls: { service: 'network' }, fault: status(500), why: '500', slow: true },
  { name: "a proxy's sign-in page comes with a 200", fault: { kind: 'html', status: 200 }, why: 'not JSON' },
  { name: "a proxy's page comes with a 404", fault: { kind: 'html', status: 404 }, why: '404', slow: true },
  { name: "a proxy's page comes with a 502", fault: { kind: 'html', status: 502 }, why: '502', slow: true },
  { name: 'connections hang', fault: { kind: 'hang' }, why: 'no (reply|answer)', slow: true },
  { name: 'replies are cut short', fault: { kind: 'cut-short' }, why: 'the connection was cut', slow: true },
  { name: "a listing's second page fails", fault: { kind: 'failing-second-page' }, why: '500', slow: true },
  {
    name: 'a 404 comes from the wrong path',
    fault: { kind: 'wrong-path' },
    why: '404 .*for the path itself',
  },
];

const OUTAGE = { services: 10, ms: 8000 };
/** Doubling from a quarter of a second gives six passes, and changes to a Service add a few. Polling gives 32. */
const MOST_PASSES = 12;

export const faults: Scenario[] = [
  ...HOLDS.map(holdsThrough),
  {
    name: 'the cloud ignores every filter',
    needsSimulator: true,
    async play(stage) {
      await stage.judge.want(...(await stage.serve('bystander')).all);
      const { service } = await stage.serve('web');
      // The controller sits this out: it would delete the first address listed, which Mooring cannot prevent.
      await stage.duringOutage([], async () => {
        const injected = injectIntoBoth(stage, ANY_CALL, { kind: 'ignore-filter' });
        await stage.team.delete('web');
        await stage.released(service);
        if (stage.mooring) expect(injected.ours.hits).toBeGreaterThan(0);
        injected.remove();
      });
    },
  },
  {
    name: 'the token expires in mid-teardown, while Keystone is down',
    needsSimulator: true,
    slow: true,
    async play(stage) {
      const { service } = await stage.serve('web');
      const logins = injectIntoBoth(stage, { service: 'identity' }, status(503));
      stage.controllerGateway.after(DELETES, () => stage.simulator.expireTokens(), { times: 1 });
      await stage.team.delete('web');
      await eventually(() => logins.theirs.hits > 0, PATIENCE);
      await expectHold(stage, 'web', 'CloudUnreadable', 'Keystone.*503');
      await recover(stage, [service], logins.remove);
    },
  },
  {
    name: 'the token expires after every delete',
    needsSimulator: true,
    slow: true,
    async play(stage) {
      await stage.serve('web');
      for (const gateway of stage.actors.keys()) gateway.after(DELETES, () => stage.simulator.expireTokens());
      await stage.deleteDuringOutage('web');
      if (stage.mooring) expect(stage.gateway.calls.map((call) => call.status)).toContain(401);
    },
  },
  {
    name: 'Octavia is missing from the catalog',
    needsSimulator: true,
    slow: true,
    async play(stage) {
      const { simulator, gateway, team } = stage;
      await stage.serve('web');
      const showOctavia = () => simulator.configure({ hideOctavia: false });
      stage.afterwards(showOctavia);
      // The judge logs in now, to keep a whole catalog. The controller cannot start without one.
      await stage.judge.inventory();
      await stage.duringOutage(['web'], async () => {
        simulator.configure({ hideOctavia: true });
        gateway.inject(ANY_CALL, status(401), { times: 1 });
        await team.delete('web');
        await expectHold(stage, 'web', 'CloudUnreadable', '(octavia|load-balancer)');
        showOctavia();
      });
    },
  },
  {
    name: 'a load balancer is stuck in PENDING_UPDATE',
    async play(stage) {
      const { service, balancer } = await stage.serve('web');
      const resume = stage.cloud.hold(balancer.id);
      await stage.user.loadBalancers.update(balancer.id, { tags: [...balancer.tags!, 'touched'] });
      await stage.team.delete('web');
      await stage.team.event('web', 'SyncLoadBalancerFailed');
      await expectHold(stage, 'web', 'Deleting', 'PENDING_UPDATE');
      await recover(stage, [service], async () => {
        resume();
        await stage.user.settled(balancer.id);
      });
    },
  },
  {
    name: 'one stuck Service does not delay another',
    needsSimulator: true,
    slow: true,
    // Longer than any wait here, so the other Service cannot have gone between two tries.
    values: { cloudTimeout: '10m' },
    async play(stage) {
      const { team } = stage;
      const stuck = await stage.serve('stuck');
      const other = await stage.serve('other');
      const isAboutStuck = ({ path, query }: Call) => `${path}?${query}`.includes(stuck.balancer.id);
      const injected = injectIntoBoth(stage, isAboutStuck, { kind: 'hang' });
      await team.delete('stuck');
      await eventually(
        () => injected.theirs.hits > 0 && (!stage.mooring || injected.ours.hits > 0),
        PATIENCE,
      );
      await team.delete('other');
      await stage.released(other.service);
      if (stage.mooring) expect(await team.isHeld('stuck')).toBe(true);
      await recover(stage, [stuck.service], injected.remove);
    },
  },
  {
    name: 'an outage brings backoff, not a storm',
    needsSimulator: true,
    slow: true,
    async play(stage) {
      const names = Array.from({ length: OUTAGE.services }, (_, index) => `web-${index}`);
      const services: Service[] = [];
      for (const name of names) services.push((await stage.serve(name)).service);
      const injected = injectIntoBoth(stage, ANY_CALL, status(503));
      const end = Date.now() + OUTAGE.ms;
      await Promise.all(names.map((name) => stage.team.delete(name)));
      // A slower machine makes fewer calls in this time, never more.
      await delay(OUTAGE.ms);
      for (const name of stage.mooring ? names : []) {
        await expectHold(stage, name, 'CloudUnreadable', '503');
        const passes = stage.gateway.calls.filter(
          ({ fault, time, query }) => fault && time < end && query.get('name') === balancerName(stage, name),
        );
        expect(passes.length).toBeGreaterThan(0);
        expect(passes.length).toBeLessThanOrEqual(MOST_PASSES);
      }
      await recover(stage, services, injected.remove);
    },
  },
];
