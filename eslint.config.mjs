import js from '@eslint/js';
import { defineConfig, globalIgnores } from 'eslint/config';
import globals from 'globals';
import tseslint from 'typescript-eslint';
import { noImportCycle } from './tools/no-import-cycle.mjs';

/** From the bottom up. Each layer may import its own files and the layers before it. */
const LAYERS = [
  ['check', 'maybe-async', 'queue', 'heap'],
  ['backoff', 'errors'],
  ['observe', 'signals', 'close-unread', 'open-iterator'],
  ['engine'],
  ['responses'],
  ['classifiers'],
  ['guards'],
  ['executor'],
  ['retry-functions', 'retrying', 'failover', 'batch', 'stream', 'http', 'workflow'],
  ['integrations'],
  ['index'],
];

const oneWayImports = LAYERS.map((layer, level) => {
  const above = LAYERS.slice(level + 1).flat();
  const patterns = [
    {
      regex: `^(\\.\\.?/)+(${above.join('|') || '$'})(/|$)`,
      message: 'Imports point down the layers.',
    },
    { regex: '/engine/(?!doors/)', message: 'The engine is private, but for engine/doors.' },
    { regex: '^node:', message: 'The library runs in browsers too.' },
  ];
  return {
    files: layer.flatMap((name) => [`src/${name}.ts`, `src/${name}/**`]),
    rules: { 'no-restricted-imports': ['error', { patterns }] },
  };
});

export default defineConfig(
  globalIgnores(['dist', 'coverage', 'reports', '.stryker-tmp', '.type-check', 'bench/.release']),
  js.configs.recommended,
  tseslint.configs.recommended,
  {
    languageOptions: { globals: { ...globals.node, ...globals.browser } },
    rules: { curly: ['error', 'multi-line'] },
  },
  {
    files: ['src/**'],
    extends: [tseslint.configs.recommendedTypeChecked],
    languageOptions: { parserOptions: { projectService: true } },
    rules: {
      '@typescript-eslint/explicit-function-return-type': ['error', { allowExpressions: true }],
      // Whatever the operation throws, error or not, is passed on unchanged.
      '@typescript-eslint/only-throw-error': 'off',
      '@typescript-eslint/prefer-promise-reject-errors': 'off',
    },
  },
  oneWayImports,
  {
    files: ['src/**'],
    plugins: { local: { rules: { noImportCycle } } },
    rules: { 'local/noImportCycle': 'error' },
  },
  { files: ['__tests__/**'], languageOptions: { globals: globals.jest } },
);
