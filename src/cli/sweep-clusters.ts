/** The sweep's dealings with clusters other than the one that answers. */
import { wordsFor } from '../clouds/cloud.js';
import { servesServices } from '../conventions/convention.js';
import type { Connection } from '../kube/connect.js';
import { fullName } from '../kube/service.js';
import { SetupError } from '../support/errors.js';
import { adopt, findAdoptions } from '../sweep/adopt.js';
import { clustersIn } from '../sweep/clusters.js';
import { readNames, type NamedCluster } from '../sweep/names.js';
import { listProject, Scan, type ScanOptions } from '../sweep/scan.js';
import type { Reachable } from '../sweep/view.js';
import type { SweepFlags } from './sweep-flags.js';
import { counted } from '../support/text.js';
import { age } from './sweep-table.js';
import { confirm, print, printJson, printTable, remark } from './terminal.js';

export async function listClusters(
  options: Pick<ScanOptions, 'cloud' | 'conventions' | 'onProgress'>,
  { output }: SweepFlags,
  now: number,
): Promise<void> {
  const project = await listProject(options);
  requireWhole(project.listing.problems);
  const clusters = clustersIn(project.listing.resources);
  options.onProgress?.('Checking whether the backends still exist');
  const { names, problems } = await readNames(project, options.conventions);
  for (const problem of problems) remark(`Warning: not all backends could be checked: ${problem}`);
  if (output) {
    printJson({ formatVersion: 1, clusters, names, problems });
    return;
  }

  const tagged = clusters.map(({ id, resources, changedAt, example }) => [
    id,
    `${resources}`,
    age(changedAt, now),
    example,
  ]);
  const { place } = wordsFor(project.session.scope);
  const isTagging = options.conventions.some((each) => !servesServices(each) || each.taggedKinds.length > 0);
  if (clusters.length > 0) printTable([['CLUSTER ID', 'RESOURCES', 'LAST CHANGE', 'FOR EXAMPLE'], ...tagged]);
  else if (isTagging) print(`No resource in this ${place} has a cluster's tag.`);
  if (clusters.length > 0 || isTagging) print();
  const named = names.map((each) => [
    each.name,
    `${each.resources}`,
    age(each.createdAt, now),
    age(each.changedAt, now),
    backendsOf(each),
    each.clusterIds.join(', ') || '-',
  ]);
  if (names.length === 0) print(`No controller's marks in this ${place} name a cluster.`);
  else printTable([['CLUSTER NAME', 'RESOURCES', 'AGE', 'LAST CHANGE', 'BACKENDS', 'TAGGED BY'], ...named]);
}

/** A mix is spelt out, since it suggests two clusters of one name. */
function backendsOf({ backends, loadBalancers }: NamedCluster): string {
  const others = Object.entries(loadBalancers).filter(([state, count]) => count > 0 && state !== backends);
  const rest = others.map(([state, count]) => `${state} for ${counted(count, 'load balancer')}`);
  return rest.length > 0 ? `${backends} (${rest.join(', ')})` : backends;
}

export async function adoptFrom(
  oldId: string,
  options: ScanOptions & { cluster: Reachable & Connection },
  flags: SweepFlags,
): Promise<void> {
  if (oldId === options.clusterId) {
    throw new SetupError(`${oldId} is this cluster's own ID; give the old one, which --list-clusters shows`);
  }
  const scan = await Scan.run(options);
  requireWhole(scan.problems);
  const succession = { oldId, newId: options.clusterId };
  const adoptions = findAdoptions(scan.examined, scan.view, succession);
  const say = flags.output ? remark : print;
  for (const { examined, service } of adoptions) {
    const { kind, id, address = '' } = examined.resource;
    say(`${fullName(service)} uses ${kind} ${address} (${id})`);
  }
  if (adoptions.length > 0)
    await confirm(`Take these over? Cluster ${oldId} must no longer be running.`, flags, options.cluster);

  const done = new Set(await adopt(adoptions, scan, options.cluster.api, succession));
  const adopted = [];
  for (const adoption of adoptions) {
    const { kind, id } = adoption.examined.resource;
    const [service, recorded] = [fullName(adoption.service), adoption.record !== undefined];
    if (done.has(adoption)) adopted.push({ kind, id, service, recorded });
    else say(`Left ${kind} ${id}: it has changed meanwhile.`);
  }
  if (flags.output) printJson({ formatVersion: 1, adopted });
  say(`Adopted ${counted(adopted.length, 'resource')} of cluster ${oldId}.`);
  if (adopted.some(({ recorded }) => !recorded)) {
    say(
      'Some Services have no record yet. Run this again once Mooring is installed, so that it can clean up after them.',
    );
  }
}

function requireWhole(problems: readonly string[]): void {
  if (problems.length > 0) throw new SetupError(`not everything could be read: ${problems.join('; ')}`);
}
