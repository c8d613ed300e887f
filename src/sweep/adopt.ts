/** A cluster restored from a backup has a new ID, so what its Services use is still tagged as another cluster's. */
import type { Resource, Scope } from '../clouds/cloud.js';
import { isConflict, type KubeApi } from '../kube/api.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import {
  clusterTag,
  isServiceTag,
  isWishTag,
  taggedClusters,
  TAKEN_TAG,
  wishTag,
} from '../ownership/tags.js';
import { saveRecord } from '../record/api.js';
import type { Entry, LoadBalancerRecord } from '../record/record.js';
import { Multimap } from '../support/multimap.js';
import { unique } from '../support/values.js';
import type { Examined } from './examine.js';
import type { Reexamined, Scan } from './scan.js';
import type { View } from './view.js';

export interface Adoption {
  examined: Examined;
  service: Service;
  /** Absent until the guard runs. Adopting again then gives the record its proof. */
  record: LoadBalancerRecord | undefined;
}

export interface Succession {
  oldId: string;
  newId: string;
}

const MOST_CONFLICTS = 5;

/** In the order of creation: while a load balancer is another cluster's, so is the address on it. */
export function findAdoptions(
  all: readonly Examined[],
  { services, records }: View,
  { oldId, newId }: Succession,
): Adoption[] {
  const showing = new Multimap<Service>();
  for (const service of services.filter(wantsLoadBalancer)) showing.add(service.addresses, service);
  const recordOf = new Map(records.map((record) => [record.uid, record]));

  return all.toReversed().flatMap((examined) => {
    const { resource, part, unit, evidence } = examined;
    const taggedBy = taggedClusters((part.tagBearer ?? resource).tags ?? []);
    const hasThirdParty = taggedClusters(evidence.tags).some((id) => id !== oldId && id !== newId);
    const isChanged = unit.addedTo ?? part.attachedTo ?? unit.parts.find(({ taken }) => taken);
    if (taggedBy.length === 0 || hasThirdParty || evidence.elsewhere || isChanged) return [];
    if (part.brought ?? unit.parts[0].brought) return [];

    // A private address can be anyone's, so the controller's marks must agree with the status.
    const marks = [...unit.parts.map(({ mark }) => mark), ...(unit.sharers ?? [])];
    const users = unit.parts
      .flatMap((each) => showing.get(each.resource.address ?? ''))
      .filter(
        (service) => unit.madeFor === 'pool' || marks.some((mark) => mark?.service === fullName(service)),
      );
    const [service] = users;
    if (!service) return [];

    const record = recordOf.get(service.uid);
    const isProven = users.some(({ uid }) =>
      recordOf.get(uid)?.status.resources.some(({ id, proof }) => id === resource.id && proof),
    );
    const isUnfinished = record !== undefined && !isProven;
    return taggedBy.includes(oldId) || isUnfinished ? { examined, service, record } : [];
  });
}

/**
 * Returns those that a fresh read still supported. A run that is cut short is finished by the next.
 * The records are written after all the tags, because the guard drops its proof of a load balancer while any part of
 * it has another cluster's tag.
 */
export async function adopt(
  adoptions: readonly Adoption[],
  scan: Scan,
  api: KubeApi,
  succession: Succession,
): Promise<Adoption[]> {
  const adopted: Adoption[] = [];
  for (const adoption of adoptions) if (await retag(adoption, scan, succession)) adopted.push(adoption);
  for (const adoption of adopted) await handOver(adoption, scan, api, succession);
  return adopted;
}

async function readAfresh(
  adoption: Adoption,
  scan: Scan,
  succession: Succession,
): Promise<Reexamined & { fresh: Adoption | undefined }> {
  const read = await scan.reexamine(adoption.examined);
  const [fresh] = findAdoptions(read.examined ? [read.examined] : [], read.view, succession);
  return { ...read, fresh };
}

/** The new tag goes on before the old one comes off. */
async function retag(adoption: Adoption, scan: Scan, succession: Succession): Promise<boolean> {
  const { oldId, newId } = succession;
  const { session, view, fresh } = await readAfresh(adoption, scan, succession);
  if (!fresh) return false;
  const bearer = fresh.examined.part.tagBearer ?? fresh.examined.resource;
  const { tags = [] } = bearer;
  if (!tags.includes(clusterTag(oldId))) return true;

  const known = view.records.flatMap(({ spec }) => [spec.fipTag, wishTag(spec.fipTag)]);
  // The old Service's wish stays until the new one's own is written, in case the backup was older than the wish.
  const hasOwnWish = tags.some((tag) => isWishTag(tag) && known.includes(tag));
  // The old cluster's guard took the restore for a takeover. Its tag would spare the resource for ever.
  const isObsolete = (tag: string): boolean =>
    tag === TAKEN_TAG || (!known.includes(tag) && (isServiceTag(tag) || (hasOwnWish && isWishTag(tag))));
  await session.addTag(bearer, clusterTag(newId));
  for (const tag of tags.filter(isObsolete)) await session.removeTag(bearer, tag);
  await session.removeTag(bearer, clusterTag(oldId));
  return true;
}

async function handOver(adoption: Adoption, scan: Scan, api: KubeApi, succession: Succession): Promise<void> {
  for (let conflicts = 0; ; conflicts += 1) {
    const { session, fresh } = await readAfresh(adoption, scan, succession);
    if (!fresh?.record) return;
    const { resource, part } = fresh.examined;
    try {
      await saveRecord(
        api,
        handedOver(fresh.record, unique([resource, part.tagBearer ?? resource]), session.scope),
      );
      return;
    } catch (error) {
      if (!isConflict(error) || conflicts >= MOST_CONFLICTS) throw error;
    }
  }
}

/** The resources are older than the restored Service, so the controller's marks alone could never prove them its own. */
function handedOver(
  record: LoadBalancerRecord,
  resources: readonly Resource[],
  scope: Scope,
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
