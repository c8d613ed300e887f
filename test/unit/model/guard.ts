/** Runs the guard's real decisions on the model's values, with faults and crashes between its writes. */
import { aws } from '../../../src/conventions/aws/index.js';
import { chK8sLbaas } from '../../../src/conventions/ch-k8s-lbaas.js';
import { interpreterOf, type ServiceConvention } from '../../../src/conventions/convention.js';
import { gce } from '../../../src/conventions/gce/index.js';
import { occm } from '../../../src/conventions/occm/index.js';
import { conclude, planSteps } from '../../../src/guard/conclusion.js';
import type { Effect } from '../../../src/guard/effects.js';
import { gather, type WatchedCluster } from '../../../src/guard/gather.js';
import type { Attempt } from '../../../src/guard/progress.js';
import { planRegistration } from '../../../src/guard/registration.js';
import type { Step } from '../../../src/guard/steps.js';
import { observe } from '../../../src/guard/observation.js';
import { Nodes, NodeSchema } from '../../../src/kube/node.js';
import { ServiceSchema } from '../../../src/kube/service.js';
import { RecordBodySchema, type LoadBalancerRecord } from '../../../src/record/record.js';
import { recordKeys, serviceKeys } from '../../../src/record/references.js';
import { settings } from '../../support/builders.js';
import { connect, nodeManifest, serviceManifest, type Access } from './visible.js';
import type { Node, Service, World } from './world.js';

export const GRACE = 20_000;
export const SETTLE = 600_000;

export const CONVENTIONS = {
  occm: () => occm,
  aws: () => aws,
  gce: () => gce({ region: 'one', project: 'demo', networkProject: 'demo' }),
  'ch-k8s-lbaas': ({ home }: World) => chK8sLbaas({ exclusiveSubnets: [home.subnet], poolCleanupPeriod: 0 }),
};
export type ConventionName = keyof typeof CONVENTIONS;

export interface Trouble {
  /** The guard dies once it has made this many writes. */
  crashAfter?: number;
  fault?: 'a read fails' | 'writes fail' | "another project's login";
  /** Which read fails. */
  read?: number;
  /** Happens between the look at the cloud and the decision. */
  meanwhile?: () => void;
}

class Crash extends Error {}

/** The model never changes a Service or a record in place, so what is worked out from one stays true. */
function once<Key extends object, Value>(compute: (key: Key) => Value) {
  const known = new WeakMap<Key, Value>();
  return (key: Key) => known.get(key) ?? known.set(key, compute(key)).get(key)!;
}

export const parseService = (manifest: object) => ServiceSchema.parse(manifest);
const parsedNode = once((node: Node) => NodeSchema.parse(nodeManifest(node)));
const keysOfRecord = once(recordKeys);

export class Guard {
  /** The latest ruling on each resource, by the record of a Service that is leaving. */
  readonly rulings = new Map<string, { verdict: string; reason: string; message: string }>();
  /** The cluster is being drained. */
  isEnding = false;
  /** The UID of the Service whose pass is under way. */
  subject = '';
  private writesLeft = Infinity;
  private readonly view: WatchedCluster;
  private readonly convention: ServiceConvention;
  private readonly records: Map<string, LoadBalancerRecord>;

  constructor(
    private readonly world: World,
    private readonly access: Access,
    convention: ConventionName = 'occm',
  ) {
    const { finals, home } = world;
    const records = (this.records = world.records as Map<string, LoadBalancerRecord>);
    this.convention = CONVENTIONS[convention](world);
    const interpret = interpreterOf([this.convention]);
    const parsed = once((service: Service) => interpret(parseService(serviceManifest(service))));
    const keysOfService = once((service: Service) => serviceKeys(parsed(service)));
    const read = (service: Service | undefined) => service && parsed(service);
    this.view = {
      service: (uid) => read(home.services.get(uid)),
      final: (uid) => read(finals.get(uid)),
      record: (uid) => records.get(uid),
      watchingSince: () => world.lastBlindAt,
      nodes: () => new Nodes(home.nodes.map(parsedNode)),
      clockOffset: () => 0,
      objectsMentioning: () => [],
      find: (key) =>
        [
          ...[...home.services.values(), ...finals.values()].filter((each) =>
            keysOfService(each).includes(key),
          ),
          ...[...records.values()].filter((record) => keysOfRecord(record).includes(key)),
        ].map(({ uid }) => uid),
    };
  }

  keys() {
    const { home, finals, records } = this.world;
    return [...new Set([...home.services.keys(), ...finals.keys(), ...records.keys()])];
  }

  record(uid: string) {
    return this.records.get(uid);
  }

