import fc from 'fast-check';

fc.configureGlobal({ seed: 20270102, numRuns: 200 });

afterEach(() => {
  jest.restoreAllMocks();
  jest.useRealTimers();
});

expect.extend({
  toBeBelow: (received, bound) => ({
    pass: received < bound,
    message: () => `expected ${received} to be below ${bound}`,
  }),
});
