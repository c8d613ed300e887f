import type { Scope } from '../cloud.js';
import type { Collections } from './collections.js';
import type { Send } from './rest.js';

/** The cloud as one token sees it. */
export interface Api {
  send: Send;
  scope: Scope;
  collections: Collections;
  /** Whether to ask for a load balancer's children to go with it. */
  cascades: boolean;
  credentialExpiry: () => Promise<number | undefined>;
  clockOffset: (service: string) => number | undefined;
}
