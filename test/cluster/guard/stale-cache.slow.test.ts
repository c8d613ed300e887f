import { ANNOTATIONS } from '../../lab/occm/index.js';
import { eventually } from '../../lab/wait.js';
import { behindApiProxy } from '../scenarios/harness/api-proxy.js';
import { PATIENCE } from '../scenarios/harness/cluster.js';
import type { Stage } from '../scenarios/harness/stage.js';
import { testsWithMooring } from '../../support/with-mooring.js';

const test = testsWithMooring({ values: { resync: '300ms' } });

/** Brings a teardown to the brink of deleting the address, and then lets the guard's watch of Services go silent. */
async function onTheBrink(stage: Stage) {
  const { gateway } = stage;
  const { promise: thawed, resolve: thaw } = deferred();
  let state = 'open';
  await behindApiProxy(stage, async (moment, { path }) => {
    if (state === 'open' || moment !== 'before' || path !== '/api/v1/services') return undefined;
    state = 'silent';
    return thawed;
  });

  const { address } = await stage.serve('web');
  await stage.killController();
  await stage.judge.want(address);
  const refusal = gateway.inject({ method: 'DELETE' }, { kind: 'status', status: 409 });
  await stage.deleteUnattended('web');
  await eventually(() => refusal.hits > 0, PATIENCE);
  state = 'closing';
  await eventually(() => state === 'silent', { ...PATIENCE, interval: 5 });

  /** Resolves with whether the guard tried to delete in the next few looks at the cloud. */
  const looks = async (count: number) => {
    const [from, hits] = [gateway.calls.length, refusal.hits];
    const made = () =>
      gateway.calls.slice(from).filter(({ query }) => query.has('description') || query.has('port_id'))
        .length;
    await eventually(
      () =>
        made() >= 2 * count ||
        gateway.calls.slice(from).some(({ method, forwarded }) => method === 'DELETE' && forwarded),
      PATIENCE,
    );
    return refusal.hits > hits;
  };
  return { address, refusal, looks, thaw };
}

function deferred() {
  let resolve!: () => void;
  const promise = new Promise<undefined>((done) => (resolve = () => done(undefined)));
  return { promise, resolve };
}

test('a wish to keep that only a fresh read of the Service shows spares the address', async (stage) => {
  const { refusal, looks, thaw } = await onTheBrink(stage);
  await stage.team.annotate('web', { [ANNOTATIONS.keepFloatingIp]: 'true' });
  await looks(1);
  refusal.remove();
  await looks(4);
  thaw();
});

test("nothing is deleted while the watch is silent, since it may hide another Service's claim", async (stage) => {
  const { address, refusal, looks, thaw } = await onTheBrink(stage);
  await eventually(async () => !(await looks(3)), PATIENCE);
  await stage.team.create('heir', { spec: { loadBalancerIP: address.floating_ip_address } });
  refusal.remove();
  await looks(4);
  thaw();
  await stage.team.gone('web');
  await stage.startController();
  await stage.judge.want(...(await stage.served('heir')).all);
});
