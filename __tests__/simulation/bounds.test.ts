import { node } from '../support/run';

// Each runs the built package on a seeded virtual clock, so it gives the same figures every time.
test.each([
  ['plain limits', 8],
  ['awkward limits', 12],
  ['slow limits', 13],
  ['false alarms', 5],
  ['everyday limits', 40],
  ['everyday noise', 40],
  ['no limits', 10],
  ['stated quotas', 5],
  ['tricky figures', 5],
  ['random quotas', 20],
  ['misleading headers', 20],
  ['overloads', 3],
  ['random limits', 25],
  ['random noise', 40],
  ['programs', 40],
])('a throttle keeps its bounds on simulated services: %s', async (group, run) => {
  expect(JSON.parse(await node(['__tests__/simulation/bounds.mjs', group]))).toEqual({
    run,
    broken: [],
  });
});
