/** One address as a person asks about it: whose it is, and what will happen to it. Pure, and it judges nothing itself. */
import type { ServiceConvention } from '../conventions/convention.js';
import type { Mode } from '../kube/policy.js';
import { dnsHostnames, fullName, type Service } from '../kube/service.js';
import { allNames, type ClusterNames } from '../ownership/unit.js';
import type { Ruling, Verdict } from '../ownership/verdict.js';
import { isAddressKind, label, type Entry, type LoadBalancerRecord } from '../record/record.js';
import { Multimap } from '../support/multimap.js';
import { timestamp, unique } from '../support/values.js';
import type { Examined } from '../sweep/examine.js';
import type { View } from '../sweep/view.js';
import { outlookOf, type Outlook } from './outlook.js';

export type State = 'inUse' | 'kept' | 'leaked' | 'releasing' | 'idle' | 'unproven' | 'unchecked';

/** An item of `addresses -o json`. Fields may be added, never changed. */
export interface Account extends Outlook {
  address: string;
  kind: string;
  id: string;
  name: string | null;
  description: string | null;
  state: State;
  /** The Services of this cluster that have it, as `namespace/name`. */
  services: string[];
  /** Whatever else refers to it, such as a Service that waits for it. */
  otherUsers: string[];
  attachedTo: string | null;
  /** Whom the controller's marks name. */
  madeFor: string | null;
  since: string | null;
  verdict: Verdict | 'orphan';
  reason: string;
  message: string;
  hostnames: string[];
}

export interface AccountFacts {
  view: View;
  conventions: readonly ServiceConvention[];
  clusterNames: ClusterNames;
  mode: Mode | undefined;
  isComplete: boolean;
  namespace?: string;
}

interface Recorded {
  record: LoadBalancerRecord;
  entry: Entry;
}

/** The sweep's reasons that say only that a Service or a record has a say. A record then knows more. */
const DEFERRING = ['InUse', 'LeftToOthers'];

export class Accounts {
  private readonly services: Map<string, Service>;
  private readonly recorded = new Multimap<Recorded>();
  private readonly clusterNames: string[];

  constructor(private readonly facts: AccountFacts) {
    this.services = new Map(facts.view.services.map((service) => [service.uid, service]));
    this.clusterNames = allNames(facts.clusterNames);
    for (const record of facts.view.records.filter(({ spec }) => !spec.withdrawn)) {
      // A record also lists what merely bears its Service's name.
      const own = record.status.resources.filter(
        ({ proof, gone, address = '' }) => !gone && (proof ?? record.spec.addresses.includes(address)),
      );
      for (const entry of own) this.recorded.add([entry.id], { record, entry });
    }
  }

  of(examined: Examined): Account {
    const { resource, evidence } = examined;
    const recorded = this.recordedOf(examined);
    const services = this.servicesOf(examined);
    const names = services.map(fullName);
    const [foremost] = recorded;
    const ruling: Ruling = foremost && DEFERRING.includes(examined.reason) ? foremost.entry : examined;
    const isOrphan = examined.verdict === 'owned';
    const isUsed = evidence.usedBy.length > 0 || recorded.some(({ record }) => !record.spec.teardown);
    const state = stateOf(examined, ruling, { isUsed, isComplete: this.facts.isComplete });
    const hostnames = unique([
      ...services.flatMap(dnsHostnames),
      ...recorded.flatMap(({ record: { spec } }) => (spec.teardown ? (spec.hostnames ?? []) : [])),
    ]);
    const isDoubted = isOrphan && state !== 'leaked';
    return {
      address: resource.address ?? '',
      kind: resource.kind,
      id: resource.id,
      name: resource.name || null,
      description: resource.description || null,
      state,
      services: names,
      otherUsers: evidence.usedBy.filter((user) => !names.includes(user)),
      attachedTo: attachmentOf(examined) ?? null,
      madeFor: this.madeFor(examined) ?? null,
      since: sinceOf(examined, services),
      verdict: isDoubted ? 'unknown' : isOrphan ? 'orphan' : ruling.verdict,
      reason: isDoubted ? 'Unreadable' : isOrphan ? 'Orphaned' : ruling.reason,
      message: isDoubted ? 'it looks leaked, but not everything could be read' : ruling.message,
      hostnames,
      ...outlookOf({
        ...this.facts,
        clusterNames: this.clusterNames,
        examined,
        ruling,
        state,
        isRecorded: foremost !== undefined,
        services,
      }),
    };
  }

