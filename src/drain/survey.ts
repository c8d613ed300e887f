/** One look at the cluster and the whole project. It writes nothing. */
import { describeScope, type Scope } from '../clouds/cloud.js';
import type { CloudProvider } from '../clouds/provider.js';
import { serviceConventions, type CloudAccess } from '../conventions/convention.js';
import { gather } from '../guard/gather.js';
import { observe, type Observation } from '../guard/observation.js';
import { planRegistration } from '../guard/registration.js';
import type { Settings } from '../guard/settings.js';
import { snapshotOf } from '../guard/snapshot.js';
import type { KubeApi } from '../kube/api.js';
import { listAll } from '../kube/cache.js';
import { attempt } from '../kube/connect.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import { allNames } from '../ownership/unit.js';
import type { RecordStore } from '../record/api.js';
import { isInert, label, unmatchedAddresses, type LoadBalancerRecord } from '../record/record.js';
import { newServiceTag } from '../record/service-tag.js';
import type { Clock } from '../support/clock.js';
import { listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { Scan } from '../sweep/scan.js';
import { byUid, type View } from '../sweep/view.js';
import { asWatched, forecast, leavingUnrecorded, type Case, type Forecast } from './forecast.js';
import { nameMatch, projectMatch, type IdentityFacts } from './identity.js';
import { leftovers } from './leftovers.js';
import { readIdentity, type Identity } from './store.js';

export interface SurveyOptions extends CloudAccess {
  api: KubeApi;
  store: RecordStore;
  settings: Settings;
  provider: Pick<CloudProvider<never>, 'scopeOfNode' | 'blocks' | 'unreadBlockers'>;
  installedName: string | undefined;
  /** The person vouches for whatever nothing confirms. */
  trustsSettings: boolean;
  clock: Clock;
  onProgress: (activity: string) => void;
}

export interface Survey extends Forecast {
  scope: Scope | undefined;
  /** Every Service that has or had a load balancer, as it is now. */
  services: Service[];
  /** One for each Service that Mooring can judge, and for each record of one that has gone. */
  observations: Observation[];
  /** As they are in the store. */
  stored: LoadBalancerRecord[];
  /** Set once the project is confirmed. */
  identity: Identity | undefined;
  /** With any of these, nothing may be deleted and nothing is certain. */
  problems: string[];
  /** The addresses in a Service's status that nothing in the project has ever been seen to have. */
  unaccounted: string[];
}

export async function survey(options: SurveyOptions): Promise<Survey> {
  const { api, settings, clock, conventions, provider, trustsSettings } = options;
  const { clusterId, maxReadAge } = settings;
  const scan = await Scan.run({ ...options, clusterId, maxReadAge, cluster: { api, id: clusterId } });
  const { scope, resources, examined } = scan;
  const { stored, inert } = await readRecords(options);
  const problems = unique([...scan.problems, ...inert]);
  if (!scope || problems.length > 0) {
    const nothing = { items: [], spared: new Map<string, string>(), toAnnotate: new Set<string>() };
    const services = scan.view.services.filter(({ isLoadBalancer }) => isLoadBalancer);
    return {
      ...nothing,
      scope,
      services,
      observations: [],
      stored,
      identity: undefined,
      problems,
      unaccounted: [],
    };
  }

  options.onProgress("Judging each Service's resources");
  const view: View = { ...scan.view, records: upToDate(stored, scan.view.services, options) };
  const cluster = asWatched(view, api.clockOffset(), clock.now());
  const reader = snapshotOf(await scan.connect(), resources);
  const cases: Case[] = [];
  for (const convention of serviceConventions(options)) {
    for (const record of view.records.filter(({ spec }) => spec.convention === convention.name)) {
      const target = { record, cluster, convention, clusterNames: options.clusterNames() };
      const read = await gather(reader, target);
      cases.push({ read, present: observe({ ...target, settings, now: clock.now() }, read) });
    }
  }
  const observations = cases.map(({ present }) => present);
  const { items, spared, toAnnotate } = forecast(cases, view);
  const services = view.services.filter(({ uid, isLoadBalancer }) => isLoadBalancer || cluster.record(uid));
  for (const service of services) {
    if (wantsLoadBalancer(service) && !cluster.record(service.uid))
      spared.set(service.uid, whyNotOurs(service, options));
  }

  const isNamed = conventions.some(({ defaultClusterName }) => defaultClusterName !== undefined);
  const names = isNamed ? allNames(options.clusterNames()) : [];
  const facts: IdentityFacts = {
    ...{ scope, names, observations, stored, examined, resources },
    installedName: options.installedName,
    earlier: await readIdentity(api, clusterId),
    nodes: view.nodes,
    nodeScopes: view.nodes.providerIDs.flatMap((id) => provider.scopeOfNode?.(id) ?? []),
  };
  const [project, name] = [projectMatch(facts), nameMatch(facts)];
  const objections = [project, name].flatMap((match) => {
    if (match.is === 'wrong') return match.why;
    return match.is === 'doubtful' && !trustsSettings
      ? `${match.why}; if all is right, pass --trust-settings`
      : [];
  });
  const clusterName = name.is === 'confirmed' ? names[0] : undefined;

  return {
    ...{ scope, services, observations, stored, spared, toAnnotate },
    items: [
      ...items,
      ...leftovers(examined, items, names, leavingUnrecorded(view, serviceConventions(options))),
    ],
    identity:
      project.is === 'confirmed' ? { formatVersion: 1, clusterID: clusterId, clusterName, scope } : undefined,
    problems: unique([...objections, ...observations.flatMap(whyUnjudged)]),
    unaccounted: observations.flatMap((each) => unaccountedFor(each, scope)),
  };
}

async function readRecords(
  options: SurveyOptions,
): Promise<{ stored: LoadBalancerRecord[]; inert: string[] }> {
  const { api, store, settings, conventions } = options;
  const schema = store.schema(
    settings.clusterId,
    conventions.map(({ name }) => name),
  );
  const { items } = await attempt('read the records', listAll(api, store.path, schema, store.labelSelector));
  return {
    stored: items.flatMap((record) => (isInert(record) ? [] : record)),
    inert: items
      .filter(isInert)
      .map(({ uid, inert }) => `record ${uid} is inert: ${inert}; mend that, or delete the record`),
  };
}

/** The records as the guard would write them, without writing them. */
function upToDate(
  stored: readonly LoadBalancerRecord[],
  services: readonly Service[],
  options: SurveyOptions,
): LoadBalancerRecord[] {
  const [recordOf, serviceOf] = [byUid(stored), byUid(services)];
  return unique([...serviceOf.keys(), ...recordOf.keys()]).flatMap((uid) => {
    const { effects } = planRegistration({
      uid,
      service: serviceOf.get(uid),
      final: undefined,
      stored: recordOf.get(uid),
      conventions: serviceConventions(options),
      settings: options.settings,
      now: options.clock.now(),
      isTagTaken: (tag) => stored.some(({ spec }) => spec.fipTag === tag),
      newServiceTag,
    });
    const record = effects.find((effect) => effect.type === 'saveRecord')?.record ?? recordOf.get(uid);
    return record && !record.spec.withdrawn ? record : [];
  });
}

/** Mooring could not say what deleting such a Service releases, nor confirm that it went. */
function whyNotOurs(service: Service, options: SurveyOptions): string {
  const { loadBalancerClass } = service;
  const other = serviceConventions(options)
    .map((each) => each.leavesTo?.(service))
    .find(Boolean);
  if (other) return `${other} serves it, and Mooring cannot confirm its clean-up`;
  if (loadBalancerClass && !options.settings.loadBalancerClasses.includes(loadBalancerClass))
    return `its class ${loadBalancerClass} is not in --load-balancer-classes`;
  return options.cloud.whyDisabled ?? 'no controller in --conventions serves it';
}

function whyUnjudged({ unreadable, findings }: Observation): string[] {
  const unchecked = findings.filter(({ verdict }) => verdict === 'unknown').slice(0, 1);
  return [
    unreadable ?? [],
    unchecked.map(({ resource, message }) => `cannot judge ${label(resource)}: ${message}`),
  ].flat();
}

/** If anything of the Service's was here, so was its address. A stuck delete has often got as far as that. */
function unaccountedFor({ record, learned }: Observation, scope: Scope): string[] {
  if (learned.resources.some(({ proof }) => proof)) return [];
  const addresses = listed(unmatchedAddresses({ ...record, status: learned }));
  return addresses
    ? [
        `nothing in ${describeScope(scope)} was seen to have ${addresses}, the address of Service ${fullName(record.spec.service)}`,
      ]
    : [];
}
