import type { CloudSession } from './cloud.js';

/** The same session as a plain object, so that a wrapper can replace some of its methods. */
export const forwardingTo = (session: CloudSession): CloudSession => ({
  scope: session.scope,
  addressQuota: session.addressQuota?.bind(session),
  credentialExpiry: session.credentialExpiry?.bind(session),
  get: session.get.bind(session),
  search: session.search.bind(session),
  withBackends: session.withBackends.bind(session),
  withPresence: session.withPresence.bind(session),
  clockOffset: session.clockOffset.bind(session),
  list: session.list.bind(session),
  addTag: session.addTag.bind(session),
  removeTag: session.removeTag.bind(session),
  delete: session.delete.bind(session),
});
