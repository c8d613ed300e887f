/**
 * How OpenStack's objects fill a Resource:
 *
 * | Kind           | address     | parent            | uses                | otherUse          | Also                      |
 * | -------------- | ----------- | ----------------- | ------------------- | ----------------- | ------------------------- |
 * | floating IP    | its address | its port          |                     | a port forwarding |                           |
 * | load balancer  | its VIP     |                   | its VIP port        |                   | subnets, failed, children |
 * | listener       |             | its load balancer | its pool            | an L7 policy      |                           |
 * | pool           |             | its load balancer |                     |                   | members                   |
 * | port           | its first   | its `device_id`   | its security groups |                   | subnets, otherAddresses   |
 * | security group |             |                   | its remote groups   |                   | ingressRules              |
 *
 * A pool of neutron-lbaas may have no parent. Only its listener's `uses` leads to it then.
 */
export const FLOATING_IP = 'floating IP';
export const LOAD_BALANCER = 'load balancer';
export const LISTENER = 'listener';
export const POOL = 'pool';
export const PORT = 'port';
export const SECURITY_GROUP = 'security group';
