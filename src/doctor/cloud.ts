import { describeScope, type CloudSession, type Resource, type Scope } from '../clouds/cloud.js';
import { AFTER_EXPIRY, isExpiringSoon } from '../clouds/expiry.js';
import type { CloudDoctor } from '../clouds/provider.js';
import type { Node } from '../kube/node.js';
import type { LoadBalancerRecord } from '../record/record.js';
import { kindsReadBy, serviceConventions, type CloudAccess } from '../conventions/convention.js';
import { fullName, type Service } from '../kube/service.js';
import { messageOf } from '../support/errors.js';
import { listed } from '../support/text.js';
import { sameJson, timestamp, unique } from '../support/values.js';
import { failure, ok, skipped, unlessUnreadable, warning, type Check } from '../support/check.js';
import { checkClock } from './clock.js';
import { checkClusterName, servingResources } from './cluster-name.js';

const NEARLY_FULL = 0.8;

export interface CloudCheckInput extends CloudAccess {
  ownChecks?: () => Promise<Check[]>;
  doctor: Pick<CloudDoctor<unknown>, 'hasLogin' | 'lookChecks' | 'fixForRead'>;
  now: number;
  /** Where the credentials came from, for a person to find them. */
  origin: string;
  /** The live Services that Mooring manages, or would. Undefined if the cluster cannot be read. */
  services: readonly Service[] | undefined;
  nodes: readonly Node[];
  records: readonly LoadBalancerRecord[];
  /** How far the API server's clock is ahead of ours. Undefined if the cluster cannot be read. */
  clusterOffset: number | undefined;
}

export async function checkCloud(facts: CloudCheckInput): Promise<Check[]> {
  const { cloud, conventions, doctor, ownChecks, origin, services, nodes } = facts;
  const kinds = unique(conventions.flatMap(kindsReadBy));
  const disabled = serviceConventions(facts).some(({ isDisabled }) => isDisabled) && cloud.whyDisabled;
  let session: CloudSession;
  try {
    session = await cloud.connect();
  } catch (error) {
    const fix = `correct ${origin}, or run doctor from where the cloud can be reached`;
    return [failure('credentials', messageOf(error), fix)];
  }

  const [specific, { check: listing, resources }, quota, expiry] = await Promise.all([
    ownChecks?.().catch((error: unknown) => [warning('endpoints', messageOf(error), 'run doctor again')]),
    listEverything(session, kinds, doctor),
    checkQuota(session),
    checkExpiry(session, facts),
  ]);
  const names = serviceConventions(facts)
    .filter(({ defaultClusterName }) => defaultClusterName !== undefined && !disabled)
    .map((convention) => checkClusterName({ convention, names: facts.clusterNames(), services, resources }));
  return [
    doctor.hasLogin || resources
      ? ok('credentials', `logged in with ${origin}`)
      : skipped('credentials', `not every read with ${origin} worked`),
    ...expiry,
    checkProject(session.scope, resources, facts),
    ...(specific ?? []),
    listing,
    ...((await doctor.lookChecks?.({ session, resources, nodes })) ?? []),
    resources ? checkClock(session, kinds, facts.clusterOffset) : skipped('clock', 'not every read worked'),
    quota,
    ...names,
    ...(disabled ? [controllerIsOff(disabled)] : []),
  ];
}

const controllerIsOff = (why: string): Check =>
  warning(
    'controller',
    `${why}, and Mooring holds no Service for it`,
    "if something else serves the Services, nothing is wrong; otherwise give Mooring the controller's own cloud.conf",
  );

/** The resources are undefined unless every kind could be listed. */
async function listEverything(
  session: CloudSession,
  kinds: readonly string[],
  { fixForRead }: CloudCheckInput['doctor'],
): Promise<{ check: Check; resources?: Resource[] }> {
  const listings = await Promise.allSettled(kinds.map((kind) => session.list(kind)));
  const problems = listings.flatMap((each) => (each.status === 'rejected' ? messageOf(each.reason) : []));
  if (problems.length > 0) {
    const fix = 'give the credential a role that may read and delete these, and check that the service is up';
    const problem = unique(problems).join('; ');
    return { check: failure('cloud reads', problem, fixForRead?.(problem) ?? fix) };
  }
  const resources = listings.flatMap((each) => (each.status === 'fulfilled' ? each.value : []));
  return { check: ok('cloud reads', `listed every ${kinds.join(', ')}`), resources };
}

function checkProject(scope: Scope, resources: Resource[] | undefined, facts: CloudCheckInput): Check {
  const fix = "use the cloud controller's own credentials and region";
  const conventions = serviceConventions(facts);
  const recorded = facts.records.flatMap(({ spec, status }) =>
    conventions.some(({ name }) => name === spec.convention) ? (status.scope ?? []) : [],
  );
  const other = recorded.find((each) => !sameJson(each, scope));
  if (other) {
    return failure(
      'project',
      `the login is for ${describeScope(scope)}, but records are for ${describeScope(other)}`,
      fix,
    );
  }
  const isOn = conventions.length === 0 || conventions.some(({ isDisabled }) => !isDisabled);
  const served = (facts.services ?? []).filter(({ addresses }) => isOn && addresses.length > 0);
  if (resources && served.length > 0 && servingResources(served, resources).length === 0) {
    return failure(
      'project',
      `${describeScope(scope)} has no address of ${listed(served.map(fullName))}`,
      fix,
    );
  }
  return ok('project', describeScope(scope));
}

/** Shown only for a credential that has an end, or may have one. */
async function checkExpiry(session: CloudSession, { origin, now }: CloudCheckInput): Promise<Check[]> {
  const name = 'credential expiry';
  try {
    const expiresAt = await session.credentialExpiry?.();
    if (expiresAt === undefined) return [];
    const message = `it expires at ${timestamp(expiresAt)}`;
    const fix = `make a new one and put it in ${origin}; Mooring needs no restart`;
    return [
      isExpiringSoon(expiresAt, now) ? warning(name, `${message}: ${AFTER_EXPIRY}`, fix) : ok(name, message),
    ];
  } catch (error) {
    const fix = 'let the credential read itself, or keep track of its date yourself';
    return [warning(name, `Mooring cannot warn you of it: ${messageOf(error)}`, fix)];
  }
}

async function checkQuota(session: CloudSession): Promise<Check> {
  if (!session.addressQuota) return skipped('quota', 'this cloud reports none');
  const reading = session.addressQuota().then(({ kind, used, limit }) => {
    if (limit === undefined) return ok('quota', `${kind}: ${used} in use, with no limit`);
    const message = `${kind}: ${used} of ${limit} in use`;
    const fix = 'run "mooring sweep" to find leaked ones, or have the quota raised';
    if (used >= limit) return failure('quota', `${message}, so a new Service gets none`, fix);
    return used >= limit * NEARLY_FULL ? warning('quota', message, fix) : ok('quota', message);
  });
  return unlessUnreadable('quota', reading);
}
