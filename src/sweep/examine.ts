/** Judges a whole project. What is `owned` is the cluster's and wanted by nobody: an orphan. */
import type { Resource } from '../clouds/cloud.js';
import { identity } from '../clouds/follow.js';
import {
  NOT_THE_CONTROLLERS,
  servesServices,
  type ClusterFacts,
  type Convention,
} from '../conventions/convention.js';
import { fullName, uidName, wantsLoadBalancer } from '../kube/service.js';
import type { Assessment } from '../ownership/evidence.js';
import { assessorFor, isKnownAsOurs, judgeAll, knownSubnets, type Finding } from '../ownership/findings.js';
import { hasKeepTag, isMooringsTag } from '../ownership/tags.js';
import { allNames, resourcesOf, type ClusterNames, type Part, type Unit } from '../ownership/unit.js';
import type { SweepProof } from '../ownership/verdict.js';
import { referencesIn, type ClusterView } from '../record/references.js';
import { unique } from '../support/values.js';
import { isInUse, sortOut } from './in-use.js';
import { lifeOf, namesakesIn, namesOn, type Namesakes } from './life.js';
import { doubtsAboutNames, type NameDoubts } from './name-doubts.js';
import { claimOn, isTagged, ownerOf, whyPlanned, type SweepFacts } from './proof.js';
import { indexView, type View } from './view.js';

export interface Examined extends Finding<SweepProof> {
  /** Absent for a resource that has one of Mooring's tags, and is no part of any convention's unit. */
  convention: Convention | undefined;
  /** Whom its marks name: `namespace/name` for a Service. */
  owner: string | undefined;
  isTagged: boolean;
  /** Why only a reviewed plan may delete it. */
  needsPlan: string | undefined;
  /** The last change to anything in its unit, by the cloud's clock. */
  changedAt: number | undefined;
  /** The Services that are gone, and whose marks are still on it. */
  staleMarks: string[];
  /** What only the whole project shows. It is kept so that the check before a delete need judge only one unit. */
  whole: { nameDoubts: NameDoubts; subnets: readonly string[]; namesakes?: Namesakes };
}

export interface Examination {
  clusterId: string;
  project: string;
  conventions: readonly Convention[];
  clusterNames: ClusterNames;
  isClusterGone: boolean;
  /** Set for a gone cluster that has no ID: the names that it had. */
  goneNames?: readonly string[];
  resources: readonly Resource[];
  view: View;
  /** The identities of what was an orphan when this run began. */
  firstOrphans?: ReadonlySet<string>;
  /** Set if `resources` are only a part of the project. */
  whole?: Examined['whole'];
  /** Addresses to judge even if they bear no mark and no tag. They change no verdict on the others. */
  unmarked?: ReadonlySet<Resource>;
  /** Leaves out units that are wholly in use. That changes no verdict on the others. */
  omitsInUse?: boolean;
}

export function clusterFactsFor(
  convention: Convention,
  clusterNames: ClusterNames,
  view: View,
  goneNames?: readonly string[],
): ClusterFacts {
  const objects: ClusterFacts['objects'] = (source) => view.objects.get(source) ?? [];
  // No name of a gone cluster is current, so nothing is spared as that cluster's own.
  const names = goneNames
    ? { current: '', former: goneNames }
    : (convention.clusterNamesIn?.(objects) ?? clusterNames);
  return { names, nodes: view.nodes, objects };
}

/** Every resource that bears a controller's marks or a tag of Mooring's, in the order of deletion. */
export function examine(examination: Examination): Examined[] {
  const cluster = indexView(examination.view);
  const examined = new Map<string, Examined>();
  const inUse: Part[] = [];
  for (const convention of examination.conventions) {
    const facts = clusterFactsFor(
      convention,
      examination.clusterNames,
      examination.view,
      examination.goneNames,
    );
    const result = examineUnits(
      convention.read(examination.resources, facts),
      convention,
      cluster,
      examination,
    );
    for (const part of result.inUse) inUse.push(part);
    for (const each of result.examined) {
      const earlier = examined.get(identity(each.resource));
      // Where two conventions have marks on a resource, one reason to leave it is enough.
      const isBetter = !earlier || (isKnown(each) && (!isKnown(earlier) || earlier.verdict === 'owned'));
      if (isBetter) examined.set(identity(each.resource), each);
    }
  }
  for (const { resource } of inUse) examined.delete(identity(resource));
  const placed = (): Part[] => [...inUse, ...[...examined.values()].map(({ part }) => part)];
  // A load balancer's port carries its tags, and is no stray to a convention that knows no load balancers.
  for (const { resource, tagBearer } of placed()) {
    const bearer = tagBearer !== resource && tagBearer && examined.get(identity(tagBearer));
    if (bearer && !isKnown(bearer)) examined.delete(identity(bearer.resource));
  }

  const covered = new Set(placed().flatMap(({ resource, tagBearer }) => [resource, tagBearer]));
  const strays = examination.resources.filter(
    (resource) => !examination.goneNames && !covered.has(resource) && hasOurTag(resource, examination),
  );
  const discredited = "it has a tag of Mooring's, but not the marks of an enabled convention";
  const units = strays.map((resource): Unit => ({
    parts: [{ resource, role: 'core' }],
    asOrphan: { discredited },
  }));
  const unplaced = [...(examination.unmarked ?? [])]
    .filter((resource) => !covered.has(resource) && !hasOurTag(resource, examination))
    .map((resource): Unit => ({ parts: [{ resource, role: 'address', brought: NOT_THE_CONTROLLERS }] }));
  return [
    ...examined.values(),
    ...examineUnits([...units, ...unplaced], undefined, cluster, examination).examined,
  ];
}

