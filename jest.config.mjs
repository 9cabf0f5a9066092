export default {
  roots: ['<rootDir>/__tests__', '<rootDir>/src'],
  testMatch: ['**/*.test.ts'],
  testPathIgnorePatterns: ['/integration/'],
  testTimeout: 30_000,
  moduleNameMapper: {
    '^retry-executor$': '<rootDir>/src/index.ts',
    '^retry-executor/(http|workflow)$': '<rootDir>/src/$1',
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
