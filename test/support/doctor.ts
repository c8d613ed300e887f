import { expect } from 'vitest';
import type { ControlPlane } from '../lab/kube/index.js';
import { mooring } from './program.js';

/** By the check's name: its result, message and fix, on one line. */
export async function doctor(plane: ControlPlane, ...args: string[]) {
  const { code, stdout } = await mooring(plane, 'doctor', '-ojson', ...args);
  const checks: Record<string, string>[] = JSON.parse(stdout).checks;
  expect(code).toBe(checks.some(({ result }) => result === 'failed') ? 1 : 0);
  return Object.fromEntries(
    checks.map(({ name, result, message, fix }) => [
      name,
      `${result}: ${message}${fix ? ` FIX ${fix}` : ''}`,
    ]),
  );
}
