import { badInput, checkArray, checkName, checkOptions, checkWhole } from '../check';
import { reasonOf } from '../signals/abort-watch';
import { checkCallOptions, type SignalOption, warnOfEarlierWork } from '../engine/doors/calls';
import { isControlFlow } from '../errors/control-flow';
import { toErrorOutput } from '../errors/error-output';
import type { Thrown } from '../errors/matcher';
import { Executor } from '../executor';
import { checkObserver, notify, type Observer, OBSERVER_METHODS } from '../observe/events';
import { copyState } from './copy-state';
import { WorkflowFailedError } from './errors';
import { Caught, type CompiledStep, compileStep, type Step } from './step';

/** Hears each step's executor, whose events carry the step's name, and the routing as well. */
export interface WorkflowObserver extends Observer {
  /** A step is about to run. */
  onStep?: ((event: { readonly name: string }) => unknown) | undefined;
  /** A catch has taken a step's error. */
  onCatch?:
    | ((event: {
        readonly name: string;
        readonly error: unknown;
        readonly next: string;
      }) => unknown)
    | undefined;
}

/** The options of a `Workflow`. */
export interface WorkflowOptions<State> {
  /** A run starts at the first. */
  readonly steps: readonly Step<State>[];
  /** A run that needs more steps than this fails. Default 10,000. */
  readonly maxSteps?: number | undefined;
  /** Sees retries, catches and steps. */
  readonly observer?: WorkflowObserver | undefined;
  /** Replaces `Math.random` for every draw of jitter. */
  readonly random?: (() => number) | undefined;
}

/** How a run ended. */
export interface WorkflowResult<State> {
  readonly state: State;
  /** The steps that ran, in order. */
  readonly path: string[];
}

function executorFor({ observer, random }: Omit<WorkflowOptions<never>, 'steps'>): Executor {
  const executor = random === undefined ? new Executor() : new Executor().withRandom(random);
  if (observer === undefined) return executor;
  checkObserver('Workflow: observer', observer, [...OBSERVER_METHODS, 'onStep', 'onCatch']);
  return executor.withObserver({
    onRetry: (event) => observer.onRetry?.(event),
    onSuccess: (event) => observer.onSuccess?.(event),
    onGiveUp: (event) => observer.onGiveUp?.(event),
  });
}

/**
 * Routes between steps in this process, and runs each with its own retry rules and catches.
 *
 * @example
 * const { state } = await new Workflow<{ id: string; user?: User }>({
 *   steps: [{ name: 'load', run: ({ id }) => loadUser(id), store: 'user' }],
 * }).run({ id });
 */
export class Workflow<State extends object = Record<string, Thrown>> {
  readonly #first: CompiledStep<State>;
  readonly #steps: ReadonlyMap<string, CompiledStep<State>>;
  readonly #maxSteps: number;
  readonly #observers: readonly WorkflowObserver[];

  constructor(options: WorkflowOptions<NoInfer<State>>) {
    checkOptions('Workflow: options', options, ['steps', 'maxSteps', 'observer', 'random']);
    const { steps, maxSteps = 10_000, observer } = options;
    const names = new Set<string>();
    checkArray('Workflow: steps', steps, (place, step) => {
      const name = checkName(`${place}.name`, step?.name);
      if (names.has(name)) badInput(`${place}.name`, 'a name that no other step has', name);
      names.add(name);
    });

    const executor = executorFor(options);
    const compiled = checkArray('Workflow: steps', steps, (place, step) =>
      compileStep<State>(place, step, names, executor),
    );
    this.#first = compiled[0] ?? badInput('Workflow: steps', 'at least one step', steps);
    this.#steps = new Map(compiled.map((step) => [step.name, step]));
    this.#maxSteps = checkWhole('Workflow: maxSteps', maxSteps, 1);
    this.#observers = observer ? [observer] : [];
  }

  /**
   * Runs from the first step to one with no `next`, on a copy of `initial`. It rejects with
   * `WorkflowFailedError`, or on abort with `signal.reason`.
   */
  run(initial: State = {} as State, options?: SignalOption): Promise<WorkflowResult<State>> {
    if (typeof initial !== 'object' || !initial || Array.isArray(initial)) {
      badInput('run', 'an object as the state', initial);
    }
    const { signal } = checkCallOptions('run: options', options, ['signal']);
    return this.#route(copyState(initial), { signal });
  }

  async #route(state: State, options: SignalOption): Promise<WorkflowResult<State>> {
    const { signal } = options;
    const path: string[] = [];
    let step = this.#first;
    try {
      for (;;) {
        const { name, run, executor } = step;
        if (signal?.aborted) throw reasonOf(signal);
        if (path.length === this.#maxSteps) {
          throw new RangeError(`The run needs more than maxSteps (${this.#maxSteps}) steps`);
        }
        path.push(name);
        notify(this.#observers, (observer) => observer.onStep?.({ name }));

        const result = await executor.execute((context) => run(state, context), options);
        const next = this.#apply(step, result, state);
        if (next === undefined) return { state, path };
        step = this.#steps.get(next) ?? badInput('next', 'the name of a step', next);
      }
    } catch (error) {
      if ((signal?.aborted && error === reasonOf(signal)) || isControlFlow(error)) throw error;
      const failed = new WorkflowFailedError(step.name, state, path, error);
      // Whatever the last step's error proves, the steps before it have run.
      if (path.length > 1) warnOfEarlierWork(failed);
      throw failed;
    }
  }

  /** Stores what a step gave, and returns the name of the step to run next. */
  #apply(
    { name, key, next }: CompiledStep<State>,
    result: unknown,
    state: State,
  ): string | undefined {
    const record = state as Record<string, unknown>;
    if (result instanceof Caught) {
      const { error, next } = result;
      if (result.key) record[result.key] = toErrorOutput(error);
      notify(this.#observers, (observer) => observer.onCatch?.({ name, error, next }));
      return next;
    }
    if (key) record[key] = result;
    return typeof next === 'function' ? next(state) : next;
  }
}
