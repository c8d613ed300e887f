/** Deleting a Service sets the cloud controller to work, and it asks Mooring nothing. */
import { describe, expect, test } from 'vitest';
import { BALANCER_ID, CONTROLLER_FINALIZER, KEEP, service } from '../../support/builders.js';
import { ADDRESS, changed, group, member, serverPort, WEB } from '../ownership/project.js';
import { idOf, made, outcomes, served, surveyOf } from './cluster.js';

const KEPT = { tags: ['mooring-keep'] };
const nameFor = (name, cluster = 'prod') => `kube_service_${cluster}_shop_${name}`;
const tenants = (resources, ...tags) => changed(resources, 'load balancer', { tags });
const neighbours = () => [...made({ members: [member('10.0.0.7')] }), serverPort('their-node', '10.0.0.7')];
const protections = ({ spared, toAnnotate }) => ({ left: [...spared.keys()], annotated: [...toAnnotate] });

test('a plain Service takes all that it owns with it', () => {
  const plan = surveyOf([served()], made());
  expect(protections(plan)).toEqual({ left: [], annotated: [] });
  expect(new Set(Object.values(outcomes(plan)))).toEqual(new Set(['toRelease']));
});

test.each([
  ['a tag', served(), changed(made(), 'floating IP', KEPT)],
  ['a pin', served('web', { loadBalancerIP: ADDRESS }), made()],
  ['a misspelt wish', served('web', { annotations: { [BALANCER_ID]: idOf('aa'), [KEEP]: 'yes' } }), made()],
])('an address that is spared by %s gets the annotation that the controller obeys', (_, web, resources) => {
  const plan = surveyOf([web], resources);
  expect(protections(plan)).toEqual({ left: [], annotated: ['web'] });
  expect(outcomes(plan)).toMatchObject({ 'address-aa': 'stays', aa: 'toRelease' });
});

test("one Service's wish is given to all on its load balancer, since any may be the last", () => {
  const web = served('web', { annotations: { [BALANCER_ID]: idOf('aa'), [KEEP]: 'true' } });
  const plan = surveyOf([web, served('api')], tenants(made(), nameFor('web'), nameFor('api')));
  expect(protections(plan)).toEqual({ left: [], annotated: ['api'] });
});

test("a namesake cluster's load balancer is out of reach of a Service that has its own", () => {
  const own = made({ id: 'bb', address: '198.18.0.2' });
  const web = served('web', { addresses: ['198.18.0.2'], annotations: { [BALANCER_ID]: idOf('bb') } });
  const plan = surveyOf([web], [...own, ...neighbours()]);
  expect(protections(plan).left).toEqual([]);
  expect(outcomes(plan)).toMatchObject({ aa: 'stays', bb: 'toRelease' });
});

test.each([
  ['no annotation', {}],
  ['only a port', { 'loadbalancer.openstack.org/port-id': idOf('cc') }],
])("a Service with %s is left, since the controller would find a namesake's by name", (_, annotations) => {
  const plan = surveyOf([served('web', { addresses: [], annotations })], neighbours());
  expect(protections(plan)).toEqual({ left: ['web'], annotated: [] });
});

test('so is one that has lost the ID that its record remembers', () => {
  const earlier = surveyOf(
    [served('web', { addresses: [], annotations: { [BALANCER_ID]: idOf('bb') } })],
    [],
  );
  const plan = surveyOf([served('web', { addresses: [], annotations: {} })], neighbours(), { earlier });
  expect(protections(plan).left).toEqual(['web']);
});

test('a Service is left if a namesake cluster has taken its load balancer over, and shares it', () => {
  const resources = tenants(neighbours(), nameFor('web'), nameFor('api'));
  expect(protections(surveyOf([served()], resources))).toEqual({ left: ['web'], annotated: [] });
});

test("a Service is left if its listener on a person's load balancer now serves a namesake cluster", () => {
  const resources = changed(neighbours(), 'load balancer', { name: 'front door', description: '' });
  expect(protections(surveyOf([served()], resources)).left).toEqual(['web']);
});

test("a Service is left if its listener on a person's load balancer is kept, and goes if it is not", () => {
  const resources = changed(made(), 'load balancer', { name: 'front door', description: '' });
  expect(protections(surveyOf([served()], changed(resources, 'listener', KEPT))).left).toEqual(['web']);
  expect(outcomes(surveyOf([served()], resources))).toMatchObject({
    aa: 'stays',
    'listener-aa': 'toRelease',
  });
});

test("after a takeover under another name, only the new cluster's tag holds the controller off", () => {
  const renamed = changed(neighbours(), 'load balancer', { name: nameFor('web', 'green') });
  const taken = changed(renamed, 'listener', { name: `listener_0_${nameFor('web', 'green')}` });
  expect(protections(surveyOf([served()], tenants(taken, nameFor('web', 'green')))).left).toEqual([]);
  expect(protections(surveyOf([served()], tenants(taken))).left).toEqual(['web']);
});

