import { alwaysThrows, play, quick, rejection, throwsInTurn, never } from '../support/operations';

class Recorder {
  events = [];
  onRetry(event) {
    this.events.push(['retry', event]);
  }
  onSuccess(event) {
    this.events.push(['success', event]);
  }
  onGiveUp(event) {
    this.events.push(['give-up', event]);
  }
}

test('an observer hears each retry and the end, under the executor’s name', async () => {
  const recorder = new Recorder();
  const executor = quick(1).withDelay(10).withObserver(recorder);
  await play(executor.withName('db'), throwsInTurn('a'));
  await play(executor, alwaysThrows('b'));
  expect(recorder.events).toEqual([
    ['retry', { name: 'db', attempt: 1, error: 'a', delay: 10, elapsed: 0 }],
    ['success', { name: 'db', attempts: 2, elapsed: 10, queued: 0 }],
    ['retry', { name: undefined, attempt: 1, error: 'b', delay: 10, elapsed: 0 }],
    [
      'give-up',
      { name: undefined, attempts: 2, error: 'b', stopReason: 'exhausted', elapsed: 10, queued: 0 },
    ],
  ]);
});

test('listeners add up, are called in order, and are not awaited', async () => {
  const heard = [];
  const executor = quick()
    .onSuccess(() => heard.push(1) && never())
    .onSuccess(() => heard.push(2));
  await executor.execute(() => 'sync');
  await executor.execute(async () => 'async');
  expect(heard).toEqual([1, 2, 1, 2]);
});

test.each([
  ['throws', () => JSON.parse('{')],
  ['rejects', async () => JSON.parse('{')],
])('a listener that %s is reported, and changes nothing', async (_, listener) => {
  const printed = jest.spyOn(console, 'error').mockImplementation(() => {});
  const executor = quick(1).onRetry(listener).onSuccess(listener).onGiveUp(listener);
  expect(await executor.execute(throwsInTurn('x'))).toBe('done');
  expect(await rejection(executor.execute(alwaysThrows('x')))).toBe('x');
  expect(printed.mock.calls.map(([, error]) => error.name)).toEqual(Array(4).fill('SyntaxError'));
});

test('an observer with some of the listeners prints nothing', async () => {
  const printed = jest.spyOn(console, 'error');
  await quick()
    .onSuccess(() => {})
    .executeSettled(alwaysThrows('x'));
  await quick()
    .onGiveUp(() => {})
    .execute(() => 1);
  expect(printed).not.toHaveBeenCalled();
});
