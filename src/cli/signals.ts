import { constants } from 'node:os';

let stop = (signal: 'SIGTERM' | 'SIGINT'): void => process.exit(128 + constants.signals[signal]);

/** In a Pod, Node is PID 1, which ignores a signal that has no handler. A replica that was told to stop would start. */
export function exitOnSignal(): void {
  for (const signal of ['SIGTERM', 'SIGINT'] as const) process.on(signal, () => stop(signal));
}

/** The next signal calls this instead of ending the process. The one after that ends it. */
export function onNextSignal(shutDown: () => void): void {
  const exit = stop;
  stop = () => {
    stop = exit;
    shutDown();
  };
}
