import { askBackoff, type Backoff, checkBackoff } from '../backoff/backoff';
import { adjusted, cap, fullJitter } from '../backoff/modifiers';
import { exponential } from '../backoff/strategies';
import {
  badInput,
  checkArray,
  checkCap,
  checkChoice,
  checkCount,
  checkFinite,
  checkOptions,
} from '../check';
import { isOrdinary, ownKindOf } from '../errors/kind';
import { compileMatcher, isErrorClass, type Matcher } from '../errors/matcher';
import { ALL, RUNTIME, TASK_FAILED, TIMEOUT } from '../errors/states';
import type { CompiledRule } from './policy';

/** How to retry some errors. A rule written with strings is plain JSON. */
export interface Rule {
  /** The errors that this rule is for. `States.Runtime` is refused. */
  readonly errorEquals: Matcher;
  /** Default 3. With 0, these errors are never retried. */
  readonly maxRetries?: number | undefined;
  /** The first delay. Default 1000. */
  readonly baseDelay?: number | undefined;
  /** Multiplies the delay for each retry. Default 2. */
  readonly backoffRate?: number | undefined;
  /** A strategy in place of `baseDelay` and `backoffRate`. */
  readonly backoff?: Backoff | undefined;
  /** Caps the delay, before jitter. Default: no cap. */
  readonly maxDelay?: number | undefined;
  /** `'none'`, the default, or `'full'`, in any letter case. An imported JSON file says `string`. */
  readonly jitterStrategy?: 'none' | 'full' | (string & {}) | undefined;
}

const RULE_KEYS = [
  'errorEquals',
  'maxRetries',
  'baseDelay',
  'backoffRate',
  'backoff',
  'maxDelay',
  'jitterStrategy',
];

function strategyOf(place: string, rule: Rule): Backoff {
  const { backoff, baseDelay = 1000, backoffRate = 2 } = rule;
  if (backoff === undefined) {
    return exponential(
      checkFinite(`${place}.baseDelay`, baseDelay),
      checkFinite(`${place}.backoffRate`, backoffRate, 1),
    );
  }
  if ((rule.baseDelay ?? rule.backoffRate) !== undefined) {
    badInput(place, 'no baseDelay or backoffRate beside backoff', rule);
  }
  return checkBackoff(`${place}.backoff`, backoff);
}

function compileRule(place: string, rule: Rule): CompiledRule {
  checkOptions(place, rule, RULE_KEYS);
  const { errorEquals, maxRetries = 3, maxDelay = Infinity, jitterStrategy = 'none' } = rule;
  const strategy = strategyOf(place, rule);
  const capped = adjusted(askBackoff, cap(checkCap(`${place}.maxDelay`, maxDelay)));
  const jitter = checkChoice(`${place}.jitterStrategy`, jitterStrategy, ['none', 'full']);
  const shape = jitter === 'full' ? adjusted(capped, fullJitter) : capped;
  return {
    find: compileMatcher(`${place}.errorEquals`, errorEquals),
    retries: checkCount(`${place}.maxRetries`, maxRetries),
    backoff: { getDelay: (context) => shape(strategy, context, {}) },
  };
}

/** Whether the `earlier` matchers take every error that `matcher` could match. */
function isShadowed(matcher: unknown, earlier: unknown[]): boolean {
  const isClass = isErrorClass(matcher);
  const specimen: unknown = isClass
    ? matcher.prototype
    : typeof matcher === 'string'
      ? { name: matcher, code: matcher }
      : matcher;
  const takesAll =
    earlier.includes(ALL) || (earlier.includes(TIMEOUT) && earlier.includes(TASK_FAILED));
  const isBaseClass = (other: unknown): boolean =>
    isErrorClass(other) && other !== Error && specimen instanceof other;
  return (
    earlier.includes(matcher) ||
    (isClass && earlier.some(isBaseClass)) ||
    // A DOMException's `name` cannot be read from its prototype, and may be `AbortError`.
    (takesAll && matcher !== DOMException && isOrdinary(ownKindOf(specimen)))
  );
}

/** Checks and compiles rules. `place` is where they stand, such as `steps[1].retry`. */
export function compileRules(place: string, rules: readonly Rule[]): CompiledRule[] {
  const earlier: unknown[] = [];
  return checkArray(place, rules, (place, rule) => {
    const compiled = compileRule(place, rule);
    const matchers = [rule.errorEquals as unknown].flat(Infinity);
    if (matchers.includes(RUNTIME)) {
      badInput(`${place}.errorEquals`, 'errors that can be retried', RUNTIME);
    }
    if (matchers.every((matcher) => isShadowed(matcher, earlier))) {
      badInput(
        `${place}.errorEquals`,
        'errors that earlier rules leave reachable',
        rule.errorEquals,
      );
    }
    earlier.push(...matchers);
    return compiled;
  });
}
