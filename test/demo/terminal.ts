import { styleText } from 'node:util';
import type { ControlPlane } from '../lab/kube/index.js';
import { start } from '../support/program.js';

const isColoured = process.stdout.isTTY && !process.env.NO_COLOR;
const styled = (style: Parameters<typeof styleText>[0], text: string) =>
  isColoured ? styleText(style, text) : text;

export const say = (text: string) => console.log(`\n${styled('cyan', `# ${text}`)}`);

export const showCommand = (words: string[]) =>
  console.log(
    styled('bold', `$ ${words.map((word) => (/^[\w./=:,-]+$/.test(word) ? word : `'${word}'`)).join(' ')}`),
  );

/** Shows a command of Mooring's and its output, but for the audit lines. Rejects if the command fails. */
export async function mooring(plane: ControlPlane, ...args: string[]) {
  showCommand(['mooring', ...args]);
  const { code, output } = await start(plane, args).exited;
  process.stdout.write(output.replace(/^\{.*\n/gm, ''));
  if (code !== 0) throw new Error(`mooring ${args[0]} failed`);
  return output;
}

/** Shows a kubectl command, and its output as it comes. Rejects if the command fails. */
export async function kubectl(plane: ControlPlane, ...args: string[]) {
  showCommand(['kubectl', ...args]);
  const { code, output } = await plane.spawn('kubectl', args, {
    onOutput: (text) => process.stdout.write(text),
  }).exited;
  if (code !== 0) throw new Error(`kubectl ${args[0]} failed`);
  return output;
}
