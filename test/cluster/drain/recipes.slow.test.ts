/** The recipes of docs/drain.md, taken from the page. */
import { spawnSync } from 'node:child_process';
import { existsSync, mkdirSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { afterEach, expect, test } from 'vitest';
import { NODE } from '../../lab/openstack/index.js';
import { desk, shellBlocks } from '../../support/manual.js';
import { markedBalancer } from '../../support/operator.js';
import { forgetDrain } from '../scenarios/harness/drain.js';
import { addressesLeft, gateway, plane, showing, user } from '../sweep/project.js';

afterEach(() => forgetDrain(plane));

/** The cluster's destruction is a file, which must appear only once a drain has succeeded. */
async function expectToDrainFirst(cwd: string, destroy: () => Promise<unknown>) {
  const { address } = await markedBalancer(user, { service: 'shop/web', members: [NODE] });
  await showing('web', address.floating_ip_address);
  const outage = gateway.inject({ path: /floatingips/ }, { kind: 'status', status: 403 });
  await expect(destroy()).rejects.toThrow('Could not tell');
  expect([existsSync(join(cwd, 'destroyed')), await addressesLeft()]).toEqual([false, [address.id]]);

  outage.remove();
  await destroy();
  expect([existsSync(join(cwd, 'destroyed')), await addressesLeft()]).toEqual([true, []]);
}

test('a CI job', async () => {
  const { cwd, shell } = desk(plane, {
    MOORING_CLUSTER_NAME: 'prod',
    MOORING_CLOUD_CONFIG: await gateway.writeCloudConf(),
  });
  writeFileSync(join(cwd, 'destroy-cluster'), '#!/bin/sh\ntouch destroyed\n', { mode: 0o755 });
  await expectToDrainFirst(cwd, () => shell(shellBlocks('drain.md')[0]));
  expect(JSON.parse(readFileSync(join(cwd, 'drain.json'), 'utf8')).result).toBe('clean');
});

// Needs tofu on PATH. It is in conda-forge's package opentofu.
test.runIf(spawnSync('tofu', ['version']).status === 0)('an OpenTofu destroy', async () => {
  const variables = {
    kubeconfig: plane.kubeconfig,
    cluster_name: 'prod',
    cloud_config: await gateway.writeCloudConf(),
  };
  const { cwd, shell } = desk(plane, { KUBECONFIG: '' });
  const declarations = Object.entries(variables).map(
    ([name, value]) => `variable "${name}" { default = "${value}" }`,
  );
  const main = [
    ...declarations,
    'module "cluster" { source = "./cluster" }',
    ...shellBlocks('drain.md', 'hcl'),
  ];
  writeFileSync(join(cwd, 'main.tf'), main.join('\n'));
  mkdirSync(join(cwd, 'cluster'));
  writeFileSync(
    join(cwd, 'cluster/main.tf'),
    'resource "terraform_data" "cluster" {\n provisioner "local-exec" {\n when = destroy\n command = "touch destroyed"\n }\n}\n',
  );
  await shell('tofu init && tofu apply -auto-approve');
  await expectToDrainFirst(cwd, () => shell('tofu destroy -auto-approve -no-color'));
});
