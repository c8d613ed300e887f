import { failed } from '../transport.js';
import type { Location } from './collections.js';
import { FLOATING_IP, PORT, SECURITY_GROUP } from './kinds.js';
import { describeReply, neutronErrorType, neutronNotFound } from './replies.js';
import { about, hasVanished, type Send } from './rest.js';

/** Octavia can only replace a whole set, which races the controller and makes the load balancer busy. */
const TAGGABLE = [FLOATING_IP, PORT, SECURITY_GROUP];

/** An empty tag addresses the whole set. Neutron garbles, cuts or cannot find one with other characters. */
const SAFE_TAG = /^[\w=:-]{1,255}$/;

const isTagTargetGone = neutronNotFound('TagResourceNotFound');

/** Adds or removes one tag. There is no If-Match: Neutron answers one on a tag write with a 500. */
export async function writeTag(
  send: Send,
  location: Location,
  id: string,
  change: 'tag' | 'untag',
  tag: string,
): Promise<void> {
  const { failure, url } = about(location, id, change);
  if (!TAGGABLE.includes(location.kind)) throw failed({ failure }, 'its tags belong to the controller');
  if (!SAFE_TAG.test(tag)) throw failed({ failure }, 'a tag takes 1 to 255 letters, digits or any of "_=:-"');

  const method = change === 'tag' ? 'PUT' : 'DELETE';
  const reply = await send({ failure, method, url: `${url}/tags/${encodeURIComponent(tag)}` });
  // Not 200: that is a proxy's page, and the caller would believe that an address is marked as kept.
  if (reply.status === 201 || reply.status === 204 || (await hasVanished(send, location, id, reply))) return;
  if (reply.status === 404 && isTagTargetGone(reply.body, id)) return;
  if (reply.status === 404 && change === 'untag' && neutronErrorType(reply.body) === 'TagNotFound') return;
  throw failed({ failure }, describeReply(reply));
}