test('a load balancer with no tags goes with any Service that has its ID, whomever it is named for', () => {
  const resources = changed(tenants(made({ owner: 'old' })), 'floating IP', KEPT);
  expect(protections(surveyOf([served()], resources))).toEqual({ left: [], annotated: ['web'] });
});

test('a Service is left if someone has described its security group as that of another', () => {
  const services = [served('web', { uid: WEB.uid })];
  const edited = group({ description: 'Security Group for shop/api Service LoadBalancer in cluster prod' });
  expect(protections(surveyOf(services, [...made(), group()])).left).toEqual([]);
  expect(protections(surveyOf(services, [...made(), edited])).left).toEqual([WEB.uid]);
});

describe.each([
  ['renamed', { name: 'mine too' }],
  ['named for another cluster', { name: `listener_0_${nameFor('web', 'green')}` }],
  [
    'named and tagged for another Service too',
    { name: `listener_0_${nameFor('api', 'green')}`, tags: [nameFor('api', 'green'), nameFor('web')] },
  ],
])("a Service is left if its listener on a person's load balancer has been %s", (_, edit) => {
  const theirs = changed(made(), 'load balancer', { name: 'mine', description: '' });
  const tagged = changed(theirs, 'listener', { tags: [nameFor('web')] });
  const edited = changed(tagged, 'listener', edit);

  test('since it was recorded', () => {
    const earlier = surveyOf([served()], tagged);
    expect(protections(earlier).left).toEqual([]);
    expect(protections(surveyOf([served()], edited, { earlier })).left).toEqual(['web']);
  });

  test('with no record', () => {
    const plan = surveyOf([served()], edited);
    expect(protections(plan).left).toEqual(['web']);
    expect(outcomes(plan)['listener-aa']).toMatch(/^(stays|remains)$/);
  });
});

test.each([
  ['has yet to clean up after', [CONTROLLER_FINALIZER], ['web']],
  ['will never come back to', [], []],
])('a sharer with no record, whose change of type the controller %s', (_, finalizers, left) => {
  const shared = changed(tenants(made(), nameFor('web'), nameFor('api')), 'floating IP', KEPT);
  const plan = surveyOf([served(), served('api', { isLoadBalancer: false, finalizers })], shared);
  expect(protections(plan).left).toEqual(left);
  expect(outcomes(plan)).toMatchObject({ 'address-aa': 'stays' });
});

test('no promise is made for the kept address of such a Service that is alone on its load balancer', () => {
  const kept = changed(made(), 'floating IP', KEPT);
  const messageWith = (finalizers) =>
    surveyOf([served('web', { isLoadBalancer: false, addresses: [], finalizers })], kept).items[0].message;
  expect(messageWith([CONTROLLER_FINALIZER])).toBe(
    'tagged mooring-keep; a running controller may still delete it',
  );
  expect(messageWith([])).toBe('tagged mooring-keep');
});

test.each([
  ['that writes no ID may be old enough to release', { annotations: {} }, ['web']],
  ['that has written no ID and no status may release', { annotations: {}, addresses: [] }, ['web']],
  ['that writes an ID leaves', {}, []],
])("a controller %s the user's own address", (_, changes, annotated) => {
  const resources = changed(made(), 'floating IP', { description: 'mine' });
  const plan = surveyOf([served('web', { loadBalancerIP: ADDRESS, ...changes })], resources);
  expect(protections(plan)).toEqual({ left: [], annotated });
  expect(outcomes(plan)).toMatchObject({ 'address-aa': 'stays', aa: 'toRelease' });
});

test('so a Service that is left keeps the others on such a load balancer too', () => {
  const services = [served('web', { uid: WEB.uid }), served('copy')];
  const plan = surveyOf(services, [...tenants(made()), group(KEPT)]);
  expect(protections(plan).left).toEqual([WEB.uid, 'copy']);
});

test("what only the cluster's own Services still point at remains, since they die with it", () => {
  const inner = service({ uid: 'inner', name: 'inner', isLoadBalancer: false, externalIPs: [ADDRESS] });
  const plan = surveyOf([inner], made(), { earlier: surveyOf([served()], made()) });
  expect(outcomes(plan)).toMatchObject({ aa: 'remains' });
});

test('what another cluster shares stays', () => {
  const plan = surveyOf([served()], tenants(made(), nameFor('web'), nameFor('api', 'green')));
  expect(protections(plan).left).toEqual([]);
  expect(outcomes(plan)).toMatchObject({ aa: 'stays', 'address-aa': 'stays', 'listener-aa': 'toRelease' });
});
