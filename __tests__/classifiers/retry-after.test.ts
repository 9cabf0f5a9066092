import fc from 'fast-check';
import { parseRetryAfter } from 'retry-executor/http';

const now = Date.UTC(1994, 10, 6, 8, 49, 30);

test.each([
  ['120', 120_000],
  [' 0 ', 0],
  [7, 7000],
  ['2.5', 2500],
  ['Sun, 06 Nov 1994 23:59:60 GMT', Date.UTC(1994, 10, 7) - now],
  ['9'.repeat(400), Number.MAX_SAFE_INTEGER],
  ['Sun, 06 Nov 1994 08:49:37 GMT', 7000],
  ['Sunday, 06-Nov-94 08:49:37 GMT', 7000],
  ['Sun Nov  6 08:49:37 1994', 7000],
  ['Sun, 06 Nov 1994 08:00:00 GMT', 0],
  ['Sunday, 06-Nov-44 08:49:30 GMT', Date.UTC(2044, 10, 6, 8, 49, 30) - now],
  ['Sunday, 06-Nov-45 08:49:30 GMT', 0],
])('%p is %d ms', (value, expected) => {
  expect(parseRetryAfter(value, now)).toBe(expected);
  expect(parseRetryAfter(value, new Date(now))).toBe(expected);
});

test.each([
  '',
  '1.',
  '-1',
  '5, 10',
  '1e3',
  'soon',
  '1994-11-06T08:49:37Z',
  null,
  undefined,
  'Sun, 31 Nov 1994 08:49:37 GMT',
  'Sun, 06 Nox 1994 08:49:37 GMT',
  'Sun, 06 Nov 1994 25:49:37 GMT',
  'Sun, 06 Nov 1994 08:49:37 GMT+1',
  'on Sun, 06 Nov 1994 08:49:37 GMT',
])('%p is malformed', (value) => {
  expect(parseRetryAfter(value, now)).toBeUndefined();
});

test('any date that a server can format is read back', () => {
  fc.assert(
    fc.property(fc.nat(2e9), (seconds) => {
      expect(parseRetryAfter(new Date(now + seconds * 1000).toUTCString(), now)).toBe(
        seconds * 1000,
      );
    }),
  );
});

test('now is the present unless given, and must be a time', () => {
  jest.useFakeTimers({ now });
  expect(parseRetryAfter('Sun, 06 Nov 1994 08:49:37 GMT')).toBe(7000);
  expect(() => parseRetryAfter('1', NaN)).toThrow('parseRetryAfter: now: expected a time, got NaN');
});
