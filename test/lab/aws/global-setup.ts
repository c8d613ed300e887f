import { startMoto } from './moto.js';

/** Starts the moto that all workers share. */
export async function setup(): Promise<() => Promise<void>> {
  const moto = await startMoto();
  process.env.LAB_MOTO_PORT = new URL(moto.url).port;
  process.env.AWS_EC2_METADATA_DISABLED = 'true';
  return moto.stop;
}
