import { base } from '../../jest.config.mjs';

export default {
  ...base,
  rootDir: '../..',
  roots: ['<rootDir>/__tests__', '<rootDir>/src'],
  // Stryker mutates the source, so this run alone does not use the built package.
  moduleNameMapper: {
    '^retry-executor$': '<rootDir>/src/index.ts',
    '^retry-executor/(http|classifiers|workflow)$': '<rootDir>/src/$1',
    '^retry-executor/(.+)$': '<rootDir>/src/integrations/$1',
  },
  testTimeout: 700,
  testMatch: ['**/mutation-suite.ts'],
};
