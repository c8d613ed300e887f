import { ANNOTATIONS } from '../controller.js';
import { ensureAddress, floatingIpOn } from './floating-ip.js';
import { deleteListeners, ensureListeners, listenersOf, serves, updateMembers } from './listeners.js';
import { creationFields, deleteAndWait, findByName, untilActive } from './load-balancer.js';
import type { Provider } from './provider.js';
import { deleteSecurityGroup, ensureSecurityGroup } from './security-group.js';
import { isSet } from './service.js';

/** Before tags, annotations and sharing. It builds and removes part by part, so it runs on neutron-lbaas too. */
export const providerV116: Provider = {
  async exists(sync) {
    const loadBalancer = await findByName(sync);
    if (!loadBalancer) return false;
    // A teardown that failed after the floating IP went never gets past this, and the finalizer stays for good.
    if (!(await floatingIpOn(sync, loadBalancer))) {
      throw new Error(
        `error getting floating ip for port ${loadBalancer.vip_port_id}: failed to find object`,
      );
    }
    return true;
  },

  async ensure(sync) {
    const { id } = (await findByName(sync)) ?? (await sync.cloud.loadBalancers.create(creationFields(sync)));
    const loadBalancer = await untilActive(sync, id);
    const listeners = await listenersOf(sync, id);
    await ensureListeners(sync, id, listeners);
    const obsolete = listeners.filter(
      (listener) => !sync.service.spec.ports.some((port) => serves(listener, port)),
    );
    await deleteListeners(sync, id, obsolete);
    const ip = await ensureAddress(sync, loadBalancer, true);
    if (sync.manageSecurityGroups) await ensureSecurityGroup(sync);
    return { ip };
  },

  async update(sync) {
    const loadBalancer = await findByName(sync);
    if (!loadBalancer) throw new Error(`no load balancer ${sync.names.loadBalancer}`);
    await updateMembers(sync, loadBalancer.id);
    if (sync.manageSecurityGroups) await ensureSecurityGroup(sync);
  },

  async ensureDeleted(sync) {
    const loadBalancer = await findByName(sync);
    if (!loadBalancer) return;
    // Whoever made the floating IP: this release does not read its description.
    const floatingIp =
      !isSet(sync.service, ANNOTATIONS.keepFloatingIp) && (await floatingIpOn(sync, loadBalancer));
    if (floatingIp) await sync.cloud.floatingIps.delete(floatingIp.id);
    await deleteListeners(sync, loadBalancer.id, await listenersOf(sync, loadBalancer.id));
    await deleteAndWait(sync, loadBalancer.id, { cascade: false });
    if (sync.manageSecurityGroups) await deleteSecurityGroup(sync);
  },
};
