import type { HistoryEntry } from '../../src/record/history.js';
import type { ControlPlane } from '../lab/kube/index.js';
import { mooring } from './program.js';

export const entry = (id: string, changes: Partial<HistoryEntry> = {}): HistoryEntry => ({
  at: new Date().toISOString(),
  outcome: 'deleted',
  by: 'guard',
  kind: 'floating IP',
  id,
  owner: 'shop/web',
  reason: 'ControllerMarks',
  message: 'the controller made it for this Service',
  ...changes,
});

export const historyOf = async (plane: ControlPlane, ...args: string[]): Promise<HistoryEntry[]> =>
  JSON.parse((await mooring(plane, 'history', '-o', 'json', ...args)).stdout).items;

export const auditLines = (output: string) =>
  output
    .split('\n')
    .filter((line) => line.includes('"audit":'))
    .map((line) => JSON.parse(line));
