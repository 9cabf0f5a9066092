import { headerIn } from '../../../classifiers/headers';
import { quotasIn, type StatedQuota } from '../../../classifiers/quota-headers';
import type { Outcome } from '../../../engine/doors/gates';
import { headersOn, replyOf } from '../../../errors/reply';
import type { Report } from '../limit';
import { MOST_UNITS } from './spending';

/** A quota whose answer says what is left. */
export type Stated = StatedQuota & { readonly remaining: number };

const NONE: readonly Stated[] = [];

function headersOf(outcome: Outcome<unknown>): unknown {
  if (outcome.type === 'done') return headersOn(outcome.value);
  if (outcome.type !== 'failed') return undefined;
  return replyOf(outcome.error)?.headers ?? headersOn(outcome.error);
}

export function statedIn({ result, outcome }: Report): readonly Stated[] {
  const headers = result !== 'unclear' && headersOf(outcome);
  if (!headers) return NONE;
  const stated = quotasIn(headers).filter(
    (quota): quota is Stated => quota.remaining !== undefined,
  );
  // A cache passes on the figures of some earlier request.
  return stated.length && Number(headerIn(headers, 'age')) > 0 ? NONE : stated.slice(0, MOST_UNITS);
}

/** Quotas that are stated together all hold for calls like that one. */
export function resourceOf(stated: readonly Stated[]): string {
  return stated.map(({ name }) => name).join();
}

/** With no reset to wait for, a quota is taken to come back little by little. */
export function isBucket({ refills, reset }: StatedQuota): boolean {
  return refills || reset === undefined;
}

/** Where no limit is stated, it is more than has ever been left. */
export function limitOf({ limit, remaining }: Stated, known = 0): number {
  return limit ? Math.max(limit, remaining) : Math.max(known, remaining + 1);
}
