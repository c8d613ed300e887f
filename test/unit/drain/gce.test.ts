/** Google Cloud's controller deletes the node check by its name, whatever its description says. */
import { describe, expect, test } from 'vitest';
import { FIREWALL, FORWARDING_RULE, HTTP_HEALTH_CHECK, TARGET_POOL } from '../../../src/clouds/gce/kinds.js';
import { gce } from '../../../src/conventions/gce/index.js';
import { linkOf } from '../../../src/conventions/gce/marks.js';
import { follow } from '../../../src/clouds/follow.js';
import { snapshotOf } from '../../../src/guard/snapshot.js';
import { uidName } from '../../../src/kube/service.js';
import { ADDRESS, MADE_AT, WEB } from '../ownership/project.js';
import { served, surveyOf } from './cluster.js';

const convention = gce({ project: 'demo', networkProject: 'demo', region: 'one' });
const describedFor = (name) => JSON.stringify({ 'kubernetes.io/service-name': name });
const resource = (kind, name, description, more = {}) => ({
  ...{ kind, id: kind, name, description, project: 'demo', createdAt: MADE_AT },
  ...more,
});
const nodeCheck = (description) =>
  resource(HTTP_HEALTH_CHECK, 'k8s-prod-node', description, {
    link: 'projects/demo/global/httpHealthChecks/k8s-prod-node',
  });

describe('the node check', () => {
  test.each([
    ['as the controller described it', describedFor('k8s-prod-node'), [], 'toRelease'],
    ['with a new description', 'mine now', [WEB.uid], 'stays'],
  ])('%s', (_, description, left, outcome) => {
    const check = nodeCheck(description);
    const balancer = [
      resource(TARGET_POOL, uidName(WEB), describedFor('shop/web'), { uses: [linkOf(check)], backends: [] }),
      resource(FORWARDING_RULE, uidName(WEB), describedFor('shop/web'), { address: ADDRESS }),
    ];
    const plan = surveyOf([served('web', { uid: WEB.uid, annotations: {} })], [check, ...balancer], {
      convention,
    });
    expect([...plan.spared.keys()]).toEqual(left);
    expect(plan.items.find((item) => item.resource.id === check.id)?.outcome).toBe(outcome);
  });

  test.each([
    ['is read', nodeCheck('mine now')],
    ['has its firewall rule read', resource(FIREWALL, 'k8s-prod-node-http-hc', 'mine now')],
  ])('%s in a drain even for a Service that has no load balancer yet', async (_, edited) => {
    const reader = snapshotOf({ withBackends: async (each) => each }, [edited]);
    const names = { current: 'prod', former: [], isEnding: true };
    const { found } = await follow(reader, {
      known: [],
      linksFrom: (soFar) => convention.links(soFar, { names }),
    });
    const plan = surveyOf([served('web', { uid: WEB.uid, annotations: {}, addresses: [] })], found, {
      convention,
    });
    expect([...plan.spared.keys()]).toEqual([WEB.uid]);
  });
});
