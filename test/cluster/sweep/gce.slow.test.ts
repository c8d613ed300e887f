/** What a reviewed plan must still not delete, beside a true leak that it does. */
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterAll, beforeAll, expect, onTestFinished, test } from 'vitest';
import type { Report } from '../../../src/sweep/report.js';
import { mooring } from '../../support/program.js';
import {
  GLOBAL,
  HOST_PROJECT,
  INGRESS_UID,
  instanceLink,
  pathOf,
  PROJECT,
  REGION,
  REGIONAL,
  setGceNode,
  type ComputeSimulator,
  type Row,
} from '../../lab/gce/index.js';
import { ControlPlane } from '../../lab/kube/index.js';
import { startSimulator } from '../../support/gce/client.js';
import { FIRST_ID, SECOND_ID } from '../scenarios/gce/stage.js';

const HOSTED = `projects/${HOST_PROJECT}/global/firewalls`;

let plane: ControlPlane;
beforeAll(async () => {
  plane = await ControlPlane.start();
  await setGceNode(plane.api, 'ours');
  await setClusterId({ uid: FIRST_ID });
});
afterAll(() => plane?.stop());

function setClusterId(data: Record<string, string>) {
  const configMap = { apiVersion: 'v1', kind: 'ConfigMap', metadata: { name: 'ingress-uid' }, data };
  return plane.api.patch(`${INGRESS_UID}?fieldManager=lab`, configMap, 'apply');
}

const naming = (name: string, domain = 'kubernetes.io') =>
  JSON.stringify({ [`${domain}/service-name`]: name });
const nameOf = (digit: number) => `a${String(digit).repeat(31)}`;

/** Saves a plan and runs it. Only `wanted` must be left. */
async function sweepLeaving(simulator: ComputeSimulator, wanted: Row[], ...more: string[]) {
  const [token, plan] = ['token', 'plan.json'].map((name) => join(plane.directory, name));
  writeFileSync(token, simulator.tokenFor('a person'));
  const flags = [
    ...['sweep', '--conventions=gce', `--gce-project=${PROJECT}`, `--gce-region=${REGION}`, '--min-age=0'],
    ...[`--gce-endpoint=${simulator.endpoint}`, `--gce-token-file=${token}`, '--include-untagged', ...more],
  ];
  const { stdout } = await mooring(plane, ...flags, '-ojson');
  writeFileSync(plan, stdout);
  const { output } = await mooring(plane, ...flags, '--delete', '--yes', `--plan=${plan}`);
  expect(simulator.model.all().map(pathOf).sort(), output).toEqual(wanted.map(pathOf).sort());
  const { findings }: Report = JSON.parse(stdout);
  return (row: Row) => findings.find(({ id }) => id.endsWith(`@${row.id}`))?.verdict;
}

/** An external load balancer on the node check of this cluster's ID, which a sibling can share. */
function balancer(
  { model }: ComputeSimulator,
  name: string,
  instance: string,
  firewalls = `${GLOBAL}/firewalls`,
) {
  const checkName = `k8s-${FIRST_ID}-node`;
  const check =
    model.find(`${GLOBAL}/httpHealthChecks/${checkName}`) ??
    model.insert(`${GLOBAL}/httpHealthChecks`, { name: checkName, description: naming(checkName) });
  const description = naming('shop/web');
  const pool = model.insert(`${REGIONAL}/targetPools`, {
    name,
    description,
    healthChecks: [check.selfLink],
    instances: [instanceLink(instance)],
  });
  const rule = model.insert(`${REGIONAL}/forwardingRules`, { name, description, target: pool.selfLink });
  return { check, parts: [pool, rule, model.insert(firewalls, { name: `k8s-fw-${name}`, description })] };
}

test("a host project's firewall rules stay, unless a load balancer in this project is theirs", async () => {
  const simulator = await startSimulator();
  const { check } = balancer(simulator, nameOf(1), 'ours', HOSTED);
  const others = [
    { name: `k8s-fw-${nameOf(2)}`, description: naming('bank/web') },
    {
      name: `k8s-${SECOND_ID}-node-http-hc`,
      description: JSON.stringify({ 'kubernetes.io/cluster-id': SECOND_ID }),
    },
    { name: `k8s-${SECOND_ID}-node-hc` },
  ].map((fields) => simulator.model.insert(HOSTED, fields));

  const verdict = await sweepLeaving(simulator, [check, ...others], `--gce-network-project=${HOST_PROJECT}`);
  expect(others.map(verdict)).toEqual(['unproven', 'unproven', 'unproven']);
});

test('a node check needs 16 hex digits in its name, or an ID that this cluster has had', async () => {
  const simulator = await startSimulator();
  const nodeCheck = (id: string) => [
    simulator.model.insert(`${GLOBAL}/healthChecks`, { name: `k8s-${id}-node` }),
    simulator.model.insert(`${GLOBAL}/firewalls`, { name: `k8s-${id}-node-hc` }),
  ];
  const [handMade] = ['prod', SECOND_ID, 'chosen'].map(nodeCheck);
  handMade.push(simulator.model.insert(`${GLOBAL}/firewalls`, { name: 'k8s-staging-node-hc' }));
  await setClusterId({ uid: 'chosen', 'provider-uid': FIRST_ID });
  await sweepLeaving(simulator, handMade);
});

test("ingress-gce's address stays with its forwarding rule, though it is described as the controller's are", async () => {
  const simulator = await startSimulator();
  const { model } = simulator;
  const { check } = balancer(simulator, nameOf(1), 'ours');
  const name = nameOf(2);
  const address = model.insert(`${REGIONAL}/addresses`, { name, description: naming('shop/api') });
  const rule = model.insert(`${REGIONAL}/forwardingRules`, {
    name,
    description: naming('shop/api', 'networking.gke.io'),
    IPAddress: address.address,
  });
  const verdict = await sweepLeaving(simulator, [check, address, rule]);
  expect(verdict(address)).not.toBe('orphan');
});

test("a sibling's load balancer stays for its pool's instances, though it shares this cluster's ID and region", async () => {
  const simulator = await startSimulator();
  balancer(simulator, nameOf(1), 'ours');
  const { check, parts } = balancer(simulator, nameOf(2), 'a-siblings-node');
  const verdict = await sweepLeaving(simulator, [check, ...parts]);
  // The pool and the firewall rule stay for the forwarding rule's sake.
  expect(parts.map(verdict)).toEqual(['shared', 'unproven', 'shared']);
});

test('by its name alone, a cluster is swept only once its instances are gone', async () => {
  const simulator = await startSimulator();
  const { model } = simulator;
  const instance = model.insert(instanceLink('theirs').replace(/^.*?(projects.*)\/theirs$/, '$1'), {
    name: 'theirs',
  });
  balancer(simulator, nameOf(1), 'theirs');
  await setClusterId({ uid: SECOND_ID });
  onTestFinished(async () => void (await setClusterId({ uid: FIRST_ID })));
  const gone = ['--cluster-gone', `--cluster-name=${FIRST_ID}`];

  await sweepLeaving(simulator, model.all(), ...gone);
  model.remove(pathOf(instance));
  await sweepLeaving(simulator, [], ...gone);
});
