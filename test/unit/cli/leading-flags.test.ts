import { expect, test } from 'vitest';
import { withCommandFirst } from '../../../src/cli/leading-flags.js';

test.each([
  ['-n shop status', 'status -n shop'],
  ['-n status explain web', 'explain -n status web'],
  [
    '--kubeconfig=a --context b -nshop explain web -n bank',
    'explain --kubeconfig=a --context b -nshop web -n bank',
  ],
  ['-A -o json status', 'status -A -o json'],
  ['--context b --help', '--help'],
  ['--delete sweep', '--delete sweep'],
])('takes "%s" as "%s"', (typed, taken) => expect(withCommandFirst(typed.split(' ')).join(' ')).toBe(taken));
