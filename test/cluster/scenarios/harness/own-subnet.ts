import { registerNode } from '../../../lab/kube/index.js';
import { Gateway } from '../../../lab/openstack/gateway.js';
import { server } from '../../../lab/openstack/index.js';
import type { Stage } from './stage.js';

/** Moves a cluster that has no Service yet to a network of its own, as an installer would make one. Real lab only. */
export async function moveToOwnSubnet(stage: Stage) {
  const { cloud, user } = stage;
  const neutron = (method: string, path: string, body?: object) =>
    user.session.call<Record<string, { id: string }>>('network', method, `/v2.0/${path}`, body);
  const { network } = await neutron('POST', 'networks', { network: { name: 'doomed' } });
  const { subnet } = await neutron('POST', 'subnets', {
    subnet: { network_id: network.id, cidr: '10.7.0.0/24', ip_version: 4, enable_dhcp: false },
  });
  const { router } = await neutron('POST', 'routers', {
    router: { external_gateway_info: { network_id: cloud.publicNetworkId } },
  });
  await neutron('PUT', `routers/${router.id}/add_router_interface`, { subnet_id: subnet.id });

  const node = { ...server(103), address: '10.7.0.250' };
  const port = await user.createPort({
    ...{ network_id: network.id, fixed_ips: [{ ip_address: node.address }] },
    ...{ device_id: node.serverId, device_owner: 'compute:nova' },
  });
  await registerNode(stage.plane.api, node);
  await stage.removeNode(stage.node);

  const demo = { ...cloud.accounts.demo, networkId: network.id, subnetId: subnet.id };
  const gateway = await Gateway.start({ ...cloud, accounts: { ...cloud.accounts, demo } });
  stage.actors.set(gateway, 'the controller');
  stage.afterwards(() => gateway.close());

  /** Neutron refuses each of these steps while anything of a load balancer is left. */
  const destroy = async () => {
    await user.ports.delete(port.id);
    await neutron('PUT', `routers/${router.id}/remove_router_interface`, { subnet_id: subnet.id });
    for (const path of [`subnets/${subnet.id}`, `networks/${network.id}`, `routers/${router.id}`])
      await neutron('DELETE', path);
  };
  return { gateway, destroy };
}
