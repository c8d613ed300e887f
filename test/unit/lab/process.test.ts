import { existsSync } from 'node:fs';
import { expect, test } from 'vitest';
import { LabProcess, run } from '../../lab/kube/process.js';
import { expectEventually } from '../../lab/expect.js';
import { eventually } from '../../lab/wait.js';

const OWNER = `
  import { LabProcess, scratchDirectory } from '${new URL('../../lab/kube/process.ts', import.meta.url)}';
  console.log(JSON.stringify({ pid: new LabProcess('sleep', ['60']).pid, directory: scratchDirectory().path }));
`;

test.concurrent.each(['SIGINT', 'SIGKILL'] as const)(
  'nothing outlives an owner ended by %s',
  async (signal) => {
    const owner = new LabProcess(process.execPath, ['--import=tsx', '--input-type=module', '--eval', OWNER]);
    const { pid, directory } = await eventually(() => JSON.parse(owner.stdout), { signal: owner.ended });
    // A dead process that nobody has reaped is in state Z.
    const isAlive = async () => /^\s*[^Z\s]/.test((await run('ps', ['-o', 'stat=', '-p', `${pid}`])).stdout);
    expect([await isAlive(), existsSync(directory)]).toEqual([true, true]);

    process.kill(-owner.pid!, signal);

    await expectEventually(async () =>
      expect([await isAlive(), existsSync(directory)]).toEqual([false, false]),
    );
  },
);
