/** Turns surveys into the report. */
import type { CloudSession } from '../clouds/cloud.js';
import { identity } from '../clouds/follow.js';
import { fullName, wantsLoadBalancer, type Service } from '../kube/service.js';
import { label } from '../record/record.js';
import { messageOf } from '../support/errors.js';
import { listed, oneLine } from '../support/text.js';
import { timestamp, unique } from '../support/values.js';
import {
  isGoing,
  resultOf,
  type Item,
  type Report,
  type ResourceReport,
  type ServiceReport,
} from './report.js';
import { isAtRest } from './steps.js';
import type { Survey, SurveyOptions } from './survey.js';

export interface TallyOptions extends SurveyOptions {
  about: Pick<Report, 'context' | 'server' | 'clusterName'>;
}

export function planReport(plan: Survey, options: TallyOptions): Report {
  const { items, problems, unaccounted: warnings } = plan;
  const services = plannedServices(plan);
  return report(plan, { stage: 'plan', frozen: false, services, items, problems, warnings }, options);
}

export interface Run {
  planned: Pick<Survey, 'services' | 'items'>;
  last: Survey;
  whyNotFrozen: string | undefined;
}

export async function resultReport(
  { planned, last, whyNotFrozen }: Run,
  options: TallyOptions,
): Promise<Report> {
  const { cloud, trustsSettings, onProgress } = options;
  const problems = [...last.problems];
  const warnings = whyNotFrozen ? [`there is no freeze: ${whyNotFrozen}`] : [];
  let { items } = planned;
  if (problems.length === 0) {
    onProgress('Confirming each resource by its ID');
    try {
      const confirmed = await finalItems(await cloud.connect(), items, last.items);
      items = confirmed.items;
      warnings.push(...confirmed.warnings);
    } catch (error) {
      problems.push(messageOf(error));
    }
  }
  if (!trustsSettings)
    problems.push(...last.unaccounted.map((why) => `${why}; if it is gone, pass --trust-settings`));
  const services = finalServices(planned, last);
  // Until a teardown is at rest, the controller may still make something, or a kept address may lack its tag.
  const looksClean = resultOf({ problems, services, resources: items }) === 'clean';
  (looksClean ? problems : warnings).push(...unfinished(last));
  return report(
    last,
    { stage: 'result', frozen: !whyNotFrozen, services, items, problems, warnings },
    options,
  );
}

const unfinished = ({ observations }: Survey): string[] =>
  observations
    .filter(({ record, settings }) => record.spec.teardown && !isAtRest(record, settings.mode))
    .map(
      ({ record: { spec, status } }) =>
        `time ran out (--timeout) for ${fullName(spec.service)}: ${status.message}`,
    );

type Findings = Pick<Report, 'stage' | 'frozen' | 'services' | 'problems' | 'warnings'> &
  Pick<Survey, 'items'>;

function report(
  { scope }: Survey,
  { items, problems, warnings, ...findings }: Findings,
  options: TallyOptions,
): Report {
  const { about, settings, provider, clock, conventions } = options;
  const resources = items.map((item) => describeItem(item, provider));
  const unread = unique(items.flatMap(({ resource }) => provider.unreadBlockers?.(resource) ?? [])).map(
    (name) => `${name} blocks the network unless the cloud controller deletes it; Mooring does not check`,
  );
  return {
    formatVersion: 1,
    generatedAt: timestamp(clock.now()),
    ...about,
    clusterId: settings.clusterId,
    scope: scope ? { project: scope.project, region: scope.region } : null,
    mode: settings.mode,
    result: resultOf({ problems, resources, services: findings.services }),
    problems: problems.map((problem) => oneLine(problem, 500)),
    warnings: [...warnings, ...unread].map((warning) => oneLine(warning, 500)),
    ...findings,
    resources,
    kinds: unique(conventions.flatMap(({ kinds }) => kinds)),
  };
}

