/** Runs when COMPUTE_PACKAGE is the directory of @googleapis/compute, which is too large to depend on. */
import { readFileSync } from 'node:fs';
import { resolve } from 'node:path';
import ts from 'typescript';
import { expect, test } from 'vitest';
import { gce } from '../../../../src/conventions/gce/index.js';
import { ComputeClient } from '../../../lab/gce/client.js';
import { INTERNAL, PROJECT, REGION, type ComputeSimulator } from '../../../lab/gce/index.js';
import { Balancer } from '../../../lab/gce/provider.js';
import type { Service } from '../../../lab/occm/stand-in/service.js';
import { writeFiles } from '../../../support/files.js';
import { MOORING, sessionOn, startSimulator } from '../../../support/gce/client.js';

const { COMPUTE_PACKAGE = '' } = process.env;
const { kinds } = gce({ project: PROJECT, networkProject: PROJECT, region: REGION });

/** Makes every kind of request that Mooring has, and draws every kind of reply. */
async function exercise(simulator: ComputeSimulator) {
  const compute = new ComputeClient(
    simulator.endpoint,
    simulator.tokenFor('lab'),
    new AbortController().signal,
  );
  for (const [index, annotations] of [{}, {}, INTERNAL].entries()) {
    const metadata = { uid: String(index).repeat(32), namespace: 'shop', name: 'web', annotations };
    await new Balancer(compute, { metadata, spec: {} } as Service, '1', PROJECT).ensure();
  }
  simulator.model.insert(`projects/${PROJECT}/regions/us-central1/addresses`, {
    name: 'reserved',
    address: '203.0.113.1',
    labels: { team: 'shop' },
  });
  const session = await sessionOn(simulator);
  await session.addressQuota?.();
  Object.assign(simulator.options, { pageSize: 1, inUse: 'in the operation' });
  await session.search({ kind: 'backend service', field: 'uses', value: 'target pool/us-central1/web' });
  await session.search({ kind: 'target pool', field: 'uses', value: 'target pool/us-central1/web' });
  for (const kind of [...kinds.toReversed(), ...kinds]) {
    for (const resource of await session.list(kind)) await session.delete(resource);
  }
  simulator.options.unreachable = ['regions/asia-east1'];
  await expect(session.list('target pool')).rejects.toThrow('unreachable');
}

/** Each method of the published client: its URL, its verb, and the types of its parameters and its reply. */
function publishedMethods() {
  const source = readFileSync(resolve(COMPUTE_PACKAGE, 'v1.ts'), 'utf8');
  const method =
    /'(\/compute\/v1\/[^']+)'[^']*'\$1'\),\s*method: '(\w+)',[^]*?createAPIRequest<(Schema\$\w+|void)>/g;
  return [...source.matchAll(method)].map(({ 1: url, 2: verb, 3: reply, index }) => ({
    path: new RegExp(`^${url.replace('/compute/v1/', '').replace(/\{[^}]+\}/g, '[^/]+')}$`),
    verb,
    reply,
    parameters: /Params\$[\w$]+/.exec(source.slice(source.lastIndexOf('Params$Resource', index), index))![0],
  }));
}

test.runIf(COMPUTE_PACKAGE)("Mooring's requests and the simulator's replies fit Google's types", async () => {
  const simulator = await startSimulator();
  await exercise(simulator);
  const methods = publishedMethods();

  const calls = simulator.calls.filter(({ actor, status }) => actor === MOORING && status === 200);
  const claims = calls.flatMap(({ method, path, query, reply }) => {
    const published = methods.find((each) => each.verb === method && each.path.test(path));
    if (!published) throw new Error(`Compute has no ${method} ${path}`);
    const parameters = [...query].map(([key, value]) => [
      key,
      /^(\d+|true)$/.test(value) ? JSON.parse(value) : value,
    ]);
    return [
      `(${JSON.stringify(Object.fromEntries(parameters))}) satisfies compute_v1.${published.parameters};`,
      `(${JSON.stringify(reply)}) satisfies compute_v1.${published.reply};`,
    ];
  });
  const header = `import type { compute_v1 } from '${resolve(COMPUTE_PACKAGE, 'build/v1')}';`;
  const control = '// @ts-expect-error\n({ healthcheck: [] }) satisfies compute_v1.Schema$TargetPool;';
  const file = writeFiles({ 'claims.ts': [header, control, ...new Set(claims)].join('\n') })('claims.ts');

  const program = ts.createProgram([file], { strict: true, skipLibCheck: true, types: [] });
  const faults = program.getSemanticDiagnostics(program.getSourceFile(file));
  expect(faults.map(({ messageText }) => ts.flattenDiagnosticMessageText(messageText, ' '))).toEqual([]);
  expect(calls.filter(({ method }) => method === 'DELETE').length).toBeGreaterThan(kinds.length);
});
