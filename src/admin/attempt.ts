import { KubeError } from '../kube/api.js';
import { cannot } from '../kube/connect.js';

/** Says which task failed, and what to do about it. */
export const attempt = <Result>(task: string, work: Promise<Result>): Promise<Result> =>
  work.catch((error: unknown) => {
    throw cannot(task, error);
  });

export const isRefusal = (error: unknown, ...codes: number[]): boolean =>
  error instanceof KubeError && codes.includes(error.code);