const aboutService = (
  { namespace, name, uid, addresses }: Service,
  outcome: ServiceReport['outcome'],
  message?: string,
): ServiceReport => ({
  namespace,
  name,
  uid,
  addresses,
  outcome,
  message: message ? oneLine(message) : null,
});

/** With no record, nothing confirms its clean-up but its own controller, by letting it go. */
function stillHeld(service: Service, { observations }: Survey): ServiceReport {
  const held = `its finalizers are ${listed(service.finalizers)}`;
  return observations.some(({ record }) => record.uid === service.uid)
    ? aboutService(service, 'terminating', held)
    : aboutService(service, 'left', `Mooring cannot confirm its clean-up, and ${held}`);
}

const withBalancer = ({ services }: Pick<Survey, 'services'>): Service[] =>
  services.filter((service) => service.isLoadBalancer || service.terminating);

const plannedServices = (survey: Survey): ServiceReport[] =>
  withBalancer(survey).map((service) => {
    const why = survey.spared.get(service.uid);
    if (why !== undefined) return aboutService(service, 'left', why);
    if (service.terminating) return stillHeld(service, survey);
    const keeps = survey.toAnnotate.has(service.uid);
    return aboutService(
      service,
      'toDelete',
      keeps ? 'it is first annotated, so that the controller keeps its address' : undefined,
    );
  });

function finalServices(plan: Run['planned'], last: Survey): ServiceReport[] {
  const planned = new Map(withBalancer(plan).map((service) => [service.uid, service]));
  const present = withBalancer(last).map((service) => {
    const { addresses } = planned.get(service.uid) ?? service;
    if (!wantsLoadBalancer(service)) return stillHeld({ ...service, addresses }, last);
    return aboutService(
      service,
      'left',
      last.spared.get(service.uid) ?? 'it appeared after the others were deleted',
    );
  });
  const gone = [...planned.values()].filter(
    ({ uid }) => !last.services.some((service) => service.uid === uid),
  );
  return [...gone.map((service) => aboutService(service, 'deleted')), ...present];
}

/** A listing can miss a row, so whatever was there at the start is gone only if a read by its ID says so. */
async function finalItems(
  session: CloudSession,
  planned: readonly Item[],
  last: readonly Item[],
): Promise<{ items: Item[]; warnings: string[] }> {
  const latest = new Map(last.map((item) => [identity(item.resource), item]));
  const [items, warnings]: [Item[], string[]] = [[], []];
  for (const item of planned) {
    const { kind, id } = item.resource;
    const listedNow = latest.get(identity(item.resource));
    latest.delete(identity(item.resource));
    const resource = listedNow?.resource ?? (await session.get(kind, id));
    if (!resource) {
      items.push({ ...item, outcome: 'released' });
      if (item.outcome === 'stays')
        warnings.push(`${label(item.resource)} was to stay, but something else has deleted it`);
    } else {
      const stillStays = item.outcome === 'stays' && listedNow?.outcome === 'stays';
      items.push({ ...(stillStays ? item : (listedNow ?? item)), resource });
    }
  }
  const settled = (item: Item): Item => (isGoing(item) ? { ...item, outcome: 'remains' } : item);
  return { items: [...items, ...latest.values()].map(settled), warnings };
}

/** Every text from the cloud is made safe for a terminal here. */
function describeItem({ resource, ...item }: Item, { blocks }: SurveyOptions['provider']): ResourceReport {
  const shown = (text: string | undefined): string | null => oneLine(text ?? '') || null;
  const isLeft = item.outcome === 'stays' || item.outcome === 'remains';
  return {
    kind: resource.kind,
    id: oneLine(resource.id),
    name: shown(resource.name),
    address: shown(resource.address),
    ...item,
    services: item.services.map((service) => oneLine(service)),
    message: oneLine(item.message),
    blocks: isLeft ? shown(blocks(resource)) : null,
  };
}
