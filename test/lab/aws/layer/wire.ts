import { Xml, type Content } from './xml.js';

export const VERSIONS = { ec2: '2016-11-15', elb: '2012-06-01', elbv2: '2015-12-01', sts: '2011-06-15' };
export type Api = keyof typeof VERSIONS;

/** As sent, so a list is `Names.member.1`, `Names.member.2`. */
export type Params = Record<string, string>;

export interface Query {
  api: Api;
  action: string;
  params: Params;
}

export const serviceOf = (api: Api): string => (api.startsWith('elb') ? 'elasticloadbalancing' : api);

export const isWrite = ({ api, action }: Query): boolean => api !== 'sts' && !action.startsWith('Describe');

/** The values of the parameters whose whole names match. */
export const valuesOf = (params: Params, pattern: string): string[] =>
  Object.keys(params)
    .filter((key) => new RegExp(`^(${pattern})$`).test(key))
    .map((key) => params[key]);

/** The members of a list of structures, such as `Filter` or `Attributes.member`. */
export function structuresOf(params: Params, prefix: string): Params[] {
  const structures: Params[] = [];
  for (const [key, value] of Object.entries(params)) {
    const [, index, field] = key.match(`^${prefix}\\.(\\d+)\\.(.+)`) ?? [];
    if (index) (structures[Number(index)] ??= {})[field] = value;
  }
  return structures.filter(Boolean);
}

export class Refusal extends Error {
  constructor(
    readonly code: string,
    message: string,
    readonly status = 400,
  ) {
    super(message);
  }

  toXml(api: Api): Xml {
    const error = { Code: this.code, Message: this.message };
    if (api === 'ec2') return Xml.of('Response', { Errors: { Error: error }, RequestID: 'lab' });
    const Type = this.status < 500 ? 'Sender' : 'Receiver';
    return Xml.of('ErrorResponse', { Error: { Type, ...error }, RequestId: 'lab' });
  }
}

export function success({ api, action }: Query, result: Record<string, Content> = {}): Xml {
  const content = api === 'ec2' ? result : { [`${action}Result`]: result };
  return Xml.of(`${action}Response`, content);
}

export const throttled = (api: Api): Refusal =>
  api === 'ec2'
    ? new Refusal('RequestLimitExceeded', 'Request limit exceeded.', 503)
    : new Refusal('Throttling', 'Rate exceeded');

/** For IAM's actions and EC2's filters, where `*` is any text. */
export const matchesGlob = (glob: string, text: string): boolean =>
  new RegExp(`^${glob.replace(/[^\w*]/g, '\\$&').replaceAll('*', '.*')}$`).test(text);

/** What AWS says of a resource that it does not have. */
export function notFound(id: string): Refusal {
  const codes: [RegExp, string][] = [
    [/^sg-/, 'InvalidGroup.NotFound'],
    [/^sgr-/, 'InvalidSecurityGroupRuleId.NotFound'],
    [/^eni-/, 'InvalidNetworkInterfaceID.NotFound'],
    [/:targetgroup\//, 'TargetGroupNotFound'],
    [/:listener\//, 'ListenerNotFound'],
    [/:listener-rule\//, 'RuleNotFound'],
  ];
  const code = codes.find(([pattern]) => pattern.test(id))?.[1] ?? 'LoadBalancerNotFound';
  return new Refusal(code, `'${id}' does not exist`);
}
