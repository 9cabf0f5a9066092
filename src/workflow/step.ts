import { badInput, checkArray, checkOperation, checkOptions, checkTimeLimit } from '../check';
import type { AttemptContext } from '../engine/doors/calls';
import { compileRules, type Rule } from '../engine/doors/plans';
import type { ErrorOutput } from '../errors/error-output';
import { compileMatcher, type Matcher } from '../errors/matcher';
import type { Executor } from '../executor';
import type { MaybeAsync } from '../maybe-async';

type Key<State> = keyof State & string;

type Store<K extends string> = K | `state.${K}`;

type KeyHolding<State, Value> = {
  [K in Key<State>]: Value extends State[K] ? K : never;
}[Key<State>];

/** Where to go when a step's retries have ended in a matching error. */
export interface StepCatch<State> {
  readonly errorEquals: Matcher;
  /** The step to run next. */
  readonly next: string;
  /** Where to put `toErrorOutput(error)`: `'x'` or `'state.x'`. */
  readonly store?: Store<KeyHolding<State, ErrorOutput>> | '' | undefined;
}

interface StepRouting<State> {
  /** Unique within the workflow. */
  readonly name: string;
  /** Without rules, the step runs once. */
  readonly retry?: readonly Rule[] | undefined;
  /** The first that matches is taken. */
  readonly catch?: readonly StepCatch<State>[] | undefined;
  /** The step to run after a success. With none, the workflow ends. */
  readonly next?: string | ((state: State) => string | undefined) | undefined;
  /** Milliseconds for each attempt. */
  readonly timeout?: number | undefined;
}

type Run<State, Result> = (state: State, context: AttemptContext) => MaybeAsync<Result>;

/** One step. `store`, as `'x'` or `'state.x'`, names the key that takes what `run` returns. */
export type Step<State> = StepRouting<State> &
  (
    | { readonly run: Run<State, unknown>; readonly store?: '' | undefined }
    | {
        [K in Key<State>]: { readonly run: Run<State, State[K]>; readonly store: Store<K> };
      }[Key<State>]
  );

/** What a step's executor resolves with when one of its catches has taken the error. */
export class Caught {
  constructor(
    readonly error: unknown,
    readonly next: string,
    readonly key: string | undefined,
  ) {}
}

export interface CompiledStep<State> {
  readonly name: string;
  readonly run: Run<State, unknown>;
  readonly key: string | undefined;
  readonly next: StepRouting<State>['next'];
  readonly executor: Executor<Caught>;
}

const STEP_KEYS = ['name', 'run', 'store', 'timeout', 'retry', 'catch', 'next'];

function keyFor(setting: string, store: string | undefined): string | undefined {
  if (store === undefined || store === '') return undefined;
  const key = typeof store === 'string' && /^(?:state\.)?([^.]+)$/.exec(store)?.[1];
  return key && key !== '__proto__' ? key : badInput(setting, "'x' or 'state.x'", store);
}

function checkTarget(setting: string, next: string, names: ReadonlySet<string>): string {
  return names.has(next) ? next : badInput(setting, 'the name of a step', next);
}

/** Rules and matchers are checked here first, so that a message can say where they stand. */
export function compileStep<State>(
  place: string,
  step: Step<State>,
  names: ReadonlySet<string>,
  base: Executor,
): CompiledStep<State> {
  checkOptions(place, step, STEP_KEYS);
  const { name, run, store, timeout, retry = [], catch: catches = [], next } = step;
  if (next !== undefined && typeof next !== 'function') checkTarget(`${place}.next`, next, names);

  compileRules(`${place}.retry`, retry);
  let executor: Executor<Caught> = base.withName(name).withRules(retry);
  // With no count of its own, an executor would still retry a `RetryableError` once.
  if (!retry.length) executor = executor.withRetries(0);
  if (timeout !== undefined) {
    executor = executor.withTimeout(checkTimeLimit(`${place}.timeout`, timeout));
  }

  checkArray(`${place}.catch`, catches, (place, route) => {
    checkOptions(place, route, ['errorEquals', 'next', 'store']);
    compileMatcher(`${place}.errorEquals`, route.errorEquals);
    const next = checkTarget(`${place}.next`, route.next, names);
    const key = keyFor(`${place}.store`, route.store);
    executor = executor.withCatch(
      route.errorEquals,
      (_, { error }) => new Caught(error, next, key),
    );
  });

  const key = keyFor(`${place}.store`, store);
  return { name, run: checkOperation(`${place}.run`, run), key, next, executor };
}
