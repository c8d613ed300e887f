import { PROGRAM, run } from '../lab/kube/index.js';
import { onRig, percentile } from './rig.js';

/** The median CPU time of `mooring status`, and of a Node that does nothing, in turn. */
export function measureCli(rounds: number) {
  return onRig({ replicaCount: 1 }, {}, async ({ plane }) => {
    const cpuOf = async (...args: string[]) => {
      const script = 'TIMEFORMAT="%3U %3S"; time "$@" >/dev/null 2>&1';
      const env = { KUBECONFIG: plane.kubeconfig };
      const { code, stderr } = await run(
        'bash',
        ['--norc', '-c', script, 'bash', process.execPath, ...args],
        { env },
      );
      if (code !== 0 || !/^[\d.]+ [\d.]+\n$/.test(stderr))
        throw new Error(`node ${args.join(' ')} failed: ${stderr}`);
      return stderr.split(' ').reduce((sum, seconds) => sum + Number(seconds) * 1000, 0);
    };
    const samples = { status: [] as number[], bare: [] as number[] };
    for (let round = 0; round < rounds; round++) {
      samples.status.push(await cpuOf(PROGRAM, 'status'));
      samples.bare.push(await cpuOf('-e', '0'));
    }
    return { status: percentile(samples.status, 50), bare: percentile(samples.bare, 50) };
  });
}