const isKnown = ({ part }: Examined): boolean => part.mark !== undefined || part.brought === undefined;

const hasOurTag = ({ tags = [] }: Resource, { clusterId }: Examination): boolean =>
  tags.some((tag) => isMooringsTag(tag, clusterId));

function examineUnits(
  all: readonly Unit[],
  convention: Convention | undefined,
  cluster: ClusterView,
  examination: Examination,
): { examined: Examined[]; inUse: Part[] } {
  const {
    clusterId,
    project,
    view,
    isClusterGone,
    goneNames,
    firstOrphans,
    omitsInUse = false,
  } = examination;
  const services = convention && servesServices(convention) ? convention : undefined;
  const names = convention && clusterFactsFor(convention, examination.clusterNames, view, goneNames).names;
  const surroundings = {
    ...examination,
    clusterNames: names ? allNames(names) : [],
    references: referencesIn({ cluster, convention: services }),
    nodes: view.nodes,
    honoursKeep: convention?.keepAnnotation !== undefined,
  };
  const isListed = (part: Part, unit: Unit): boolean => {
    // A load balancer is listed for its port and listeners too, and for any Service's mark on it.
    if (part.isCascaded) return false;
    const hasSharers = part === unit.parts[0] && (unit.sharers?.length ?? 0) > 0;
    const hasTag = [part.resource, part.tagBearer ?? []].flat().some((each) => hasOurTag(each, examination));
    const isKept = !part.brought && hasKeepTag(part.resource.tags ?? []);
    return part.mark !== undefined || hasSharers || hasTag || isKept;
  };
  const isOfOtherName = (unit: Unit): boolean =>
    goneNames !== undefined &&
    namesOn(unit).length > 0 &&
    !namesOn(unit).some((name) => goneNames.includes(name));
  const units = all.filter((unit) => !isOfOtherName(unit) && unit.parts.some((part) => isListed(part, unit)));
  const subnets = examination.whole?.subnets ?? knownSubnets(units, surroundings);
  const isWanted = (part: Part, unit: Unit): boolean =>
    isListed(part, unit) || examination.unmarked?.has(part.resource) === true;
  const wanted = all.filter((unit) => unit.parts.some((part) => isWanted(part, unit)));
  const own = { clusterId, project };
  const isOmitted = (each: Assessment): boolean => omitsInUse && !goneNames && isInUse(each, own);
  const {
    open: assessments,
    weighed,
    inUse,
  } = sortOut(wanted, assessorFor(surroundings, subnets), isWanted, isOmitted);

  // A pool's controller assigns a port in memory first, and tells the Service later.
  const waiting = view.services.find(
    (service) =>
      wantsLoadBalancer(service) &&
      services?.handles(service) &&
      [...service.addresses, ...services.wishes(service).references].length === 0,
  );
  const facts: SweepFacts = {
    cluster,
    clusterId,
    isClusterGone,
    clusterNames: surroundings.clusterNames,
    nameDoubts:
      examination.whole?.nameDoubts ??
      doubtsAboutNames(weighed, {
        ...surroundings,
        defaultName: convention?.defaultClusterName,
        isKnownAsOurs: (unit) => isKnownAsOurs(unit, surroundings),
      }),
    namesakes: goneNames && (examination.whole?.namesakes ?? namesakesIn(assessments, goneNames)),
    services: view.services,
    uidNames: new Set(isClusterGone ? [] : view.services.map(uidName)),
    waitingService: waiting && fullName(waiting),
    wasOrphan: ({ resource }) => firstOrphans?.has(identity(resource)) ?? false,
  };

  const ofUnit = new Map<Unit, Assessment[]>();
  for (const each of assessments) ofUnit.set(each.unit, [...(ofUnit.get(each.unit) ?? []), each]);
  const listed = assessments.filter(({ part, unit }) => isWanted(part, unit));
  const kinds = convention?.kinds ?? [];
  const examined = judgeAll(listed, (each) => claimOn(each, facts), { ...own, kinds }).map((finding) => {
    const { part, unit, verdict, message } = finding;
    const changes = resourcesOf(unit).flatMap(({ createdAt, updatedAt }) => updatedAt ?? createdAt ?? []);
    return {
      ...finding,
      convention,
      message: verdict === 'owned' ? leakOf(unit, facts) : message,
      whole: { nameDoubts: facts.nameDoubts, subnets, namesakes: facts.namesakes },
      owner: ownerOf(finding),
      isTagged: isTagged(part, clusterId),
      needsPlan: whyPlanned(finding, ofUnit.get(unit) ?? [], facts),
      changedAt: changes.length > 0 ? Math.max(...changes) : undefined,
      staleMarks: verdict === 'owned' || goneNames || part !== unit.parts[0] ? [] : staleMarksOn(unit, facts),
    };
  });
  return { examined, inUse };
}

function leakOf(unit: Unit, { namesakes }: SweepFacts): string {
  if (!namesakes) return unit.asOrphan?.leak ?? 'its Service is gone';
  return lifeOf(unit).state === 'gone' ? 'its backends are gone' : 'its cluster is said to be gone';
}

/** The controller never deletes a load balancer that has another Service's tag, even if that Service is long gone. */
function staleMarksOn({ sharers = [] }: Unit, { cluster, clusterNames }: SweepFacts): string[] {
  const ours = sharers.flatMap(({ cluster: name = '', service }) =>
    service && clusterNames.includes(name) ? service : [],
  );
  return unique(ours).filter((service) => !cluster.find(service).some((uid) => cluster.service(uid)));
}
