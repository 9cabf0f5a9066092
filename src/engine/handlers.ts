import { badInput, checkFunction } from '../check';
import type { Failure } from '../errors/failure';
import { compileMatcher, isErrorClass, type Matcher, type Thrown } from '../errors/matcher';
import { ALL } from '../errors/states';
import { andThen, type MaybeAsync } from '../maybe-async';
import { Scope } from '../signals/scope';

/** What an error handler is given beside the error. */
export interface HandlerContext {
  /** The attempt that failed, from 1. */
  readonly attempt: number;
  /** The delay that `'retry'` would wait. */
  readonly delay: number;
  /** Aborts with the caller's signal, and at the deadline. */
  readonly signal: AbortSignal;
}

/** An error handler's answer. `retryAfter` replaces the delay. */
export type HandlerAnswer = 'retry' | 'stop' | { readonly retryAfter: number };

/** One question to a handler. */
interface Question {
  /** That of the handler's signal. */
  readonly scope: Scope;
  /** Gives the delay to wait, or `null` for `'stop'`. */
  readonly ask: () => MaybeAsync<number | null>;
}

/** A handler with its error, which can be asked about a proposed `delay`. */
export type Handler = (attempt: number, delay: number, signal: AbortSignal | undefined) => Question;

/** Gives its handler for a failure that it matches. */
export type HandlerFinder = (failure: Failure, ruledOut: boolean) => Handler | undefined;

type Callback = (error: Thrown, context: HandlerContext) => MaybeAsync<HandlerAnswer>;

function delayIn(answer: HandlerAnswer, proposed: number): number | null {
  if (answer === 'stop') return null;
  const asked =
    answer === 'retry' ? proposed : (Object(answer) as { retryAfter: number }).retryAfter;
  return Number.isFinite(asked) && asked >= 0
    ? asked
    : badInput('withErrorHandler', "'retry', 'stop' or { retryAfter }", answer);
}

function bind(callback: Callback, error: unknown): Handler {
  return (attempt, delay, callersSignal) => {
    const scope = new Scope(callersSignal);
    const context = {
      attempt,
      delay,
      get signal() {
        return scope.signal;
      },
    };
    return {
      scope,
      ask: () => andThen(callback(error, context), (answer) => delayIn(answer, delay)),
    };
  };
}

export function compileHandler(matcher: Matcher, callback: Callback): HandlerFinder {
  if (isErrorClass(callback)) badInput('withErrorHandler', 'a handler', callback);
  const find = compileMatcher('withErrorHandler', matcher);
  checkFunction('withErrorHandler', callback);
  return (failure, ruledOut) => {
    // Only a handler that names an error may retry one that a classifier has ruled out.
    const found = ruledOut && matcher === ALL ? undefined : find(failure);
    return found && bind(callback, found[0]);
  };
}
