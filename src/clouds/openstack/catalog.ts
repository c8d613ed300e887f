import { z } from 'zod';
import { listed, oneLine } from '../../support/text.js';
import { CloudError } from '../cloud.js';

const ServiceSchema = z.object({ type: z.string(), endpoints: z.array(z.unknown()) });
const EndpointSchema = z.object({
  url: z.string(),
  interface: z.string(),
  region: z.string().nullish(),
  region_id: z.string().nullish(),
});

export interface EndpointChoice {
  region: string | undefined;
  interface: string;
}

export interface Endpoint {
  /** With the API's version, and no trailing slash. */
  root: string;
  region: string;
}

const VERSIONS = { network: 'v2.0', 'load-balancer': 'v2' };
type ServiceType = keyof typeof VERSIONS;

/** Throws if several fit: in the wrong region, everything looks absent. */
export function findEndpoint(
  catalog: readonly unknown[],
  type: ServiceType,
  choice: EndpointChoice,
): Endpoint | undefined {
  const fitting = catalog
    .flatMap((entry) => ServiceSchema.safeParse(entry).data ?? [])
    .filter((service) => service.type === type)
    .flatMap((service) => service.endpoints)
    .flatMap((entry) => EndpointSchema.safeParse(entry).data ?? [])
    .filter((entry) => entry.interface === choice.interface && isHttpUrl(entry.url))
    .filter((entry) => !choice.region || [entry.region_id, entry.region].includes(choice.region))
    .map((entry) => ({
      root: apiRoot(entry.url, VERSIONS[type]),
      region: entry.region_id ?? entry.region ?? '',
    }));

  const regions = [...new Set(fitting.map(({ region }) => region))].sort();
  if (regions.length > 1) {
    const names = oneLine(listed(regions), 100);
    throw new CloudError(
      `Keystone: the catalog has ${type} endpoints in ${names}; choose one with --cloud-region (the chart's cloudRegion)`,
    );
  }
  if (new Set(fitting.map(({ root }) => root)).size > 1) {
    throw new CloudError(`Keystone: the catalog has more than one ${describeEndpoint(type, choice)}`);
  }
  return fitting[0];
}

export const noEndpoint = (type: ServiceType, choice: EndpointChoice): string =>
  `the catalog has no ${describeEndpoint(type, choice)}`;

function describeEndpoint(type: ServiceType, choice: EndpointChoice): string {
  const where = choice.region ? ` in region "${oneLine(choice.region, 60)}"` : '';
  return `${choice.interface} ${type} endpoint${where}`;
}

/** No credentials, query or fragment: paths are appended to it. */
export const isHttpUrl = (url: string): boolean =>
  /^https?:\/\/[^\s@?#]+$/i.test(url.trim()) && URL.canParse(url.trim());

/** Operators register endpoints with and without a version or a trailing slash. */
export function apiRoot(url: string, version: string): string {
  const { origin, pathname } = new URL(url.trim());
  return `${origin}${pathname.replace(/(\/+v\d+(\.\d+)?)?\/*$/, '')}/${version}`;
}
