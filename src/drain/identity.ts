/**
 * From the wrong project, or under the wrong name, a cluster seems to own nothing. So a drain needs a sign that
 * its kubeconfig, its cluster name and its credentials all mean the same cluster. Pure.
 */
import { describeScope, type Resource, type Scope } from '../clouds/cloud.js';
import type { Observation } from '../guard/observation.js';
import type { Nodes } from '../kube/node.js';
import { label, type LoadBalancerRecord } from '../record/record.js';
import { listed } from '../support/text.js';
import { sameJson, unique } from '../support/values.js';
import type { Examined } from '../sweep/examine.js';
import { serves } from './forecast.js';
import { neighboursIn } from './leftovers.js';
import type { Identity } from './store.js';

export interface IdentityFacts {
  scope: Scope;
  /** Empty where the controller marks nothing with a name that a person gives. */
  names: readonly string[];
  installedName: string | undefined;
  earlier: Identity | undefined;
  observations: readonly Observation[];
  stored: readonly LoadBalancerRecord[];
  examined: readonly Examined[];
  resources: readonly Resource[];
  nodes: Nodes;
  nodeScopes: readonly Scope[];
}

/** Nothing overrides `wrong`. A person can vouch for what is `doubtful`, and what is `moot` makes no difference. */
export type Match = { is: 'confirmed' | 'moot' } | { is: 'wrong' | 'doubtful'; why: string };

const CONFIRMED: Match = { is: 'confirmed' };

export function projectMatch(facts: IdentityFacts): Match {
  const { scope, earlier, observations, nodeScopes, nodes, resources, examined } = facts;
  const wrong = (sign: string, real: Scope): Match => ({
    is: 'wrong',
    why: `${sign} ${describeScope(real)}, but the credentials are for ${describeScope(scope)}`,
  });
  if (earlier)
    return sameJson(earlier.scope, scope) ? CONFIRMED : wrong('this drain began in', earlier.scope);
  if (nodeScopes[0]) {
    const isHere = nodeScopes.some(
      ({ project, region }) => project === scope.project && region === scope.region,
    );
    return isHere ? CONFIRMED : wrong('the Nodes run in', nodeScopes[0]);
  }

  const hasOwnHere = observations.some(
    ({ learned, findings, record }) =>
      learned.resources.some(({ proof }) => proof) ||
      findings.some((finding) => finding.resource.project === scope.project && serves(finding, record)),
  );
  if (hasOwnHere) return CONFIRMED;
  const doubtful = (lack: string): Match => ({
    is: 'doubtful',
    why: `${describeScope(scope)} has ${lack}, so the credentials or the context may be another cluster's`,
  });
  if (observations.some(({ record: { spec } }) => spec.addresses.length + spec.wishes.references.length > 0))
    return doubtful("nothing of any Service's here");
  const hasServers = resources.some(({ parent }) => nodes.runOn(parent));
  if (hasServers || examined.some(({ isTagged }) => isTagged)) return CONFIRMED;
  return doubtful(
    nodes.anyServer() ? 'no server of any Node here' : 'nothing that a Service or a Node here names',
  );
}

export function nameMatch(facts: IdentityFacts): Match {
  const { names, installedName, earlier, observations, stored, examined } = facts;
  if (names.length === 0) return { is: 'moot' };
  const served = observations.flatMap(({ findings, record, convention }) =>
    findings
      .filter((finding) => serves(finding, record) && finding.placement.elsewhere === undefined)
      .flatMap(({ resource }) => convention.clusterNameOn(resource, record.spec.service) ?? []),
  );
  const recorded = stored.flatMap(({ status }) =>
    status.resources.some(({ proof }) => proof === 'ControllerMarks') ? status.clusterNames : [],
  );
  const signs: [sign: string, names: (string | undefined)[]][] = [
    ["this cluster's Services are served under the name", served],
    ['Mooring is installed here under the name', [installedName]],
    ['this drain began under the name', [earlier?.clusterName]],
    ["this cluster's records have the name", recorded],
  ];
  for (const [sign, found] of signs) {
    const real = unique(found.flatMap((name) => name ?? []));
    if (real.some((name) => names.includes(name))) return CONFIRMED;
    if (real.length > 0)
      return {
        is: 'wrong',
        why: `${sign} ${listed(real)}, not ${listed(names)}; check --cluster-name and the context`,
      };
  }

  const named = examined.filter(
    ({ part, verdict }) => part.mark?.cluster !== undefined && verdict !== 'kept',
  );
  const bearsName = ({ part }: Examined): boolean => names.includes(part.mark?.cluster ?? '');
  if (named.some((each) => bearsName(each) && each.placement.tie === 'nodes')) return CONFIRMED;
  // What all Services shared is deleted for its name, with no Service to bear that out.
  const untied = examined.find(
    ({ unit, verdict, placement }) => unit.servesAll && verdict === 'owned' && placement.tie !== 'nodes',
  );
  if (untied) return unconfirmed(names, untied, 'has that name and is on no Node here');
  const isNeighbours = neighboursIn(examined);
  // Either this name is a neighbour's, or what bears another name may be this cluster's.
  const odd = named.find((each) =>
    bearsName(each) ? isNeighbours(each) : !isNeighbours(each) && each.reason !== 'InUse',
  );
  if (!odd) return { is: 'moot' };
  const sign = bearsName(odd)
    ? 'has that name and serves another cluster'
    : `has the name ${odd.part.mark?.cluster ?? ''}`;
  return unconfirmed(names, odd, sign);
}

const unconfirmed = (names: readonly string[], { resource }: Examined, sign: string): Match => ({
  is: 'doubtful',
  why: `nothing shows that ${listed(names)} is this cluster's name, and ${label(resource)} ${sign}`,
});
