/** A drain's report, for a person. */
import { isGoing, type Outcome, type Report, type ResourceReport } from '../drain/report.js';
import { fullName } from '../kube/service.js';
import { isAddressKind, label } from '../record/record.js';
import { counted, listed } from '../support/text.js';
import { unique } from '../support/values.js';
import { print, printSection, printTable, programName, type Cell } from './terminal.js';

const labelOf = ({ kind, id, address }: ResourceReport): string =>
  label({ kind, id, address: address ?? undefined });

const withOutcome = ({ resources }: Report, outcome: Outcome): ResourceReport[] =>
  resources.filter((resource) => resource.outcome === outcome);

const rowOf = (resource: ResourceReport): Cell[] => [
  labelOf(resource),
  listed(resource.services, 3) || '-',
  `${resource.verdict}: ${resource.message}`,
];

export function printPlan(plan: Report): void {
  const { context, server, clusterName, scope, mode, services, resources } = plan;
  printTable([
    ['Context:', context],
    ['Server:', server],
    ['Cluster:', clusterName],
    ['Project:', scope ? `${scope.project} in ${scope.region}` : '-'],
    [
      'Mode:',
      mode === 'enforce'
        ? mode
        : `${mode}: only the cloud controller deletes, unless you pass --mode enforce`,
    ],
  ]);
  if (plan.problems.length > 0) {
    printDoubts(plan);
    print('Nothing was changed.');
    return;
  }
  const verbs = {
    toDelete: 'delete',
    deleted: 'deleted',
    terminating: 'already being deleted',
    left: 'leave',
  };
  printSection(
    'Services:',
    services.map((service) => [
      fullName(service),
      service.addresses.join(', ') || '-',
      verbs[service.outcome] + (service.message ? `: ${service.message}` : ''),
    ]),
  );
  printSection(
    'Released for good:',
    resources
      .filter(isGoing)
      .map((resource) => [
        { text: labelOf(resource), colour: isAddressKind(resource.kind) ? 'red' : undefined },
        listed(resource.services, 3),
        resource.outcome === 'leftToController' ? `by the cloud controller alone (${resource.message})` : '',
      ]),
  );
  printWhatIsLeft(plan);
  if (services.length + resources.length === 0)
    print("There is no LoadBalancer Service, and nothing of the cluster's in the cloud.");
}

export function printResult(report: Report): void {
  const { kinds, resources, services, result, frozen, mode } = report;
  const counts = (kind: string): string[] =>
    (['released', 'stays', 'remains'] as const).map(
      (outcome) => `${withOutcome(report, outcome).filter((each) => each.kind === kind).length}`,
    );
  if (result !== 'unknown') {
    const allKinds = unique([...kinds, ...resources.map(({ kind }) => kind)]);
    printSection('Confirmed by the cloud:', [
      ['KIND', 'RELEASED', 'STAYS', 'REMAINS'],
      ...allKinds.map((kind) => [kind, ...counts(kind)]),
    ]);
  }
  printSection(
    'Services that are still there:',
    services.flatMap((service) =>
      service.outcome === 'deleted' ? [] : [[fullName(service), service.message ?? '']],
    ),
  );
  printWhatIsLeft(report);

  const remaining = withOutcome(report, 'remains');
  const left = services.filter(({ outcome }) => outcome === 'left');
  if (result === 'clean') print({ text: "Nothing of the cluster's remains in the cloud.", colour: 'green' });
  else if (result === 'remains') {
    const what = `${counted(remaining.length, 'resource')} and ${counted(left.length, 'Service')}`;
    print({
      text: `Not done: ${what} remain. Mend the reasons above, and run the drain again.`,
      colour: 'red',
    });
  }
  if (mode !== 'enforce' && remaining.some(({ verdict }) => verdict === 'owned'))
    print(`Mooring deletes nothing in ${mode} mode. To go past that: ${programName} drain --mode enforce`);
  if (frozen) print(`New LoadBalancer Services are refused until: ${programName} drain --undo`);
}

function printWhatIsLeft(report: Report): void {
  printSection('Stays:', withOutcome(report, 'stays').map(rowOf));
  printSection("Remains, and is or may be the cluster's:", withOutcome(report, 'remains').map(rowOf));
  printSection(
    'In the way of deleting the network:',
    report.resources.flatMap((resource) =>
      resource.blocks ? [[labelOf(resource), `blocks ${resource.blocks}`]] : [],
    ),
  );
  printDoubts(report);
}

function printDoubts({ warnings, problems }: Report): void {
  print();
  for (const warning of warnings) print({ text: `Warning: ${warning}`, colour: 'yellow' });
  for (const problem of problems) print({ text: `Could not tell: ${problem}`, colour: 'red' });
}
