import js from '@eslint/js';
import { defineConfig } from 'eslint/config';
import tseslint from 'typescript-eslint';

/** Keeps the arrows of docs/architecture.md pointing one way. */
const mayNotImport = (folder, group) => ({
  files: [`src/${folder}/**`],
  rules: { 'no-restricted-imports': ['error', { patterns: [{ group }] }] },
});

export default defineConfig(
  { ignores: ['dist'] },
  js.configs.recommended,
  { files: ['test/**', '*.ts'], extends: [tseslint.configs.recommended], rules: { 'no-undef': 'off' } },
  {
    files: ['src/**'],
    extends: [tseslint.configs.strictTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      '@typescript-eslint/no-confusing-void-expression': ['error', { ignoreArrowShorthand: true }],
      '@typescript-eslint/restrict-template-expressions': ['error', { allowNumber: true }],
      '@typescript-eslint/switch-exhaustiveness-check': 'error',
    },
  },
  mayNotImport('ownership', ['../conventions/*', '../record/*', '../guard/*', '../sweep/*', '../cli/*']),
  mayNotImport('guard', ['../clouds/*/*', '../conventions/*', '!../conventions/convention.js', '../cli/*']),
  mayNotImport('conventions', ['node:*', '../guard/*', '../sweep/*', '../cli/*']),
);
