import type { Classification, Classifier } from '../errors/classifier';
import { field } from '../errors/links';

// What a row of a classifier's table can say.
export const TRANSIENT: Classification = { kind: 'transient' };
export const TIMED_OUT: Classification = { kind: 'timeout' };
export const THROTTLED: Classification = { kind: 'throttled' };
export const CONFLICT: Classification = { kind: 'conflict' };
export const PERMANENT: Classification = { kind: 'permanent' };
export const CANCELLED: Classification = { kind: 'cancelled' };
/** The service could not take the call, and did nothing. */
export const UNAVAILABLE: Classification = { kind: 'transient', notApplied: true };
/** The client gave up before it had sent anything. */
export const TIMED_OUT_UNSENT: Classification = { kind: 'timeout', notApplied: true };
export const RATE_LIMITED: Classification = { kind: 'throttled', notApplied: true };
export const ROLLED_BACK: Classification = { kind: 'conflict', notApplied: true };
/** The key or the account is at fault, and not the request. */
export const NO_ACCESS: Classification = {
  kind: 'permanent',
  notApplied: true,
  tryElsewhere: true,
};
/** The same, where the service may have begun the work before it found out. */
export const FORBIDDEN: Classification = { kind: 'permanent', tryElsewhere: true };
export const FAILING_NO_RETRY: Classification = { kind: 'permanent', serviceFailing: true };

/** Patterns and what they mean. The first that matches decides. */
export type Table = readonly (readonly [RegExp, Classification])[];

export function textIn(error: unknown, key: string): string {
  const text = field(error, key);
  return typeof text === 'string' ? text : '';
}

export function lookUp(table: Table, ...texts: string[]): Classification | undefined {
  return table.find(([pattern]) => texts.some((text) => pattern.test(text)))?.[1];
}

/** A copy that no longer claims that the call was not applied. */
export function withoutProof(classification: Classification): Classification {
  const copy = { ...classification };
  delete copy.notApplied;
  return copy;
}

/** Marks a classifier that knows every failure of its service, as one for a database's driver can. */
export function knowingEveryFailure(classifier: Classifier): Classifier {
  return Object.assign(classifier, { traits: { knowsEveryFailure: true } });
}
