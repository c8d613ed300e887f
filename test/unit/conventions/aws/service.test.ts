import { expect, test } from 'vitest';
import { aws } from '../../../../src/conventions/aws/index.js';
import { mentionsIn } from '../../../../src/kube/mentions.js';
import { covers } from '../../../../src/kube/policy.js';
import { service, settings } from '../../../support/builders.js';

const PREFIX = 'service.beta.kubernetes.io/';
const annotated = (annotations: Record<string, string>, changes = {}) =>
  service({
    annotations: Object.fromEntries(
      Object.entries(annotations).map(([key, value]) => [`${PREFIX}aws-load-balancer-${key}`, value]),
    ),
    ...changes,
  });

test.each([
  [{ type: 'nlb-ip' }, true],
  [{ type: 'external', 'nlb-target-type': 'ip' }, true],
  [{ type: 'external', 'nlb-target-type': 'instance' }, true],
  [{ type: 'external' }, false],
  [{ type: 'nlb', 'nlb-target-type': 'ip' }, false],
  [{}, false],
])('a Service of another type with %o has a load balancer: %s', (annotations, has) => {
  expect(aws.interpret!(annotated(annotations, { isLoadBalancer: false })).isLoadBalancer).toBe(has);
});

test("the controller's class is covered with no setting, and Auto Mode's is left alone even with one", () => {
  const ofClass = (loadBalancerClass: string) => aws.interpret!(service({ loadBalancerClass }));
  expect(covers(settings(), ofClass('service.k8s.aws/nlb'))).toBe(true);
  expect(covers(settings(), ofClass('example.com/other'))).toBe(false);
  expect(aws.handles(ofClass('eks.amazonaws.com/nlb'))).toBe(false);
  expect(aws.leavesTo!(ofClass('eks.amazonaws.com/nlb'))).toBe('EKS Auto Mode');
});

test.each([
  ['deletion_protection.enabled=true', true],
  ['load_balancing.cross_zone.enabled=true, Deletion_Protection.Enabled = True\r\n', true],
  ['deletion_protection.enabled=false,access_logs.s3.enabled=true', false],
])('the attributes %j ask to keep it: %s', (attributes, keeps) => {
  expect(aws.wishes(annotated({ attributes })).keepAddress).toBe(keeps);
});

test('a target group in an action is asked for', () => {
  const arn = 'arn:aws:elasticloadbalancing:us-east-2:111111111111:targetgroup/Legacy-1/9b9a92efc310dd8b';
  const action = JSON.stringify({
    type: 'forward',
    forwardConfig: { targetGroups: [{ targetGroupARN: arn }] },
  });
  expect(aws.wishes(service({ annotations: { [`${PREFIX}actions.TCP-80`]: action } })).references).toEqual([
    arn,
  ]);
  expect(mentionsIn(action)).toContain(arn.toLowerCase());
});

test.each([
  'chosen-22a67d66.elb.us-east-2.amazonaws.com',
  'internal-web-1023149286.us-east-2.elb.amazonaws.com',
])('an annotation can mention %s', (hostname) => {
  expect(mentionsIn(`https://${hostname}:443/`)).toContain(hostname);
});

test("an author who sets a controller's own tag is warned", () => {
  expect(aws.warnings(annotated({ 'additional-resource-tags': 'team=a' }))).toEqual([]);
  expect(
    aws.warnings(annotated({ 'additional-resource-tags': 'team=a, service.k8s.aws/stack=shop/cart' })),
  ).toEqual([expect.stringContaining('sets service.k8s.aws/stack')]);
});
