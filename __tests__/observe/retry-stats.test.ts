import { PermanentError, RetryStats } from 'retry-executor';
import { alwaysThrows, play, quick, throwsInTurn } from '../support/operations';

test('counts by name, and a snapshot does not change afterwards', async () => {
  const stats = new RetryStats();
  const executor = quick().withDelay(10).withObserver(stats);
  const db = executor.withName('db');
  for (const fn of [
    throwsInTurn(),
    throwsInTurn('x'),
    alwaysThrows('x'),
    alwaysThrows('x'),
    throwsInTurn(new PermanentError('x')),
  ]) {
    await play(db, fn);
  }
  await play(executor, throwsInTurn());
  const snapshot = stats.snapshot();
  await play(db, alwaysThrows('x'));

  expect(snapshot).toEqual({
    db: {
      executions: 5,
      attempts: 10,
      retries: 5,
      hedges: 0,
      successes: 2,
      recovered: 1,
      failures: 3,
      failuresByReason: { exhausted: 2, 'not-retryable': 1 },
      timeWaited: 50,
    },
    default: expect.objectContaining({ executions: 1, successes: 1, recovered: 0 }),
  });
});

test('any name is only a name', async () => {
  const stats = new RetryStats();
  await quick()
    .withObserver(stats)
    .withName('__proto__')
    .execute(() => 1);
  expect(Object.keys(stats.snapshot())).toEqual(['__proto__']);
});
