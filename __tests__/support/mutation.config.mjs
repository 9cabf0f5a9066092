import { base } from '../../jest.config.mjs';

export default {
  ...base,
  rootDir: '../..',
  testTimeout: 1500,
  testMatch: ['**/mutation-suite.ts'],
};
