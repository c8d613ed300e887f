export { codeOf, tagList, tagMap, type Clients, type Tags } from './clients.js';
export type { Balancer, Group, GroupRule, Inventory, TargetGroup } from './inventory.js';
export { AwsLab, MOORING, startAwsLab } from './lab.js';
export { TEST, type Call, type Fault, type Hook, type Injection, type Matcher } from './layer/faults.js';
export { REGION } from './layer/index.js';
export { isWrite } from './layer/wire.js';
export { clusterTag, registerNodes, type AwsCluster, type Instance, type Vpc } from './network.js';
export { AwsController, startAwsController } from './controllers/index.js';
export {
  BINDING_FINALIZER,
  BINDING_TYPE,
  bindingsIn,
  installCrds,
  type Binding,
} from './controllers/lbc/crds.js';
export { CCM, LBC, type AwsControllerOptions, type ControllerKind } from './controllers/options.js';
export { awsAnnotations, LBC_CLASS, LBC_FINALIZER } from './controllers/service.js';
