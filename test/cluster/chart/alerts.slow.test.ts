import { copyFileSync, readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { CHART, run, scratchDirectory, succeeded, tools } from '../../lab/kube/index.js';

// Needs promtool on PATH. It is in Debian's package prometheus.
test("the chart's alerts pass promtool's tests, and each has a runbook", async () => {
  const scratch = scratchDirectory();
  onTestFinished(() => scratch.remove());
  const values = ['serviceMonitor', 'prometheusRule', 'grafanaDashboard'].map(
    (name) => `--set=metrics.${name}.enabled=true`,
  );
  const rendered = await succeeded(
    run((await tools()).helm, ['template', CHART, '--set=clusterName=lab', ...values]),
  );
  const objects = parseAllDocuments(rendered).map((document) => document.toJS());
  const ofKind = (kind: string) => objects.filter((object) => object?.kind === kind);

  const [{ spec }] = ofKind('PrometheusRule');
  writeFileSync(join(scratch.path, 'rules.yaml'), stringify(spec));
  copyFileSync('test/cluster/chart/alerts.test.yaml', join(scratch.path, 'test.yaml'));
  const outcome = await run('promtool', ['test', 'rules', 'test.yaml'], {
    cwd: scratch.path,
  });
  expect(outcome).toMatchObject({ code: 0, output: expect.stringContaining('SUCCESS') });

  const runbooks = readFileSync('docs/monitoring.md', 'utf8');
  for (const { alert, annotations } of spec.groups[0].rules) {
    expect(annotations.runbook_url).toBe(`docs/monitoring.md#${alert.toLowerCase()}`);
    expect(runbooks).toContain(`### ${alert}\n`);
  }

  const [monitor] = ofKind('ServiceMonitor');
  const scraped = ofKind('Service').find(({ metadata }) => metadata.name === 'mooring-metrics');
  expect(scraped.metadata.labels).toMatchObject(monitor.spec.selector.matchLabels);
  expect(scraped.spec.ports[0].name).toBe(monitor.spec.endpoints[0].port);
  expect(JSON.parse(ofKind('ConfigMap')[0].data['mooring.json']).uid).toBe('mooring');
});
