/** Runs the real sweep on the model's cloud and home cluster. */
import { deepStrictEqual } from 'node:assert';
import { Audit } from '../../../src/record/audit.js';
import type { KubeApi } from '../../../src/kube/api.js';
import type { LoadBalancerRecord } from '../../../src/record/record.js';
import { ReportSchema, type Report } from '../../../src/sweep/report.js';
import { Sweep } from '../../../src/sweep/sweep.js';
import { createLogger } from '../../../src/telemetry/log.js';
import { CONVENTIONS, type ConventionName } from './guard.js';
import { connect, nodeManifest, serviceManifest, type Access } from './visible.js';
import type { World } from './world.js';

export interface SweepFlags {
  includeUntagged: boolean;
  isDeleting?: boolean;
  /** Another than the home cluster's makes it a sweep of a cluster that is gone. */
  clusterId?: string;
  plan?: Report;
  convention?: ConventionName;
}

const GROUP = 'mooring.internal';
const log = createLogger('error', { write: () => {} });

export function apiOf({ home, records }: World) {
  const page = (items: object[]) => ({ items, metadata: { resourceVersion: '1' } });
  const replies: Record<string, () => object | undefined> = {
    '/api/v1/services': () => page([...home.services.values()].map(serviceManifest)),
    '/api/v1/nodes': () => page(home.nodes.map(nodeManifest)),
    '/api/v1/namespaces/kube-system/configmaps/ingress-uid': () => ({
      metadata: { name: 'ingress-uid' },
      data: { uid: home.name },
    }),
    '/api/v1/namespaces/kube-system/configmaps/mooring-drain': () => undefined,
    '/apis': () => ({ groups: [{ name: GROUP, versions: [{ groupVersion: `${GROUP}/v1alpha1` }] }] }),
    [`/apis/${GROUP}/v1alpha1`]: () => ({ resources: [{ name: 'loadbalancerrecords' }] }),
    [`/apis/${GROUP}/v1alpha1/loadbalancerrecords`]: () =>
      page(
        ([...records.values()] as LoadBalancerRecord[]).map(({ uid, resourceVersion, spec, status }) => ({
          ...{ spec, status },
          metadata: { name: uid, uid: `of-record-${uid}`, resourceVersion },
        })),
      ),
  };
  const read = async (path: string) => replies[path]!();
  return { get: read, list: read, clockOffset: () => 0 } as unknown as KubeApi;
}

/** The periodic sweep omits what is in use. All else in its report must be as the command would have it. */
function requireSameButInUse(whole: Report, periodic: Report) {
  const rest = (report: Report) => ({
    ...report,
    findings: report.findings.filter(({ reason }) => reason !== 'InUse'),
  });
  deepStrictEqual(rest(periodic), rest(whole));
}

export async function sweep(world: World, access: Access, flags: SweepFlags): Promise<Report> {
  const { home } = world;
  const { clusterId = home.id, convention = 'occm', includeUntagged, plan } = flags;
  const cloud = { connect: async () => connect(world, access), close: async () => {} };
  const sleep = async (duration: number) => {
    world.now += duration;
    world.endPendingOperations();
  };
  const clock = { now: () => world.now, monotonic: () => world.now, sleep };
  const options = {
    ...{
      clusterId,
      includeUntagged,
      plan,
      minAge: 0,
      maxDeletes: 50,
      deleteTimeout: 2000,
      maxReadAge: 10_000,
    },
    cloud,
    conventions: [CONVENTIONS[convention](world)],
    clusterNames: () => ({ current: home.name, former: [] }),
    cluster: { api: apiOf(world), id: home.id },
    clock,
    log,
    audit: new Audit({ by: 'sweep', log, clock, history: undefined }),
  };
  const run = await Sweep.scan(options);
  const mayFail = access.onRead !== undefined;
  if (!mayFail && !plan)
    requireSameButInUse(run.report, (await Sweep.scan({ ...options, omitsInUse: true })).report);
  if (flags.isDeleting) await run.deleteOrphans();
  if (!run.report.complete && !mayFail)
    throw new Error(`the sweep failed: ${run.report.problems.join('; ')}`);
  return ReportSchema.parse(JSON.parse(JSON.stringify(run.report)));
}
