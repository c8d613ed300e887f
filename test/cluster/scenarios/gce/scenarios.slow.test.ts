import { expect } from 'vitest';
import { mooring } from '../../../support/program.js';
import { REGIONAL } from '../../../lab/gce/index.js';
import { writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { gce } from '../catalogue/gce.js';
import type { Scenario } from '../harness/scenario.js';
import { slowOnes } from '../harness/suite.js';
import { testInstalled } from './installed-suite.js';
import { moveToGce } from './installed.js';

const commands: Scenario = {
  name: 'doctor, explain, sweep and keep work on Google Cloud',
  async play(lab) {
    const { plane, team } = lab;
    const stage = await moveToGce(lab);
    const { own } = await stage.serve('web');
    const doctor = async () => {
      const { checks } = JSON.parse((await mooring(plane, 'doctor', '-o', 'json')).stdout);
      return (checks as { name: string; result: string }[]).filter(({ result }) => result !== 'ok');
    };
    expect(await doctor()).toEqual([]);

    const { stdout } = await mooring(plane, 'explain', `${team.namespace}/web`);
    for (const { name } of own) expect(stdout).toContain(name);

    const token = join(plane.directory, 'token');
    writeFileSync(token, stage.simulator.tokenFor('a person'));
    const flags = [
      ...['--conventions=gce', '--gce-project=shop', '--gce-region=us-central1'],
      ...[`--gce-endpoint=${stage.simulator.endpoint}`, `--gce-token-file=${token}`],
    ];
    expect(await mooring(plane, 'sweep', ...flags)).toMatchObject({ code: 0 });
    const reserved = stage.user.insert(`${REGIONAL}/addresses`, { name: 'front' });
    expect(await mooring(plane, 'keep', String(reserved.address), ...flags)).toMatchObject({
      code: 1,
      stderr: expect.stringContaining('addresses update front --project=shop --region=us-central1'),
    });
    expect(await mooring(plane, 'keep', '-A', ...flags)).toMatchObject({
      code: 1,
      stderr: expect.stringMatching(
        /gcloud compute addresses create NAME --addresses=[\d.]+ --region=us-central1/,
      ),
    });
    await stage.judge.wantAllThatExists();

    await stage.killController();
    await team.create('unseen');
    await plane.api.patch(`${team.path('unseen')}/status`, {
      status: { loadBalancer: { ingress: [{ ip: '192.0.2.9' }] } },
    });
    await plane.api.delete('/api/v1/namespaces/kube-system/configmaps/ingress-uid');
    const role = '/apis/rbac.authorization.k8s.io/v1/clusterroles/mooring';
    const { rules } = await plane.api.get(role);
    await plane.api.patch(role, {
      rules: rules.filter(({ resources }) => !resources.includes('configmaps')),
    });
    expect(await doctor()).toMatchObject([
      { name: 'rbac', result: 'failed', message: expect.stringContaining('watch configmaps/ingress-uid') },
      { name: 'ingress-uid', result: 'warning' },
      { name: 'forwarding rules', result: 'warning', message: expect.stringContaining('unseen') },
      { name: 'firewall rules', result: 'warning' },
    ]);
  },
};

testInstalled([...slowOnes(gce), commands]);
