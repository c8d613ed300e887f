/** What will happen to an address. Where a Service has it, that is its fate when the Service goes. Pure. */
import { keepWishOf, type ServiceConvention } from '../conventions/convention.js';
import type { Mode } from '../kube/policy.js';
import { fullName, type Service } from '../kube/service.js';
import {
  controllerRelease,
  fateOf,
  leavingOf,
  type Fate,
  type Judged,
  type KeepWish,
} from '../ownership/fate.js';
import type { Ruling } from '../ownership/verdict.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import type { Examined } from '../sweep/examine.js';
import type { State } from './account.js';

export interface Outlook {
  /** A `sweepable` address is leaked: it stays until a sweep deletes it. */
  outcome: Fate['outcome'] | 'sweepable';
  /** The same for a person, with the reason. */
  outlook: string;
}

export interface OutlookInput {
  examined: Examined;
  /** The guard's verdict if it has one, and otherwise the sweep's. */
  ruling: Ruling & Pick<Judged, 'proof'>;
  isRecorded: boolean;
  state: State;
  services: readonly Service[];
  conventions: readonly ServiceConvention[];
  clusterNames: readonly string[];
  mode: Mode | undefined;
  isComplete: boolean;
  /** Set if only the Services of this namespace go. */
  namespace?: string;
}

const unknown = (why: string): Outlook => ({ outcome: 'unknown', outlook: `cannot tell: ${why}` });
const stays = (why: string): Outlook => ({ outcome: 'stays', outlook: `stays: ${why}` });

export function outlookOf(input: OutlookInput): Outlook {
  const { services, namespace, isComplete } = input;
  const leaving = services.filter((service) => service.namespace === (namespace ?? service.namespace));
  const outlook = leaving.length > 0 ? whenDeleted(leaving, input) : withoutService(input);
  // What was not read may be the very load balancer that takes the address with it.
  return isComplete || outlook.outcome === 'released' ? outlook : unknown('not everything could be read');
}

function whenDeleted(leaving: readonly Service[], input: OutlookInput): Outlook {
  const { examined, conventions, clusterNames } = input;
  const releasedByController = controllerRelease(examined, leavingOf(leaving, clusterNames)) ?? 'Never';
  const stranger = leaving.find(
    (service) =>
      service.isLoadBalancer &&
      (service.loadBalancerClass !== undefined || !conventions.some((each) => each.handles(service))),
  );
  if (stranger && releasedByController === 'Never' && !input.isRecorded)
    return unknown(`${fullName(stranger)} is served by a controller that Mooring does not know`);

  const judged: Judged = {
    ...onceUnused(input, releasedByController === 'WithService'),
    releasedByController,
    proof: input.isRecorded ? input.ruling.proof : undefined,
  };
  const { outcome, why, isOverruled } = fateOf(judged, wishOf(leaving, conventions), input.mode);
  const names = listed(leaving.map(fullName), 3);
  switch (outcome) {
    case 'released': {
      const when = input.state === 'releasing' ? 'is being released for good' : 'released for good';
      return { outcome, outlook: `${when} with ${names}${isOverruled ? `: ${why}` : ''}` };
    }
    case 'shared':
      return { outcome, outlook: `stays for now if ${names} goes: ${why}` };
    case 'stays':
      return stays(why);
    case 'unknown':
      return unknown(why);
  }
}

/** Being in use is no reason to spare an address whose users all go. Without a record, only the controller acts. */
function onceUnused({ ruling, isRecorded, examined }: OutlookInput, isLastUse: boolean): Ruling {
  if (ruling.verdict !== 'shared') return ruling;
  if (isLastUse) return { ...ruling, verdict: 'owned' };
  const left = examined.evidence.brought ?? 'the cloud controller leaves it, and Mooring has no record of it';
  return isRecorded ? ruling : { ...ruling, message: left };
}

/** The controller asks only the last Service to go, so a wish that some of them lack cannot be relied on. */
function wishOf(services: readonly Service[], conventions: readonly ServiceConvention[]): KeepWish {
  const [wish = 'None', ...others] = unique(
    services
      .filter(({ isLoadBalancer }) => isLoadBalancer)
      .map((service) => {
        const convention = conventions.find((each) => each.handles(service));
        return convention ? keepWishOf(service, convention) : 'None';
      }),
  );
  return others.length > 0 ? 'Misspelt' : wish;
}

function withoutService({ examined, ruling, state, mode, services }: OutlookInput): Outlook {
  const { part, owner, needsPlan, evidence } = examined;
  if (state === 'leaked') {
    const doubt = needsPlan ? `; but check first, since ${needsPlan}` : '';
    return { outcome: 'sweepable', outlook: `stays until a sweep releases it: ${ruling.message}${doubt}` };
  }
  if (state === 'releasing') {
    const { outcome, why } = fateOf({ ...ruling, releasedByController: 'Never' }, 'None', mode);
    return outcome === 'released'
      ? { outcome, outlook: 'is being released for good: its Service is gone' }
      : stays(why);
  }
  if (part.goesWith) return unknown(`it goes with ${part.goesWith}, which Mooring does not follow`);
  if (state === 'unchecked') return unknown(ruling.message);
  const isUsedUnseen = ruling.verdict === 'shared' && services.length === 0;
  const mayServeOthers =
    evidence.elsewhere ?? (ruling.verdict === 'foreign' || state === 'unproven' || isUsedUnseen);
  if (part.releasedAfter && mayServeOthers) {
    const service = owner ?? 'its Service';
    return unknown(`${ruling.message}; if ${service} lives in another cluster, it goes with that Service`);
  }
  return stays(ruling.message);
}
