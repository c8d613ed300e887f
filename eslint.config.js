import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** From the top down. A folder imports only from the layers below its own. */
const LAYERS = [
  ['cli'],
  ['drain'],
  ['admission', 'guard', 'sweep', 'admin', 'addresses', 'doctor'],
  ['record'],
  ['conventions'],
  ['ownership'],
  ['clouds', 'kube', 'tls'],
  ['telemetry', 'support'],
];
/** The imports within a layer. None may have its reverse here. */
const SIDEWAYS = {
  addresses: ['admin', 'sweep'],
  doctor: ['admin'],
  clouds: ['kube'],
  tls: ['kube'],
  telemetry: ['support'],
};
const PURE = ['conventions', 'ownership'];
/** Other folders work with any cloud and any convention. */
const KNOWS_A_CLOUD = ['cli', 'conventions', 'clouds'];

function importRule(folder, layer) {
  const allowed = [folder, ...(SIDEWAYS[folder] ?? [])];
  const above = LAYERS.slice(0, layer + 1)
    .flat()
    .filter((other) => !allowed.includes(other));
  const patterns = [
    above.length > 0 && { regex: `^([.][.]/)+(${above.join('|')})/`, message: 'Imports point down.' },
    PURE.includes(folder) && { regex: '^node:', message: 'Decisions are pure.' },
    !KNOWS_A_CLOUD.includes(folder) && {
      regex: '/(clouds/[^/]+/|conventions/(?!convention[.]js))',
      message: 'Only cli/clouds.ts chooses a cloud or a convention.',
    },
  ];
  return {
    files: [`src/${folder}/**`],
    rules: { 'no-restricted-imports': ['error', { patterns: patterns.filter(Boolean) }] },
  };
}

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  {
    files: ['test/**', '*.ts', 'src/*.js'],
    extends: [tseslint.configs.recommended],
    rules: { 'no-undef': 'off' },
  },
  {
    files: ['src/**/*.ts'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': 'error',
    },
  },
  LAYERS.flatMap((folders, layer) => folders.map((folder) => importRule(folder, layer))),
);
