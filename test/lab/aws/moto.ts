import { accessSync, constants } from 'node:fs';
import { delimiter, join } from 'node:path';
import { LabProcess } from '../kube/process.js';
import { freePort } from '../net.js';
import { eventually } from '../wait.js';

const START_TIMEOUT_MS = 60_000;
const MISSING =
  'moto_server is not in MOTO_SERVER or on PATH: run `micromamba create -y -p DIR -c conda-forge moto=5.1.22`, and add DIR/bin to PATH';

export interface Moto {
  url: string;
  stop(): Promise<void>;
}

function isExecutable(path: string): boolean {
  try {
    accessSync(path, constants.X_OK);
    return true;
  } catch {
    return false;
  }
}

export function findMoto({ MOTO_SERVER, PATH = '' } = process.env): string {
  const candidates = MOTO_SERVER ? [MOTO_SERVER] : PATH.split(delimiter).map((at) => join(at, 'moto_server'));
  const found = candidates.find(isExecutable);
  if (!found) throw new Error(MISSING);
  return found;
}

export async function startMoto(): Promise<Moto> {
  const port = await freePort();
  const env = { AWS_EC2_METADATA_DISABLED: 'true', MOTO_EC2_LOAD_DEFAULT_AMIS: 'false' };
  const child = new LabProcess(findMoto(), ['--host', '127.0.0.1', '--port', String(port)], { env });
  const stop = async () => void (await child.kill());
  try {
    await eventually(() => child.output.includes('Running on'), {
      timeout: START_TIMEOUT_MS,
      signal: child.ended,
      what: 'moto to listen',
    });
  } catch (error) {
    await stop();
    throw error;
  }
  return { url: `http://127.0.0.1:${port}`, stop };
}

/** moto takes seconds to load, so a run of tests shares one, in which each lab has an account of its own. */
export async function sharedOrNewMoto(): Promise<Moto> {
  const port = process.env.LAB_MOTO_PORT;
  return port ? { url: `http://127.0.0.1:${Number(port)}`, stop: async () => undefined } : startMoto();
}
