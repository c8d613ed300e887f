export { LINK_BASE, pathOf, type Row } from './model.js';
export { balancerName, GLOBAL, instanceLink, INTERNAL, REGIONAL, SHARED_BACKEND } from './provider.js';
export { ComputeSimulator, HOST_PROJECT, MOORING, PROJECT, REGION, type Fault } from './simulator.js';
export { CONTROLLER, INGRESS_UID, setGceNode, startGceController, type GceController } from './stand-in.js';
