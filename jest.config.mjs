import { readdirSync, readFileSync } from 'node:fs';

export const base = {
  roots: ['<rootDir>/__tests__', '<rootDir>/src'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: ['/integration/'],
  moduleNameMapper: {
    '^retry-executor$': '<rootDir>/src/index.ts',
    '^retry-executor/(http|classifiers|workflow)$': '<rootDir>/src/$1',
    '^retry-executor/(.+)$': '<rootDir>/src/integrations/$1',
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
  testTimeout: 30_000,
  projects: [
    base,
    {
      ...base,
      displayName: 'unwatched',
      testMatch: usingPlay.map((path) => `<rootDir>/__tests__/${path}`),
      globals: { UNWATCHED: true },
      // This pass also tries the built package, in which internal names are shortened.
      moduleNameMapper: {
        '^retry-executor$': '<rootDir>/dist/index.cjs',
        '^retry-executor/(.+)$': '<rootDir>/dist/$1.cjs',
      },
    },
  ],
};
