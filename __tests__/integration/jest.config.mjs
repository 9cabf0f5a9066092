import { base } from '../../jest.config.mjs';

export default {
  ...base,
  rootDir: '../..',
  roots: ['<rootDir>/__tests__/integration'],
  testPathIgnorePatterns: ['/node_modules/'],
  testTimeout: 120_000,
};
