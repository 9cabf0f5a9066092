import { readdirSync, readFileSync } from 'node:fs';

export const base = {
  roots: ['<rootDir>/__tests__'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: ['/integration/'],
  // The tests run on what is shipped, so that a fault of the build cannot hide.
  moduleNameMapper: {
    '^retry-executor$': '<rootDir>/dist/index.cjs',
    '^retry-executor/(.+)$': '<rootDir>/dist/$1.cjs',
  },
  transform: {
    '\\.ts$': ['ts-jest', { tsconfig: { module: 'CommonJS', rootDir: '.' } }],
    '\\.m?js$': '<rootDir>/__tests__/support/esm-to-commonjs.mjs',
  },
  // is-network-error is ESM-only, so jest has to compile it too.
  transformIgnorePatterns: ['/node_modules/(?!is-network-error/)', '/dist/'],
  setupFilesAfterEnv: ['<rootDir>/__tests__/support/setup.ts'],
};

const tests = new URL('__tests__/', import.meta.url);
const usingPlay = readdirSync(tests, { recursive: true })
  .filter((path) => path.endsWith('.test.ts') && !path.startsWith('integration'))
  .filter((path) => /\bplay\(/.test(readFileSync(new URL(path, tests), 'utf8')));

export default {
  testTimeout: 120_000,
  projects: [
    base,
    {
      ...base,
      displayName: 'unwatched',
      testMatch: usingPlay.map((path) => `<rootDir>/__tests__/${path}`),
      globals: { UNWATCHED: true },
    },
  ],
};
