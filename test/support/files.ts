import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { onTestFinished } from 'vitest';

/** A directory that lasts for one test. `$DIR` in a text stands for it. Gives the path of a name in it. */
export function writeFiles(files: Record<string, string | Buffer>): (name: string) => string {
  const directory = mkdtempSync(join(tmpdir(), 'mooring-openstack-'));
  onTestFinished(() => rmSync(directory, { recursive: true }));
  for (const [name, content] of Object.entries(files)) {
    const path = join(directory, name);
    mkdirSync(dirname(path), { recursive: true });
    writeFileSync(path, typeof content === 'string' ? content.replaceAll('$DIR', directory) : content);
  }
  return (name) => join(directory, name);
}
