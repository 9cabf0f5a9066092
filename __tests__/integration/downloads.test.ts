// `resume: true` never does worse than plain `fetch`.
import { node } from '../support/run';

describe.each(['node', 'chromium', 'workerd'])('in %s', (runtime) => {
  let seen;
  beforeAll(async () => {
    const script = '__tests__/integration/runtimes/compare-downloads.mjs';
    seen = JSON.parse(await node(['--expose-gc', script, runtime]));
  }, 280_000);

  describe.each(['own', 'other'])('from its %s origin', (origin) => {
    test.each(['resuming', 'guarded'])(
      'the %s client sees what fetch sees, and survives a cut',
      (client) => {
        const cases = Object.entries(seen[origin]);
        const file = seen[origin]['a file'].plain.body;
        const canResume = (name) => /^a cut(?! with no validator)/.test(name);
        // Chromium's own `fetch` keeps the socket of an unread body even after a collection.
        const expected = cases.map(([name, { plain }]) => [
          name,
          { ...plain, freed: true, ...(canResume(name) && { body: file }) },
        ]);
        const actual = cases.map(([name, ways]) => [name, ways[client]]);
        expect([cases.length, file]).toEqual([29, expect.stringMatching(/^600000 bytes/)]);
        expect(Object.fromEntries(actual)).toEqual(Object.fromEntries(expected));
      },
    );
  });
});
