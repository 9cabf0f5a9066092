import { RetryableError, RetryStats, States, TimeoutError } from 'retry-executor';
import { Workflow, WorkflowError, WorkflowFailedError } from 'retry-executor/workflow';
import { unreliableSteps } from '../../examples/support/unreliable-steps.mjs';
import {
  abortAfter,
  alwaysThrows,
  isRetried,
  never,
  quick,
  rejection,
  sleep,
} from '../support/operations';

const step = (name, more?) => ({ name, run: () => {}, ...more });
const run = (steps, initial?, options?) => new Workflow({ steps }).run(initial, options);

describe('the unreliable task', () => {
  const [TIMEOUT, DENIED, FAILED, OK] = [0.1, 0.3, 0.5, 0.9];
  const timedOut = {
    Error: 'States.Timeout',
    Cause: 'WorkflowError: The task timed out',
    Details: null,
  };
  const failed = {
    Error: 'States.TaskFailed',
    Cause: 'WorkflowError: The task failed',
    Details: null,
  };
  const denied = {
    Error: 'PermissionDenied',
    Cause: 'WorkflowError: No access',
    Details: { role: 'guest' },
  };

  test.each([
    ['succeeds at once', [OK], [], 'done', undefined],
    ['recovers from timeouts', [TIMEOUT, TIMEOUT, OK], [150, 300], 'done', undefined],
    ['recovers from a failure', [FAILED, OK], [100], 'done', undefined],
    ['keeps timing out', [TIMEOUT, TIMEOUT, TIMEOUT, TIMEOUT], [150, 300, 600], 'failed', timedOut],
    ['keeps failing', [FAILED, FAILED, FAILED], [100, 150], 'failed', failed],
    ['fails and then times out', [FAILED, TIMEOUT, TIMEOUT], [100, 150], 'failed', timedOut],
    ['is denied', [DENIED], [], 'denied', denied],
    ['is denied after a timeout', [TIMEOUT, DENIED], [150], 'denied', denied],
  ])('%s', async (_, draws, expectedDelays, end, stored) => {
    jest.useFakeTimers({ now: 0 });
    const delays = [];
    const observer = { onRetry: ({ delay }) => delays.push(delay) };
    const running = new Workflow({
      steps: unreliableSteps(() => draws.shift()),
      random: () => 0.75,
      observer,
    }).run();
    await jest.runAllTimersAsync();
    const { state, path } = await running;
    expect([path, delays, state.error_info, draws]).toEqual([
      ['task', end],
      expectedDelays,
      stored,
      [],
    ]);
    expect(state.result).toBe(stored ? undefined : 42);
    expect(Date.now()).toBe(delays.reduce((sum, delay) => sum + delay, 0));
  });
});

test('follows next, by name or by function, and stores results', async () => {
  const result = await run(
    [
      step('count', {
        run: ({ n }) => n + 1,
        store: 'state.n',
        next: ({ n }) => (n < 3 ? 'count' : 'quiet'),
      }),
      step('skipped'),
      step('quiet', { run: () => 'unstored', store: '', next: 'last' }),
      step('last', {
        run: async (_, { attempt }) => attempt,
        store: 'attempt',
        next: () => undefined,
      }),
    ],
    { n: 0 },
  );
  expect(result).toEqual({
    state: { n: 3, attempt: 1 },
    path: ['count', 'count', 'count', 'quiet', 'last'],
  });
});

test.each([[new Error('x')], [new RetryableError('x')]])(
  'a step with no retry runs once for %p',
  async (error) => {
    const fn = alwaysThrows(error);
    await rejection(run([step('only', { run: fn })]));
    expect(fn).toHaveBeenCalledTimes(1);
  },
);

