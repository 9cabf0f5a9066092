// A workflow's copy of its state is faithful, and a full buffer stays cheap.
import { runInNewContext } from 'node:vm';
import { Workflow } from 'retry-executor/workflow';
import { quick } from '../support/operations';

const copyOf = async (initial) =>
  (await new Workflow({ steps: [{ name: 'a', run() {} }] }).run(initial)).state;

test('an object that is a key of a map is still that key', async () => {
  const user = { id: 7 };
  const state = await copyOf({ user, totals: new Map([[user, 5]]) });
  expect([state.totals.get(state.user), state.user === user]).toEqual([5, false]);
});

test.each([
  ['a class named Date', () => new (class Date {})()],
  ['a class named Map', () => new (class Map {})()],
  ['a subclass of Set, named Set', () => new (class Set extends globalThis.Set {})()],
  ['a subclass of Array', () => new (class Rows extends Array {})()],
])('an instance of %s stays itself', async (_, make) => {
  const instance = make();
  expect((await copyOf({ instance })).instance).toBe(instance);
});

test('getters, hidden and symbol keys, holes and another realm’s maps come through', async () => {
  const key = Symbol('key');
  const initial = {
    items: Object.assign(new Array(2), { note: { n: 1 } }),
    get count() {
      return this.items.length;
    },
    [key]: { n: 1 },
    foreign: runInNewContext('new Map([[1, 2]])'),
  };
  const state = await copyOf(Object.freeze(Object.defineProperty(initial, 'hidden', { value: 1 })));
  state.items.push(0);
  state[key].n = state.items.note.n = 2;
  expect([
    state.count,
    0 in state.items,
    state.hidden,
    Object.keys(state),
    state.foreign.get(1),
  ]).toEqual([3, false, 1, ['items', 'count', 'foreign'], 2]);
  expect([initial.count, initial[key].n, initial.items.note.n]).toEqual([2, 1, 1]);
});

test('a full error channel drops its oldest without moving the rest', async () => {
  const executor = quick(9).withErrorChannel({ capacity: 3 });
  const moves = ['shift', 'splice'].map((method) => jest.spyOn(Array.prototype, method));
  await executor.executeSettled(({ attempt }) => Promise.reject(attempt));
  const moved = moves.map((spy) => spy.mock.calls.length);
  expect([moved, executor.errorChannel.drain()]).toEqual([
    [0, 0],
    [8, 9, 10],
  ]);
});
