/** A cluster restored from a backup has a new ID, so what its Services use is still tagged as another cluster's. */
import type { Resource } from '../clouds/cloud.js';
import { saveRecord } from '../record/api.js';
import type { Entry, LoadBalancerRecord } from '../record/record.js';
import { isConflict } from '../kube/api.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import { clusterTag, isServiceTag, taggedClusters } from '../ownership/tags.js';
import { Multimap } from '../support/multimap.js';
import type { Case } from './examine.js';
import { identity } from './listing.js';
import { casesAt, viewOf, type Scan, type Site, type Terrain } from './scan.js';
import { connectTo } from './sweep.js';
import type { Reachable, View } from './view.js';

export interface Adoption {
  site: Site;
  judged: Case;
  service: Service;
  /** Absent until the guard runs. Adopting again then gives the record its proof. */
  record: LoadBalancerRecord | undefined;
}

const MOST_CONFLICTS = 5;

/** In the order of creation: while a load balancer is another cluster's, so is the address on it. */
export const findAdoptions = ({ sites, view }: Scan, oldId: string, newId: string): Adoption[] =>
  sites.flatMap((site) => adoptionsAt(site, site.cases.toReversed(), view, { oldId, newId }));

function adoptionsAt(
  site: Site,
  cases: readonly Case[],
  { services, records }: View,
  { oldId, newId }: { oldId: string; newId: string },
): Adoption[] {
  const showing = new Multimap<Service>();
  for (const service of services.filter(wantsLoadBalancer)) showing.add(service.addresses, service);
  const recordOf = new Map(records.map((record) => [record.uid, record]));

  return cases.flatMap((judged) => {
    const { resource, bound = [], usedBy = [], brought, taken, tagBearer = resource } = judged.suspect;
    const taggedBy = taggedClusters(tagBearer.tags ?? []);
    const hasThirdParty = taggedClusters(judged.evidence.tags).some((id) => id !== oldId && id !== newId);
    if (taggedBy.length === 0 || hasThirdParty || brought || taken) return [];

    // A private address can be anyone's, so the controller's marks must agree with the status.
    const users = [resource, ...bound]
      .flatMap(({ address = '' }) => showing.get(address))
      .filter((service) => usedBy.includes(fullName(service)));
    const [service] = users;
    if (!service) return [];

    const record = recordOf.get(service.uid);
    const isProven = users.some(({ uid }) =>
      recordOf.get(uid)?.status.resources.some(({ id, proof }) => id === resource.id && proof),
    );
    const isUnfinished = record !== undefined && !isProven;
    return taggedBy.includes(oldId) || isUnfinished ? { site, judged, service, record } : [];
  });
}

/**
 * The new tag goes on before the old one comes off, and the record is written last, because the guard drops its proof
 * of anything with another cluster's tag. A run that is cut short is finished by the next.
 * Returns false if a fresh look no longer supports the adoption.
 */
export async function adopt(
  { site, judged }: Adoption,
  oldId: string,
  terrain: Terrain & { cluster: Reachable },
): Promise<boolean> {
  const { cluster } = terrain;
  const { resource, bound = [] } = judged.suspect;
  for (let conflicts = 0; ; conflicts += 1) {
    const session = await connectTo(site);
    if (judged.sweeper) await site.listing.refresh(session, judged.sweeper, [resource, ...bound]);
    const view = await viewOf(terrain);
    if (view.problems.length > 0) throw new Error(view.problems.join('; '));
    const fresh = adoptionsAt(site, casesAt(site, view, cluster.id), view, { oldId, newId: cluster.id }).find(
      (each) => identity(each.judged.suspect.resource) === identity(resource),
    );
    if (!fresh) return conflicts > 0;

    const { suspect } = fresh.judged;
    const bearer = suspect.tagBearer ?? suspect.resource;
    const { tags = [] } = bearer;
    if (tags.includes(clusterTag(oldId))) {
      const known = new Set(view.records.map(({ spec }) => spec.fipTag));
      await session.addTag(bearer, clusterTag(cluster.id));
      for (const tag of tags) if (isServiceTag(tag) && !known.has(tag)) await session.removeTag(bearer, tag);
      await session.removeTag(bearer, clusterTag(oldId));
    }
    try {
      const handed = bearer === suspect.resource ? [bearer] : [suspect.resource, bearer];
      if (fresh.record) await saveRecord(cluster.api, handedOver(fresh.record, handed, site));
      return true;
    } catch (error) {
      if (!isConflict(error) || conflicts >= MOST_CONFLICTS) throw error;
    }
  }
}

/** The resources are older than the restored Service, so the controller's marks alone could never prove them its own. */
function handedOver(
  record: LoadBalancerRecord,
  resources: readonly Resource[],
  { scope }: Site,
): LoadBalancerRecord {
  const handed = resources.map(({ kind, id, name, address, description, parent }): Entry => ({
    ...{ kind, id, address, parent },
    name: name || undefined,
    description: description || undefined,
    verdict: 'owned',
    reason: 'HandedOver',
    message: 'adopted from an earlier cluster',
    proof: 'HandedOver',
  }));
  const others = record.status.resources.filter(({ id }) => !handed.some((entry) => entry.id === id));
  const status = { ...record.status, scope: record.status.scope ?? scope, resources: [...others, ...handed] };
  return { ...record, status };
}
