/** A cluster and its project, built by hand, as a drain's survey would find them. */
import { occm } from '../../../src/conventions/occm/index.js';
import { asWatched, forecast, leavingUnrecorded } from '../../../src/drain/forecast.js';
import { leftovers } from '../../../src/drain/leftovers.js';
import { observe } from '../../../src/guard/observation.js';
import { planRegistration } from '../../../src/guard/registration.js';
import { Nodes } from '../../../src/kube/node.js';
import { BALANCER_ID, CONTROLLER_FINALIZER, EPOCH, service, settings } from '../../support/builders.js';
import { ADDRESS, balancer, examined, NODE_PORT, NODES } from '../ownership/project.js';

export const SCOPE = { project: 'demo', region: 'one' };
const NOW = EPOCH + 2e6;

/** An annotation counts only if it has a UUID. */
export const idOf = (short) => `${short}000000-0000-4000-8000-000000000000`;

export const made = ({ id = 'aa', ...changes } = {}) => balancer({ id: idOf(id), tags: [], ...changes });

/** A Service that the controller serves with the load balancer `aa`. Its name is its UID. */
export const served = (name = 'web', changes = {}) =>
  service({
    ...{ uid: name, name, addresses: [ADDRESS], finalizers: [CONTROLLER_FINALIZER] },
    ...{ annotations: { [BALANCER_ID]: idOf('aa') }, ...changes },
  });

/** `earlier` is the survey whose records were stored. */
export function surveyOf(
  services,
  resources,
  { nodes = NODES, earlier = undefined, convention = occm } = {},
) {
  const found = [...resources, NODE_PORT];
  const stored = (earlier?.observations ?? []).map(({ record, learned }) => ({ ...record, status: learned }));
  const records = [...new Set([...services, ...stored].map(({ uid }) => uid))].flatMap((uid) => {
    const [service, saved] = [services, stored].map((all) => all.find((each) => each.uid === uid));
    const { effects } = planRegistration({
      ...{ uid, service, stored: saved, final: undefined, conventions: [convention], now: NOW },
      ...{ settings: settings(), isTagTaken: () => false },
      newServiceTag: () => `mooring-svc-${uid.padEnd(20, 'a').slice(0, 20)}`,
    });
    return effects.find(({ type }) => type === 'saveRecord')?.record ?? saved ?? [];
  });
  const view = { services, records, nodes: new Nodes(nodes), objects: new Map(), problems: [] };
  const cluster = asWatched(view, 0, NOW);
  const read = { scope: SCOPE, found };
  const clusterNames = { current: 'prod', former: [], isEnding: true };
  const cases = records.map((record) => ({
    read,
    present: observe({ record, cluster, convention, clusterNames, settings: settings(), now: NOW }, read),
  }));
  const { items, ...plan } = forecast(cases, view);
  const swept = examined(found, { nodes, services, conventions: [convention] });
  return {
    ...{ ...plan, scope: SCOPE, services, stored, problems: [], unaccounted: [] },
    ...{ resources: found, examined: swept, nodes: view.nodes },
    observations: cases.map(({ present }) => present),
    items: [...items, ...leftovers(swept, items, ['prod'], leavingUnrecorded(view, [convention]))],
  };
}

export const outcomes = ({ items }) =>
  Object.fromEntries(items.map(({ resource, outcome }) => [resource.id.replace(idOf(''), ''), outcome]));