  /** The teardowns that have neither ended nor been left to a person. */
  unfinished() {
    return [...this.records.values()]
      .filter(
        ({ uid, spec, status }) =>
          (spec.teardown || !this.view.service(uid)) && status.phase !== 'Unverified',
      )
      .map(({ status }) => `${status.phase}, ${status.reason}: ${status.message}`);
  }

  async round() {
    for (const uid of this.keys()) await this.pass(uid);
  }

  async pass(uid: string, trouble: Trouble = {}) {
    const { world } = this;
    if (!world.isGuardUp) return;
    this.subject = uid;
    this.writesLeft = trouble.crashAfter ?? Infinity;
    try {
      this.apply(uid, this.registration(uid));
      world.finals.delete(uid);
      await this.reconcile(uid, trouble);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      world.stopGuard();
      world.isGuardUp = true;
    }
  }

  private get settings() {
    return settings({ clusterId: this.world.home.id, controllerGrace: GRACE, settle: SETTLE });
  }

  private registration(uid: string) {
    const { world, view } = this;
    return planRegistration({
      uid,
      service: view.service(uid),
      final: view.final(uid),
      stored: view.record(uid),
      conventions: [this.convention],
      settings: this.settings,
      now: world.now,
      isTagTaken: (tag) => view.find(tag).length > 0,
      newServiceTag: () => `mooring-svc-${String(world.next()).padStart(20, '0')}`,
    }).effects;
  }

  private async reconcile(uid: string, trouble: Trouble) {
    const { world, view, convention, settings } = this;
    const record = view.record(uid);
    if (!record) return;
    const session = this.session(trouble);
    const target = {
      record,
      cluster: view,
      convention,
      clusterNames: { current: world.home.name, former: [], isEnding: this.isEnding },
    };
    const look = await gather(session, target);
    trouble.meanwhile?.();
    if (this.registration(uid).some(({ type }) => type === 'saveRecord')) return;

    const judged = observe({ ...target, settings, now: world.now }, look);
    if (record.spec.teardown)
      for (const finding of judged.findings) this.rulings.set(finding.resource.id, finding);
    const steps = planSteps(judged);
    let setback: Attempt['setback'];
    for (const step of steps) setback ??= await this.take(step, session, trouble);
    this.apply(uid, conclude(judged, { steps, setback }).effects);
  }

  private session({ fault, read = 0 }: Trouble) {
    let reads = 0;
    return connect(this.world, {
      ...this.access,
      project: fault === "another project's login" ? 'other' : undefined,
      onRead: () => {
        if (fault === 'a read fails' && reads++ === read) throw new Error('503');
      },
    });
  }

  private async take(
    step: Step,
    session: ReturnType<typeof connect>,
    { fault }: Trouble,
  ): Promise<Attempt['setback']> {
    this.spendWrite();
    if (step.type === 'remember') return void this.save(step.record);
    if (step.type === 'handOver') return void this.save(step.heir);
    if (fault === 'writes fail') return { why: '503', isFailure: true };
    if (step.type !== 'delete') return void (await session[step.type](step.resource, step.tag));

    const { resource } = step.finding;
    const isRecorded = [...this.records.values()].some(({ status }) =>
      status.resources.some(({ id }) => id === resource.id),
    );
    if (!isRecorded) throw new Error(`deleted ${resource.kind} ${resource.id} before recording it`);
    const deletion = await session.delete(resource);
    return deletion.outcome === 'later' ? { why: deletion.why, isFailure: false } : undefined;
  }

  private apply(uid: string, effects: Effect[]) {
    const { home } = this.world;
    for (const effect of effects) {
      if (effect.type === 'announce') continue;
      this.spendWrite();
      if (effect.type === 'saveRecord') this.save(effect.record);
      else if (effect.type === 'endRecord') this.records.delete(effect.record.uid);
      else if (effect.type === 'setCondition') home.change(uid, () => ({ condition: effect.condition }));
      else {
        home.change(uid, ({ annotations }) => ({
          finalizers: [...effect.change.finalizers],
          annotations: Object.fromEntries(
            Object.entries({ ...annotations, ...effect.change.annotations }).filter(
              (entry): entry is [string, string] => entry[1] !== null,
            ),
          ),
        }));
      }
    }
  }

  /** Through JSON and the strict schema, as after a restart. */
  private save(record: LoadBalancerRecord) {
    const { world } = this;
    const missed = record.status.resources.find(({ id, gone }) => gone && world.things.has(id));
    if (missed) throw new Error(`took ${missed.kind} ${missed.id} for gone`);
    const body = RecordBodySchema.parse(JSON.parse(JSON.stringify(record)));
    this.records.set(record.uid, { ...body, uid: record.uid, resourceVersion: String(world.next()) });
    world.lives.get(record.uid)!.isRecorded = true;
  }

  private spendWrite() {
    if (this.writesLeft-- <= 0) throw new Crash();
  }
}
