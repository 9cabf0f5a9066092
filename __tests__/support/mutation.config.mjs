import { base } from '../../jest.config.mjs';

export default {
  ...base,
  rootDir: '../..',
  testTimeout: 700,
  testMatch: ['**/mutation-suite.ts'],
};
