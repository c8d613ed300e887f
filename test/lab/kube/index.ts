export { ApiError, KubeClient, type KubeObject, type Watch, type WatchEvent } from './client.js';
export { ControlPlane } from './control-plane.js';
export { LabProcess, run, scratchDirectory, succeeded, type Outcome } from './process.js';
export { CHART, HELMS, Release, type ReleaseOptions, type Values } from './release.js';
export { PROGRAM, Replica } from './replica.js';
export { ServiceProxy } from './service-proxy.js';
export { tools } from './tools.js';
export { NODES, registerNode, setNodes } from './nodes.js';