  /** Another cluster's namespace of the same name is not the one that is asked about. */
  isInNamespace(examined: Examined): boolean {
    const { namespace } = this.facts;
    if (namespace === undefined) return true;
    const peers = examined.users.flatMap(({ peer, isDoubtful }) => (isDoubtful ? [] : (peer ?? [])));
    const named = [...peers, ...this.recordedOf(examined).map(({ record }) => record.spec.service)];
    // Once a Service has the address, whom it was first made for no longer matters.
    return named.length > 0
      ? named.some((service) => service.namespace === namespace)
      : !this.isMadeElsewhere(examined) && (examined.owner?.startsWith(`${namespace}/`) ?? false);
  }

  /** A live Service's record comes before that of one that is leaving, and one with proof before one without. */
  private recordedOf({ resource }: Examined): Recorded[] {
    const rank = ({ record, entry }: Recorded): number =>
      (record.spec.teardown ? 2 : 0) + (entry.proof ? 0 : 1);
    return this.recorded.get(resource.id).toSorted((a, b) => rank(a) - rank(b));
  }

  private servicesOf(examined: Examined): Service[] {
    const uids = [
      ...examined.users.flatMap(({ peer, isDoubtful, isWaiting }) =>
        isDoubtful || isWaiting ? [] : (peer?.uid ?? []),
      ),
      ...this.recordedOf(examined).map(({ record }) => record.uid),
    ];
    return unique(uids).flatMap((uid) => this.services.get(uid) ?? []);
  }

  private isMadeElsewhere({ part: { mark }, verdict }: Examined): boolean {
    return (
      verdict === 'foreign' || (mark?.cluster !== undefined && !this.clusterNames.includes(mark.cluster))
    );
  }

  private madeFor(examined: Examined): string | undefined {
    const { owner, part } = examined;
    if (owner === undefined || !this.isMadeElsewhere(examined)) return owner;
    const cluster = part.mark?.cluster;
    return `${owner} of ${cluster && !this.clusterNames.includes(cluster) ? `cluster ${cluster}` : 'another cluster'}`;
  }
}

function stateOf(
  examined: Examined,
  { verdict }: Ruling,
  { isUsed, isComplete }: { isUsed: boolean; isComplete: boolean },
): State {
  const { resource, part, evidence } = examined;
  if (examined.verdict === 'owned') return isComplete ? 'leaked' : 'unchecked';
  if (isUsed) return 'inUse';
  if (verdict === 'owned') return 'releasing';
  if (verdict === 'unknown') return 'unchecked';
  if (verdict === 'unproven' && !evidence.elsewhere) return 'unproven';
  // What is kept on a load balancer that no Service has serves nobody. On a server, it does.
  if (verdict === 'kept' && !part.attachedTo && !resource.otherUse) return 'kept';
  return attachmentOf(examined) === undefined ? 'idle' : 'inUse';
}

function attachmentOf({ resource, part, unit }: Examined): string | undefined {
  const [head] = unit.parts;
  if (!isAddressKind(resource.kind)) return label(resource);
  if (head !== part) return label(head.resource);
  return resource.parent
    ? label({ kind: 'port', id: resource.parent })
    : resource.otherUse?.replace(/ uses it$/, '');
}

/** No cloud records when an address was attached. A use began no earlier than both the Service and the address. */
function sinceOf(
  { resource: { createdAt, updatedAt } }: Examined,
  services: readonly Service[],
): string | null {
  const first = Math.min(...services.map((service) => service.createdAt));
  const time = services.length > 0 ? Math.max(first, createdAt ?? 0) : (updatedAt ?? createdAt);
  return time === undefined ? null : timestamp(time);
}
