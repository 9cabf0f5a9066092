import fc from 'fast-check';

fc.configureGlobal({ seed: 20270102, numRuns: 200 });

afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});
