/** For tests that take their commands from a page of the manual. */
import { chmodSync, mkdtempSync, readFileSync, symlinkSync } from 'node:fs';
import { delimiter, dirname, join } from 'node:path';
import { expect } from 'vitest';
import { PROGRAM, run, type ControlPlane } from '../lab/kube/index.js';

export function shellBlocks(page: string, language = 'sh') {
  const text = readFileSync(new URL(`../../docs/${page}`, import.meta.url), 'utf8');
  return [...text.matchAll(new RegExp(`\`\`\`${language}\n(.*?)\`\`\``, 'gs'))].map(([, block]) => block);
}

/** An empty directory, and a shell there that has `mooring` and `kubectl`. */
export function desk(plane: ControlPlane, variables: Record<string, string> = {}) {
  const cwd = mkdtempSync(join(plane.directory, 'desk-'));
  chmodSync(PROGRAM, 0o755);
  symlinkSync(PROGRAM, join(cwd, 'mooring'));
  symlinkSync(plane.tools.kubectl, join(cwd, 'kubectl'));
  const PATH = [cwd, dirname(process.execPath), process.env.PATH].join(delimiter);
  const env = { PATH, HOME: cwd, KUBECONFIG: plane.kubeconfig, ...variables };
  const shell = async (script: string, { stopsAtError = true } = {}) => {
    const outcome = await run('bash', [stopsAtError ? '-ec' : '-c', script], { cwd, env });
    expect(outcome, outcome.stdout + outcome.stderr).toMatchObject({ code: 0 });
    return outcome;
  };
  return { cwd, shell };
}
