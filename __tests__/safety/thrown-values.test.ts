// Reading a thrown value never throws or loops.
import { PermanentError, RetryableError, States, toErrorOutput } from 'retry-executor';
import { withRetry } from 'retry-executor/http';
import { quick } from '../support/operations';
import { node } from '../support/run';

const trap = () => {
  throw new Error('trap');
};
const withGetter = (key, get = trap) => Object.defineProperty(new Error('odd'), key, { get });

function revoked() {
  const { proxy, revoke } = Proxy.revocable({}, {});
  revoke();
  return proxy;
}

/** Boxed, since a promise cannot resolve with a revoked proxy, and jest cannot print one. */
const thrownBy = (promise) => promise.then(trap, (error) => [error]);

describe.each([
  ...['code', 'name', 'cause', 'errors', 'response', 'message'].map((key) => [
    `a ${key} getter that throws`,
    () => withGetter(key),
  ]),
  ['a revoked proxy', revoked],
  ['an error caused by one', () => new Error('outer', { cause: revoked() })],
  ['an aggregate of one', () => Object.assign(new Error('outer'), { errors: revoked() })],
])('%s', (_, make) => {
  test('is retried, is matched against, and is what the call rejects with', async () => {
    const value = make();
    const fn = jest.fn(() => Promise.reject(value));
    const executor = quick()
      .withError([SyntaxError, 'X', new Error('x'), States.ALL])
      .withCatch('X', trap);
    expect((await thrownBy(executor.execute(fn)))[0] === value).toBe(true);
    expect(fn).toHaveBeenCalledTimes(3);
    expect((await thrownBy(withRetry(fn)))[0] === value).toBe(true);
    expect(
      (await thrownBy(executor.execute(() => Promise.reject(new PermanentError(value)))))[0] ===
        value,
    ).toBe(true);
    expect(toErrorOutput(value).Error).toBe(States.TaskFailed);
  });
});

test.each([
  ['a marker that is its own cause', 'const error = new RetryableError(1); error.cause = error;'],
  [
    'two markers that cause each other',
    'const error = new RetryableError(1); error.cause = new RetryableError(error);',
  ],
  [
    'a cause that never ends',
    'const link = () => ({ get cause() { return link(); } }); const error = link();',
  ],
])('%s does not loop', async (_, setUp) => {
  const script = `const { Executor, RetryableError } = require('retry-executor'); ${setUp}
    new Executor().withDelay(0).executeSettled(() => { throw error; }).then(({ attempts }) => console.log(attempts));`;
  expect(await node(['--max-old-space-size=200', '--eval', script])).toBe('2');
});

test.each([[0], [''], [null], [false]])('a marker gives back a cause of %p', async (cause) => {
  expect(await thrownBy(quick(0).execute(() => Promise.reject(new RetryableError(cause))))).toEqual(
    [cause],
  );
});
