/** Which Services the Load Balancer Controller serves, and what they ask of it. */
import type { Service } from '../../../kube/service.js';
import { annotation, annotationKey } from '../annotations.js';

/** The default of its `--load-balancer-class`, which its webhook gives to every new Service. */
export const CLASS = 'service.k8s.aws/nlb';

/** With these annotations and no class, it makes a load balancer whatever the Service's type. */
export function isAnnotated(service: Service): boolean {
  const [type, targets] = [annotation(service, 'type'), annotation(service, 'nlb-target-type')];
  return type === 'nlb-ip' || (type === 'external' && (targets === 'ip' || targets === 'instance'));
}

export function isAnnotatedInCel(variable: string): string {
  const annotations = `${variable}.metadata.annotations`;
  const has = (suffix: string, values: string): string =>
    `'${annotationKey(suffix)}' in ${annotations} && ${annotations}['${annotationKey(suffix)}'] in ${values}`;
  return `(has(${annotations}) && (${has('type', "['nlb-ip']")} || ${has('type', "['external']")} && ${has('nlb-target-type', "['ip', 'instance']")}))`;
}

/** In every spelling that the controller takes for true, and with stray spaces or capitals besides. */
export const asksForProtection = (service: Service): boolean =>
  /(?:^|,)\s*deletion_protection\.enabled\s*=\s*(?:true|t|1)\s*(?:,|$)/i.test(
    annotation(service, 'attributes'),
  );

/** As the controller reads it: the exact key, its last value, and Go's spellings of true. */
export function obeysWishOf(service: Service): boolean {
  const setting = annotation(service, 'attributes')
    .split(',')
    .map((pair) => pair.trim())
    .findLast((pair) => pair.startsWith('deletion_protection.enabled='));
  return /^[^=]+=(?:1|t|T|true|True|TRUE)$/.test(setting ?? '');
}

/** The target groups that its listeners are to forward to, though someone else made them. */
export const broughtTargetGroups = ({ annotations }: Service): string[] =>
  Object.entries(annotations)
    .filter(([key]) => key.startsWith('service.beta.kubernetes.io/actions.'))
    .flatMap(([, actions]) => actions.match(/arn:[\w:-]{1,100}:targetgroup\/[\w-]{1,32}\/\w{1,32}/g) ?? []);