test('an uncaught failure keeps the state and the path that were reached', async () => {
  const cause = new TypeError('bug');
  const catches = [{ errorEquals: States.ALL, next: 'a' }];
  const error = await rejection(
    run([
      step('a', { run: () => 1, store: 'a', next: 'b' }),
      step('b', { run: alwaysThrows(cause), catch: catches }),
    ]),
  );
  expect(error).toBeInstanceOf(WorkflowFailedError);
  expect(error).toMatchObject({
    name: 'WorkflowFailedError',
    step: 'b',
    state: { a: 1 },
    path: ['a', 'b'],
    cause,
  });
  expect(error.message).toBe('Workflow failed at step "b": TypeError: bug');
});

test('so does a next that names no step, and passing maxSteps', async () => {
  expect(await rejection(run([step('a', { next: () => 'b' })], { kept: 1 }))).toMatchObject({
    step: 'a',
    state: { kept: 1 },
    cause: { message: 'next: expected the name of a step, got "b"' },
  });
  const steps = [step('loop', { next: 'loop' })];
  expect((await rejection(run(steps))).path).toHaveLength(10_000);
  expect((await rejection(new Workflow({ steps, maxSteps: 2 }).run())).message).toMatch(
    'maxSteps (2)',
  );
});

test('a timeout is for each attempt, and a catch stores the outer error', async () => {
  jest.useFakeTimers({ now: 0 });
  const wrapped = new WorkflowError('Upstream', 'failed', { cause: { code: 'EPIPE' } });
  const running = run([
    step('slow', {
      run: never,
      timeout: 50,
      store: 'result',
      retry: [{ errorEquals: States.Timeout, maxRetries: 1, baseDelay: 10 }],
      catch: [{ errorEquals: TimeoutError, next: 'wraps', store: 'first' }],
    }),
    step('wraps', {
      run: alwaysThrows(wrapped),
      catch: [{ errorEquals: 'EPIPE', next: 'end', store: 'second' }],
    }),
    step('end'),
  ]);
  await jest.runAllTimersAsync();
  const { state } = await running;
  expect([Object.keys(state), state.first.Error, state.second.Error, Date.now()]).toEqual([
    ['first', 'second'],
    'States.Timeout',
    'Upstream',
    110,
  ]);
});

test('an abort rejects with its reason, past any catch, and starts no further step', async () => {
  jest.useFakeTimers();
  const [reason, later] = [new Error('stop'), jest.fn()];
  const catches = [{ errorEquals: States.ALL, next: 'later' }];
  const errors = [
    { run: alwaysThrows('x'), retry: [{ errorEquals: States.ALL }], catch: catches },
    { run: () => sleep(50), next: 'later' },
  ].map((first) =>
    rejection(
      run([step('a', first), step('later', { run: later })], {}, { signal: abortAfter(5, reason) }),
    ),
  );
  await jest.runAllTimersAsync();
  for (const error of errors) expect(await error).toBe(reason);
  expect(later).not.toHaveBeenCalled();
});

test('runs share nothing, and leave the caller’s object as it was', async () => {
  class Client {}
  const make = () => ({
    order: { items: [{ n: 0 }] },
    at: new Date(0),
    byId: new Map([[1, { n: 0 }]]),
    tags: new Set([[0]]),
  });
  const initial = { ...make(), client: new Client(), send: () => {} };
  initial.self = initial;
  const mutate = (state) => {
    state.order.items[0].n++;
    state.byId.get(1).n++;
    state.at.setTime(5);
    [...state.tags][0].push(1);
  };
  const workflow = new Workflow({ steps: [step('a', { run: mutate, store: 'added' })] });
  for (const { state } of await Promise.all([workflow.run(initial), workflow.run(initial)])) {
    expect([state.order.items[0].n, state.byId.get(1).n, [...state.tags]]).toEqual([
      1,
      1,
      [[0, 1]],
    ]);
    expect([
      state.client === initial.client,
      state.send === initial.send,
      state.self === state,
    ]).toEqual([true, true, true]);
  }
  expect(initial).toMatchObject(make());
  expect(initial).not.toHaveProperty('added');
});

test('neither a store name nor a parsed state reaches a prototype', async () => {
  const initial = JSON.parse('{"__proto__": {"polluted": true}}');
  const { state } = await run([step('a', { run: () => 1, store: 'constructor' })], initial);
  expect([state.polluted, {}.polluted, state.constructor, {}.constructor]).toEqual([
    undefined,
    undefined,
    1,
    Object,
  ]);
});

