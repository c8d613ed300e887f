import type { Scope } from '../cloud.js';
import type { Collections } from './collections.js';
import type { Send } from './rest.js';

/** The cloud as one token sees it. */
export interface Api {
  send: Send;
  scope: Scope;
  collections: Collections;
  clockOffset: (service: string) => number | undefined;
}
