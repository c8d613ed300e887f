import type { ControlPlane } from '../../../lab/kube/index.js';
import { eventually } from '../../../lab/wait.js';
import { allRecords, PATIENCE, teamServices, type Service } from './cluster.js';
import type { Judge } from './judge.js';

/** How long the controller gets with no Mooring running: several of its retries. */
const ALONE = { timeout: PATIENCE.timeout / 5 };

interface Rest {
  isGuarded: boolean;
  isCloudAtRest?(): Promise<boolean>;
  /** By default, its type says. */
  wantsBalancer?(service: Service): boolean;
}

const hasTheType = ({ spec }: Service) => spec?.type === 'LoadBalancer';

/** Terminating Services, and records that are neither Active for a live Service nor Unverified as the story expects. */
async function unrested(plane: ControlPlane, judge: Judge, wantsBalancer = hasTheType): Promise<string[]> {
  // Records first: a Service that goes between the two listings must not leave its record looking current.
  const [records, services] = [await allRecords(plane), await teamServices(plane)];
  const terminating = services.filter(({ metadata }) => metadata.deletionTimestamp);
  const restless = records.filter(({ metadata: { name: uid }, status: { phase } }) => {
    const service = services.find(({ metadata }) => metadata.uid === uid);
    if (service?.metadata.deletionTimestamp) return false;
    if (phase === 'Unverified') return !judge.expectsUnverified(uid);
    return phase !== 'Active' || !service || !wantsBalancer(service);
  });
  return [
    ...terminating.map(({ metadata }) => `Service ${metadata.name}`),
    ...restless.map(({ spec, status }) => `the ${status.phase} record of ${spec.service.name}`),
  ];
}

/** Waits for a cluster to come to rest, and gives what did not. */
export async function comeToRest(
  plane: ControlPlane,
  judge: Judge,
  { isGuarded, isCloudAtRest = async () => true, wantsBalancer }: Rest,
): Promise<string[]> {
  const isAtRest = async () => (await unrested(plane, judge, wantsBalancer)).length === 0 && isCloudAtRest();
  return eventually(isAtRest, isGuarded ? PATIENCE : ALONE).then(
    () => [],
    () => unrested(plane, judge, wantsBalancer),
  );
}
