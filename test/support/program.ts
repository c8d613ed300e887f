import { chmodSync, mkdtempSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { LabProcess, PROGRAM, run, succeeded, type ControlPlane } from '../lab/kube/index.js';

/** Starts the built program as a cluster administrator, with none of this machine's settings. */
export function start(plane: ControlPlane, args: string[], env: NodeJS.ProcessEnv = {}) {
  return new LabProcess(process.execPath, [PROGRAM, ...args], {
    env: { HOME: plane.directory, KUBECONFIG: plane.kubeconfig, ...env },
  });
}

export const mooring = (plane: ControlPlane, ...args: string[]) => start(plane, args).exited;

/** Through real kubectl, which finds the program linked onto the PATH as npm links it. */
export function plugin(plane: ControlPlane, ...args: string[]) {
  const bin = mkdtempSync(join(plane.directory, 'bin-'));
  chmodSync(PROGRAM, 0o755);
  symlinkSync(PROGRAM, join(bin, 'kubectl-mooring'));
  const PATH = [bin, dirname(process.execPath), process.env.PATH].join(delimiter);
  return plane.spawn('kubectl', ['mooring', ...args], { env: { PATH } }).exited;
}

/** On a pseudo-terminal, where `input` is what the person types. */
export function onTerminal(plane: ControlPlane, args: string[], { input = '', env = {} } = {}) {
  const command = [process.execPath, PROGRAM, ...args].map((word) => `'${word}'`).join(' ');
  return run('script', ['--quiet', '--return', '--command', command, '/dev/null'], {
    input,
    env: {
      PATH: process.env.PATH,
      HOME: plane.directory,
      KUBECONFIG: plane.kubeconfig,
      TERM: 'xterm',
      ...env,
    },
  });
}

/** The `--kubeconfig` flag of someone who has only the `edit` role, in this one namespace. */
export async function asEditor(plane: ControlPlane, namespace: string) {
  const kubectl = (...args: string[]) => succeeded(plane.kubectl('-n', namespace, 'create', ...args));
  await kubectl('serviceaccount', 'editor');
  await kubectl('rolebinding', 'editor', '--clusterrole=edit', `--serviceaccount=${namespace}:editor`);
  return `--kubeconfig=${await plane.kubeconfigFor(namespace, 'editor')}`;
}
