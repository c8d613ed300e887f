import type { KubeApi } from '../kube/api.js';
import { fullName, isHeld, type Service } from '../kube/service.js';
import { isInOwnPod, type Deployment, type Install } from '../admin/install.js';
import { LeaseObserver } from '../admin/leader.js';
import type { Records } from '../admin/records.js';
import { readSecret, secretAt } from '../admin/secrets.js';
import type { Clock } from '../support/clock.js';
import type { Policy } from '../kube/policy.js';
import type { Right } from '../kube/rights.js';
import { FILES, serviceHost } from '../tls/source.js';
import { checkCertificate } from './certificate.js';
import { failure, ok, skipped, unlessUnreadable, type Check } from '../support/check.js';
import { checkGuardRights } from './rbac.js';
import { checkWebhook } from './webhook.js';

const POLL = 250;

export interface InstallSettings extends Omit<Policy, 'clusterId'> {
  webhook: boolean;
  tlsDir?: string;
}

export interface InstallCheckInput {
  api: KubeApi;
  clock: Clock;
  install: Install;
  deployment: Deployment;
  settings: InstallSettings;
  cloudRights: readonly Right[];
  records: Records;
  probeNamespace: string;
}

export async function checkInstall(facts: InstallCheckInput): Promise<Check[]> {
  const { api, install, deployment, settings, records, probeNamespace } = facts;
  const rights = checkGuardRights(api, {
    ...install,
    serviceAccount: deployment.spec.template.spec.serviceAccountName,
    cloudRights: facts.cloudRights,
    servesWebhook: settings.webhook,
    makesCertificates: settings.webhook && settings.tlsDir === undefined,
  });
  const ofWebhook = (name: string, check: () => Promise<Check>): Promise<Check> =>
    unlessUnreadable(
      name,
      settings.webhook ? check() : Promise.resolve(skipped(name, 'it runs with --no-webhook')),
    );
  const checks = await Promise.all([
    unlessUnreadable('rbac', rights),
    ofWebhook('webhook', () => checkWebhook(api, install, settings.mode, probeNamespace)),
    ofWebhook('certificate', () => checkServedCertificate(facts)),
    unlessUnreadable('leader', checkLeader(facts)),
  ]);
  return [
    records === 'not installed'
      ? failure('install', 'the LoadBalancerRecord CRD is missing', '"helm upgrade" puts it back')
      : ok('install', `Deployment ${fullName(install)}, in ${settings.mode} mode`),
    ...(isInOwnPod() ? checks.map(excusingOwnAccount) : checks),
  ];
}

/** Mooring's own account has few rights on purpose, which is no fault of the install. */
const excusingOwnAccount = (check: Check): Check =>
  check.result === 'warning' && check.message.includes('is forbidden')
    ? skipped(check.name, "Mooring's own account may not check this; run doctor from your own machine")
    : check;

export function checkNoInstall(
  { name, namespace, configurations }: Install,
  services: readonly Service[],
): Check {
  const absence = `there is no Deployment ${namespace}/${name}`;
  const held = services.filter(isHeld).length;
  if (held === 0 && configurations.length === 0) {
    return skipped('install', `${absence}, so the webhook, certificate and leader are not checked`);
  }
  return failure(
    'install',
    `${absence}, but ${held > 0 ? `Mooring's finalizer is on ${held} of the Services` : 'its webhooks are there'}`,
    'pass --name if it has another; otherwise install it again, or finish with "mooring uninstall"',
  );
}

async function checkServedCertificate(input: InstallCheckInput): Promise<Check> {
  const { api, clock, install, deployment, settings } = input;
  const { name, namespace, configurations } = install;
  const { tlsDir } = settings;
  const secret = tlsDir === undefined ? `${name}-tls` : secretAt(deployment, tlsDir)?.name;
  if (secret === undefined)
    return skipped('certificate', 'it comes from no Secret, so only the Pods can read it');
  return checkCertificate({
    chain: (await readSecret(api, namespace, secret))[FILES.cert] ?? '',
    secret: `${namespace}/${secret}`,
    host: serviceHost(name, namespace),
    configurations,
    isSelfMade: tlsDir === undefined,
    now: clock.now(),
  });
}

async function checkLeader({ api, clock, install, deployment }: InstallCheckInput): Promise<Check> {
  const lease = new LeaseObserver(api, clock, install);
  let leadership = await lease.observe();
  while (leadership.state === 'claimed') {
    await clock.sleep(POLL);
    leadership = await lease.observe();
  }
  if (leadership.state === 'renewed') return ok('leader', `${leadership.holder} is renewing the Lease`);

  const target = `-n ${install.namespace} deployment/${install.name}`;
  const cause =
    leadership.state === 'free' ? 'no replica holds' : `${leadership.holder} has stopped renewing`;
  return failure(
    'leader',
    `${cause} Lease ${fullName(install)}, so deletions wait`,
    deployment.spec.replicas === 0
      ? `kubectl scale ${target} --replicas=2`
      : `see why: kubectl logs ${target}`,
  );
}
