import { request } from 'node:http';
import { text } from 'node:stream/consumers';
import { isWrite, Refusal, serviceOf, VERSIONS, type Api, type Params, type Query } from './wire.js';
import { Xml } from './xml.js';

/** These also change what another API lists. */
const REACHES_ACROSS = ['CreateLoadBalancer', 'TerminateInstances'];

/** One region of one account in moto. Every write comes through here, so a read is kept until the next. */
export class Store {
  private readonly reads = new Map<string, { status: number; body: string }>();
  /** The `name/id` of each network load balancer, to which moto gives an application one's ARN. */
  private readonly networkBalancers = new Set<string>();

  constructor(
    private readonly url: string,
    readonly account: string,
    readonly region: string,
  ) {}

  /** Throws moto's refusal. */
  async ask(api: Api, action: string, params: Params = {}): Promise<Xml> {
    const query = { api, action, params };
    const key = `${api} ${action} ${JSON.stringify(params)}`;
    const reply = this.reads.get(key) ?? (await this.send(query));
    if (!isWrite(query)) this.reads.set(key, reply);
    else
      for (const read of this.reads.keys())
        if (read.startsWith(`${api} `) || REACHES_ACROSS.includes(action)) this.reads.delete(read);

    if (params.Type === 'network' && action === 'CreateLoadBalancer')
      this.networkBalancers.add(reply.body.match(/loadbalancer\/app\/([^<]+)/)?.[1] ?? '');
    const xml = Xml.parse(
      reply.body.replace(/\/app\/([\w-]+\/\w+)/g, (whole, id) =>
        this.networkBalancers.has(id) ? `/net/${id}` : whole,
      ),
    );
    if (reply.status === 200) return xml;
    const error = xml?.find('Error');
    if (!error) throw new Error(`moto failed on ${key}: ${reply.status} ${reply.body.slice(0, 300)}`);
    throw new Refusal(error.text('Code'), error.text('Message'), reply.status);
  }

  private send({ api, action, params }: Query): Promise<{ status: number; body: string }> {
    const form = new URLSearchParams({ Action: action, Version: VERSIONS[api] });
    for (const [key, value] of Object.entries(params))
      form.set(key, key.includes('Arn') ? value.replace('/net/', '/app/') : value);
    const headers = {
      authorization: `AWS4-HMAC-SHA256 Credential=lab/20260101/${this.region}/${serviceOf(api)}/aws4_request`,
      'content-type': 'application/x-www-form-urlencoded',
      'x-moto-account-id': this.account,
    };
    return new Promise((resolve, reject) => {
      request(this.url, { method: 'POST', headers, agent: false }, (response) =>
        text(response).then((body) => resolve({ status: response.statusCode ?? 0, body }), reject),
      )
        .on('error', reject)
        .end(form.toString());
    });
  }
}
