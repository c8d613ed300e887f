import { readFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { LBC_CLASS, MOORING } from '../../lab/aws/index.js';
import { expectEventually } from '../../lab/expect.js';
import { CHART } from '../../lab/kube/index.js';
import { eventually } from '../../lab/wait.js';
import { FINALIZER, RECORDS } from '../../support/installed.js';
import { desk, shellBlocks } from '../../support/manual.js';
import { PERSON, READS, Site } from './site.js';

const [, look, plan, remove, role, audit, enforce, keep] = shellBlocks('aws.md');
const SHOP = '/api/v1/namespaces/shop/services';
const PATIENT = { timeout: 60_000 };

test('the page on AWS works as it is written', { timeout: 400_000 }, async () => {
  const site = await Site.start();
  onTestFinished(() => site.stop());
  const { plane, lab, cluster, controllers } = site;
  await plane.api.create('/api/v1/namespaces', { metadata: { name: 'shop' } });
  const spec = { type: 'LoadBalancer', ports: [{ port: 80 }] };
  await plane.api.create(SHOP, {
    metadata: { name: 'web' },
    spec: { ...spec, loadBalancerClass: LBC_CLASS },
  });
  await plane.api.create(SHOP, { metadata: { name: 'old' }, spec });
  await eventually(async () => JSON.stringify(await plane.api.list(SHOP)).match(/"hostname"/g)?.length === 2);
  await Promise.all(controllers.map((each) => each.stop()));
  await plane.api.patch(`${SHOP}/old`, { metadata: { finalizers: null } });
  await plane.api.delete(`${SHOP}/old`);

  // In place of the first block, which asks EKS. The leak is seconds old, and nobody is there to answer.
  const given = { ...lab.env(PERSON), CLUSTER: cluster.name, VPC: cluster.vpc.id };
  const atDesk = desk(plane, { ...given, MOORING_MIN_AGE: '0', MOORING_YES: 'true' });
  // The sweep exits with 2 when it finds orphans, and a person goes on.
  const shell = async (script: string) =>
    (await atDesk.shell(`${script}true`, { stopsAtError: false })).output;

  lab.allowOnly(PERSON, READS);
  expect(await shell(look)).toMatch(/0 failed[^]*Found 3 orphans/);
  lab.allowOnly(PERSON, undefined);
  const [settings] = look.split('\n');
  expect(await shell(`${settings}\n${plan}${remove}`)).toContain('Deleted 3; 0 left');
  expect((await lab.inventory()).balancers).toMatchObject([{ kind: 'network' }]);

  await shell(`${role.split('\n')[0].replace('charts/mooring', CHART)}\n`);
  const policy = readFileSync(join(atDesk.cwd, 'policy.json'), 'utf8');
  expect(policy).not.toMatch(/CLUSTER_NAME|VPC_ID/);
  lab.allowOnly(
    MOORING,
    JSON.parse(policy).Statement.flatMap(({ Action }: { Action: string[] }) => Action),
  );

  // The lab runs Helm, since it has to play the kubelet afterwards. Static keys stand in for the role.
  const helmFlags = async (block: string) => {
    const { stdout } = await atDesk.shell(
      `helm() { printf '%s\\n' "$@"; }\n${block.replace(/^mooring .*$/gm, '')}`,
    );
    return [...stdout.matchAll(/^--set\n(.*)$/gm)].map(([, value]) => `--set=${value}`);
  };
  const release = await site.install(
    { conventions: undefined, clusterName: undefined, aws: {} },
    await helmFlags(audit),
  );
  await eventually(async () => JSON.stringify(await plane.api.list(RECORDS)).includes('"InUse"'), PATIENT);
  const audited = await shell(audit.replace(/^helm [^]*?--wait$/m, ''));
  expect(audited).toMatch(/in audit mode[^]*0 failed[^]*load balancer net\/k8s-shop-web-.* owned/);
  expect(await shell(keep)).toMatch(/Not kept: k8s-shop-web-[^]*deletion_protection/);

  await release.upgrade({}, ...(await helmFlags(enforce)));
  await eventually(async () => (await plane.api.get(`${SHOP}/web`)).metadata.finalizers!.includes(FINALIZER));
  await plane.api.patch(`${SHOP}/web`, { metadata: { finalizers: [FINALIZER] } });
  await plane.api.delete(`${SHOP}/web`);
  await expectEventually(async () => expect(await plane.api.list(SHOP)).toEqual([]), PATIENT);
  expect(await lab.inventory()).toMatchObject({ balancers: [], targetGroups: [] });
});