test('an observer sees steps, retries and catches, under each step’s name', async () => {
  const [heard, stats] = [[], new RetryStats()];
  const steps = [
    step('a', {
      run: alwaysThrows('x'),
      retry: [{ errorEquals: States.ALL, maxRetries: 1, baseDelay: 0 }],
      catch: [{ errorEquals: States.ALL, next: 'b' }],
    }),
    step('b'),
  ];
  const observer = { onStep: (event) => heard.push(event), onCatch: (event) => heard.push(event) };
  await new Workflow({ steps, observer }).run();
  await new Workflow({ steps, observer: stats }).run();
  expect(heard).toEqual([{ name: 'a' }, { name: 'a', error: 'x', next: 'b' }, { name: 'b' }]);
  expect(stats.snapshot()).toMatchObject({ a: { retries: 1, failures: 1 }, b: { successes: 1 } });
});

test('a WorkflowError with a States type is of exactly that kind', async () => {
  const failed = new WorkflowError(States.TaskFailed, 'x', { cause: new TimeoutError() });
  expect(await isRetried(quick().withError(States.Timeout), failed)).toBe(false);
  expect(
    await isRetried(quick().withError(States.TaskFailed), new WorkflowError(States.Timeout)),
  ).toBe(false);
  expect(await isRetried(quick(), new WorkflowError(States.Runtime))).toBe(false);
});

test.each([
  [
    { retry: [{ errorEquals: 'A', backoffRate: 0 }] },
    /steps\[1\]\.retry\[0\]\.backoffRate: .*got 0/,
  ],
  [{ name: 'a' }, /steps\[1\]\.name: .*no other step.*"a"/],
  [{ name: undefined }, /steps\[1\]\.name/],
  [{ next: 'c' }, /steps\[1\]\.next: .*"c"/],
  [{ run: 1 }, /steps\[1\]\.run: .*1/],
  [{ timeout: 0 }, /steps\[1\]\.timeout: .*0/],
  [{ retries: 1 }, /steps\[1\]\.retries/],
  [{ store: '__proto__' }, /steps\[1\]\.store: .*"__proto__"/],
  [{ store: 'state.__proto__' }, /steps\[1\]\.store/],
  [{ store: 'a.b' }, /steps\[1\]\.store: .*"a.b"/],
  [{ store: 5 }, /steps\[1\]\.store: .*5/],
  [{ catch: [{ errorEquals: 'A', next: 'c' }] }, /steps\[1\]\.catch\[0\]\.next: .*"c"/],
  [{ catch: [{ next: 'a' }] }, /steps\[1\]\.catch\[0\]\.errorEquals/],
  [
    { catch: [{ errorEquals: 'A', next: 'a', store: '__proto__' }] },
    /steps\[1\]\.catch\[0\]\.store/,
  ],
  [{ catch: [{ errorEquals: 'A', next: 'a', goto: 1 }] }, /steps\[1\]\.catch\[0\]\.goto/],
])('a step with %j is refused with its place', (more, message) => {
  expect(() => new Workflow({ steps: [step('a'), step('b', more)] })).toThrow(message);
});

test.each([
  [() => new Workflow({ steps: [] }), /steps: expected at least one step/],
  [() => new Workflow({ steps: [step('a')], maxSteps: 0 }), /maxSteps: .*0/],
  [() => new Workflow({ steps: [step('a')], observer: { onSteps() {} } }), /observer\.onSteps/],
  [() => new Workflow({ step: [] }), /options\.step/],
  [() => run([step('a')], 5), /run: .*5/],
  [() => new WorkflowError(''), /WorkflowError: type/],
  [() => new WorkflowError(States.ALL), /WorkflowError: type: .*States\.ALL/],
  [() => new WorkflowError('A', 'a', { detail: 1 }), /options\.detail/],
])('other bad input is refused (%#)', (call, message) => {
  expect(call).toThrow(message);
});
