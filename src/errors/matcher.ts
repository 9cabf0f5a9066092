import { badInput, checkArray, checkFunction } from '../check';
import { isThenable } from '../maybe-async';
import type { Failure } from './failure';
import { isOrdinary, ownKindOf, stateOf } from './kind';
import { codeOf, field, nameOf, quietly, typeOf } from './links';
import { replyIn } from './reply';
import { ALL, isStateOfKind } from './states';

/** Anything can be thrown, so a callback may name the type it expects, as in `Promise.catch`. */
// eslint-disable-next-line @typescript-eslint/no-explicit-any
export type Thrown = any;

/** A matcher made by `errorWhere`. */
export interface ErrorPredicate<E = Thrown> {
  readonly where: (error: E) => unknown;
}

type ErrorClass = abstract new (...args: never[]) => Error;

type SingleMatcher = ErrorClass | Error | string | number | ErrorPredicate;

/**
 * An error class; an error instance; a string that is an error's `name`, `code` or `type`, or one
 * of `States`; a number that is its `code` or HTTP status; a class of statuses, such as `'5xx'`;
 * `errorWhere(predicate)`; or an array of those. Matchers look through `cause` and `AggregateError.errors`.
 */
export type Matcher = SingleMatcher | readonly Matcher[];

/** The type of the error that matcher `M` finds. */
export type Matched<M> = M extends abstract new (...args: never[]) => infer E
  ? E
  : M extends ErrorPredicate<infer E>
    ? E
    : M extends Error
      ? M
      : M extends readonly (infer Element)[]
        ? Matcher extends Element
          ? unknown
          : Matched<Element>
        : unknown;

/** Finds the matching error in a failure. It is boxed, because `undefined` can be thrown. */
export type Finder = (failure: Failure) => [error: unknown] | undefined;

/**
 * Matches by a synchronous predicate, which is asked about the error and each error it wraps, but
 * never about a panic or a cancellation.
 *
 * @example executor.withError(errorWhere((error) => error.status >= 500))
 */
export function errorWhere<E>(predicate: (error: unknown) => error is E): ErrorPredicate<E>;
export function errorWhere<E = Thrown>(predicate: (error: E) => unknown): ErrorPredicate<E>;
export function errorWhere(predicate: (error: unknown) => unknown): ErrorPredicate {
  return { where: checkFunction('errorWhere', predicate) };
}

export function isErrorClass(value: unknown): value is ErrorClass {
  return typeof value === 'function' && 'message' in Object(value.prototype);
}

function byLink(test: (link: unknown, failure: Failure) => unknown): Finder {
  return (failure) => {
    for (const link of failure.links) if (test(link, failure)) return [link];
    return undefined;
  };
}

function byPredicate(predicate: (error: unknown) => unknown): Finder {
  return byLink((link, { error, kind }) => {
    const visible = isOrdinary(kind) && (link === error || isOrdinary(ownKindOf(link)));
    const answer = visible && predicate(link);
    return isThenable(answer) ? badInput('errorWhere', 'a boolean', 'a promise') : answer;
  });
}

/** Such as `5xx` or `50x`. */
const STATUS_CLASS = /^[1-5][\dx]x$/i;

function byString(setting: string, text: string): Finder {
  if (text === ALL) return ({ error, kind }) => (isOrdinary(kind) ? [error] : undefined);
  if (isStateOfKind(text)) {
    return ({ error, kind }) => (stateOf(kind) === text ? [error] : undefined);
  }
  if (!text || text.startsWith('States.')) badInput(setting, 'a name or one of States', text);
  if (STATUS_CLASS.test(text)) {
    const digits = new RegExp(`^${text.replace(/x/gi, '\\d')}$`);
    return byLink((link) => digits.test(String(replyIn(link)?.status)));
  }
  // Settings from the environment are always text, so digits stand for the number too.
  const number = /^-?\d+$/.test(text) ? Number(text) : NaN;
  const matches = (value: unknown): boolean => value === text || value === number;
  return byLink(
    (link) =>
      matches(nameOf(link)) ||
      matches(codeOf(link)) ||
      matches(typeOf(link)) ||
      (number > 0 && replyIn(link, matches)),
  );
}

function compileSingle(setting: string, matcher: SingleMatcher): Finder {
  if (Number.isInteger(matcher)) return byString(setting, (matcher as number).toString());
  if (typeof matcher === 'string') return byString(setting, matcher);
  // `Error` names no panic or cancellation, so it must not catch one.
  if (matcher === Error) return byPredicate((link) => field(link, 'stack'));
  if (isErrorClass(matcher)) {
    // Another realm has its own `TypeError`, so a built-in class also matches by name.
    const builtIn = Reflect.get(globalThis, matcher.name) === matcher;
    return byLink(
      (link) =>
        quietly(() => link instanceof matcher) || (builtIn && nameOf(link) === matcher.name),
    );
  }
  const { where, name, message } = Object(matcher) as Partial<Error & ErrorPredicate>;
  if (typeof where === 'function') return byPredicate(where);
  if (message === undefined) {
    badInput(setting, 'an error class, an error, a string, a code or errorWhere(…)', matcher);
  }
  return byLink((link) => nameOf(link) === name && field(link, 'message') === message);
}

export function compileMatcher(setting: string, matcher: Matcher): Finder {
  if (!Array.isArray(matcher) || !matcher.length) {
    return compileSingle(setting, matcher as SingleMatcher);
  }
  const finders = checkArray<Matcher, Finder>(setting, matcher, compileMatcher);
  return (failure) => {
    let found;
    for (const find of finders) found ??= find(failure);
    return found;
  };
}
