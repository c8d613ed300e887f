/** Runs the guard's real decisions on the model's values, with faults and crashes between its writes. */
import { searchValues, type CloudReader } from '../../src/clouds/cloud.js';
import { occm } from '../../src/conventions/occm/index.js';
import { conclude } from '../../src/guard/conclusion.js';
import type { Effect } from '../../src/guard/effects.js';
import { gather, type WatchedCluster } from '../../src/guard/gather.js';
import { Nodes } from '../../src/kube/node.js';
import { recordKeys, serviceKeys } from '../../src/record/references.js';
import type { Attempt } from '../../src/guard/progress.js';
import { RecordBodySchema, type LoadBalancerRecord } from '../../src/record/record.js';
import { planRegistration } from '../../src/guard/registration.js';
import { nextSteps, type Step } from '../../src/guard/steps.js';
import { survey } from '../../src/guard/survey.js';
import { settings } from '../unit/support/builders.js';
import { whyWanted } from './oracle.js';
import { PROJECT, type Thing, type World } from './world.js';

export const SETTINGS = settings({ controllerGrace: 20_000, settle: 600_000 });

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

export class Guard {
  deletions = 0;
  private writesLeft = Infinity;
  private readonly view: WatchedCluster;

  constructor(private readonly world: World) {
    const { services, finals, records } = world;
    this.view = {
      service: (uid) => services.get(uid),
      final: (uid) => finals.get(uid),
      record: (uid) => records.get(uid),
      watchingSince: () => world.lastBlindAt,
      nodes: () => new Nodes([]),
      clockOffset: () => 0,
      objectsMentioning: () => [],
      find: (key) =>
        [
          ...[...services.values(), ...finals.values()].filter((each) => serviceKeys(each).includes(key)),
          ...[...records.values()].filter((record) => recordKeys(record).includes(key)),
        ].map(({ uid }) => uid),
    };
  }

  keys() {
    const { services, finals, records } = this.world;
    return [...new Set([...services.keys(), ...finals.keys(), ...records.keys()])];
  }

  stop() {
    const { world } = this;
    world.isGuardUp = false;
    world.lastBlindAt = world.now;
    for (const uid of world.finals.keys()) world.unseen.add(uid);
    world.finals.clear();
  }

  async pass(uid: string, trouble: Trouble = {}) {
    if (!this.world.isGuardUp) return;
    this.writesLeft = trouble.crashAfter ?? Infinity;
    try {
      this.apply(uid, this.registration(uid));
      this.world.finals.delete(uid);
      await this.reconcile(uid, trouble);
    } catch (error) {
      if (!(error instanceof Crash)) throw error;
      this.stop();
      this.world.isGuardUp = true;
    }
  }

  private registration(uid: string) {
    const { world, view } = this;
    return planRegistration({
      uid,
      service: view.service(uid),
      final: view.final(uid),
      stored: view.record(uid),
      conventions: [occm],
      settings: SETTINGS,
      now: world.now,
      isTagTaken: (tag) => view.find(tag).length > 0,
      newServiceTag: () => `mooring-svc-${String(world.next()).padStart(20, '0')}`,
    }).effects;
  }

  private async reconcile(uid: string, trouble: Trouble) {
    const { world, view } = this;
    const record = view.record(uid);
    if (!record) return;
    const target = {
      record,
      cluster: view,
      convention: occm,
      clusterNames: { current: world.clusterName, former: [] },
    };
    const look = await gather(this.reader(trouble), target);
    trouble.meanwhile?.();
    if (this.registration(uid).some(({ type }) => type === 'saveRecord')) return;

    const judged = survey({ ...target, settings: SETTINGS, now: world.now }, look);
    const steps = nextSteps(judged);
    let setback: Attempt['setback'];
    for (const step of steps) setback ??= this.take(step, trouble);
    this.apply(uid, conclude(judged, { steps, setback }).effects);
  }

  private reader({ fault, read = 0 }: Trouble): CloudReader {
    const project = fault === "another project's login" ? 'other' : PROJECT;
    let reads = 0;
    const select = async (test: (thing: Thing) => boolean) => {
      if (fault === 'a read fails' && reads++ === read) throw new Error('503');
      const visible = [...this.world.things.values()].filter(
        (thing) => thing.project === project && test(thing),
      );
      return visible.map((thing) => ({ ...thing, tags: [...thing.tags], madeFor: undefined }));
    };
    return {
      scope: { project, region: 'one' },
      withBackends: async (resource) => resource,
      clockOffset: () => 0,
      get: async (kind, id) => (await select((thing) => thing.kind === kind && thing.id === id))[0],
      search: ({ kind, field, value }) =>
        select((thing) => thing.kind === kind && searchValues(thing, field).includes(value)),
    };
  }

  private take(step: Step, { fault }: Trouble): Attempt['setback'] {
    const { world } = this;
    this.spendWrite();
    if (step.type === 'remember') return void this.save(step.record);
    if (step.type === 'handOver') return void this.save(step.heir);
    if (fault === 'writes fail') return { why: '503', isFailure: true };

    const read = step.type === 'delete' ? step.finding.resource : step.resource;
    const thing = world.things.get(read.id);
    if (!thing) return undefined;
    if (step.type !== 'delete') {
      if (!thing.madeFor)
        throw new Error(`tagged ${thing.kind} ${thing.id}, which the controller did not make`);
      const others = thing.tags.filter((tag) => tag !== step.tag);
      return void world.edit(thing, { tags: step.type === 'addTag' ? [...others, step.tag] : others });
    }
    if (thing.busy || thing.revision !== read.revision) return { why: 'changed', isFailure: false };
    const why = whyWanted(world, thing);
    if (why) throw new Error(`deleted ${thing.kind} ${thing.id}, although ${why}`);
    const isRecorded = [...world.records.values()].some(({ status }) =>
      status.resources.some(({ id }) => id === thing.id),
    );
    if (!isRecorded) throw new Error(`deleted ${thing.kind} ${thing.id} before recording it`);
    this.deletions++;
    world.delete(thing);
    return undefined;
  }

  private apply(uid: string, effects: Effect[]) {
    const { world } = this;
    for (const effect of effects) {
      if (effect.type === 'announce') continue;
      this.spendWrite();
      if (effect.type === 'saveRecord') this.save(effect.record);
      else if (effect.type === 'endRecord') world.records.delete(effect.record.uid);
      else if (effect.type === 'setCondition') world.change(uid, () => ({ condition: effect.condition }));
      else {
        world.change(uid, ({ annotations }) => ({
          finalizers: effect.change.finalizers,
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
    const missed = record.status.resources.find(({ id, gone }) => gone && this.world.things.has(id));
    if (missed) throw new Error(`took ${missed.kind} ${missed.id} for gone`);
    const body = RecordBodySchema.parse(JSON.parse(JSON.stringify(record)));
    this.world.records.set(record.uid, {
      ...body,
      uid: record.uid,
      resourceVersion: String(this.world.next()),
    });
    this.world.everRecorded.add(record.uid);
  }

  private spendWrite() {
    if (this.writesLeft-- <= 0) throw new Crash();
  }
}
