import { readFileSync, writeFileSync } from 'node:fs';
import { join } from 'node:path';
import { expect, onTestFinished, test } from 'vitest';
import { parseAllDocuments, stringify } from 'yaml';
import { CHART, run, scratchDirectory, succeeded, tools } from '../../lab/kube/index.js';

async function render(...settings: string[]) {
  const enabled = ['serviceMonitor', 'prometheusRule', 'grafanaDashboard'].map(
    (name) => `metrics.${name}.enabled=true`,
  );
  const values = ['clusterName=lab', ...enabled, ...settings].map((value) => `--set=${value}`);
  const rendered = await succeeded(run((await tools()).helm, ['template', CHART, ...values]));
  const objects = parseAllDocuments(rendered).map((document) => document.toJS());
  return (kind: string) => objects.filter((object) => object?.kind === kind);
}

/** Needs promtool on PATH. It is in Debian's package prometheus. */
async function expectToPass(rules: object, tests: string) {
  const scratch = scratchDirectory();
  onTestFinished(() => scratch.remove());
  writeFileSync(join(scratch.path, 'rules.yaml'), stringify(rules));
  writeFileSync(join(scratch.path, 'test.yaml'), tests);
  const outcome = await run('promtool', ['test', 'rules', 'test.yaml'], { cwd: scratch.path });
  expect(outcome).toMatchObject({ code: 0, output: expect.stringContaining('SUCCESS') });
}

test("the chart's alerts pass promtool's tests, and each has a runbook", async () => {
  const ofKind = await render();
  const [{ spec }] = ofKind('PrometheusRule');
  await expectToPass(spec, readFileSync('test/cluster/chart/alerts.test.yaml', 'utf8'));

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

test('the alerts take a list of clusters, and another label for them', async () => {
  const ofKind = await render('metrics.clusterLabel=site', 'metrics.prometheusRule.clusters={well,unheard}');
  await expectToPass(
    ofKind('PrometheusRule')[0].spec,
    readFileSync('test/cluster/chart/alerts.listed.test.yaml', 'utf8'),
  );
});

test('each panel of the dashboard shows the chosen clusters apart, and a silent one with no leader', async () => {
  const ofKind = await render('metrics.clusterLabel=site');
  const { panels, templating } = JSON.parse(ofKind('ConfigMap')[0].data['mooring.json']);
  const { query: label } = templating.list.find(({ name }) => name === 'label');
  const filled = (expr: string) =>
    expr
      .replaceAll('${label}', label)
      .replaceAll('${cluster}', 'a|b|silent')
      .replaceAll('$__rate_interval', '5m');
  const queries: string[] = panels.flatMap(({ targets }) => targets.map(({ expr }) => filled(expr)));
  const leaders = queries.find((query) => query.includes('mooring_leader'));

  const series = [...new Set(queries.join().match(/mooring_\w+/g))].flatMap((metric) =>
    ['a', 'b', 'unchosen'].map((site) => ({
      series: `${metric}{site="${site}", le="+Inf"}`,
      values: '1+1x30',
    })),
  );
  const sites = ['a', 'b'].map((site) => ({ labels: `{site="${site}"}`, value: 1 }));
  const checks = [
    ...queries
      .filter((query) => query !== leaders)
      .map((query) => ({ expr: `group by (site) (${query})`, exp_samples: sites })),
    { expr: `(${leaders}) == 0`, exp_samples: [{ labels: '{site="silent"}', value: 0 }] },
  ];
  const tests = [
    {
      interval: '1m',
      input_series: [...series, { series: 'mooring_leader{site="silent"}', values: '1x5' }],
      promql_expr_test: checks.map((check) => ({ ...check, eval_time: '30m' })),
    },
  ];
  await expectToPass({ groups: [] }, stringify({ rule_files: ['rules.yaml'], tests }));
});
