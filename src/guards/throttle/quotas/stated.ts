import { headerIn } from '../../../classifiers/headers';
import { quotasIn, type StatedQuota } from '../../../classifiers/quota-headers';
import type { Outcome } from '../../../engine/doors/gates';
import { headersOn, replyOf } from '../../../errors/reply';
import type { Refused, Report } from '../limit';
import { MOST_UNITS, type Spending } from './spending';
import type { Start } from './supply';

/** A quota whose answer says what is left. */
export type Stated = StatedQuota & { readonly remaining: number };

/** What an answer's headers say of quotas. */
export interface Said {
  readonly stated: readonly Stated[];
  /** Whether it is a success whose headers state none, so that calls like it need none. */
  readonly isSilent: boolean;
}

/** One answer of the service, which may state no quota at all. */
export interface Answer extends Said {
  readonly turn: Start;
  /** All that had been sent as its request was, that request included. */
  readonly sent: Spending;
  readonly heardAt: number;
  readonly refusal: Pick<Refused, 'sign' | 'hint'> | undefined;
}

const UNSEEN: Said = { stated: [], isSilent: false };

function headersOf(outcome: Outcome<unknown> | undefined): unknown {
  if (outcome?.type === 'done') return headersOn(outcome.value);
  if (outcome?.type !== 'failed') return undefined;
  return replyOf(outcome.error)?.headers ?? headersOn(outcome.error);
}

/** It gives nothing for a turn that neither states a quota, nor passes one, nor may have met one. */
export function saidIn({ result, outcome, refusal }: Report): Said | undefined {
  if (result === 'unclear' || result === 'unused') return undefined;
  const headers = headersOf(outcome);
  const isSuccess = outcome?.type === 'done';
  const stated = headers
    ? quotasIn(headers).filter((quota): quota is Stated => quota.remaining !== undefined)
    : UNSEEN.stated;
  if (stated.length) {
    // A cache passes on the figures of some earlier request.
    const isCached = Number(headerIn(headers, 'age')) > 0;
    return isCached ? undefined : { stated: stated.slice(0, MOST_UNITS), isSilent: false };
  }
  if (isSuccess && headers) return { stated, isSilent: true };
  return isSuccess || refusal?.sign === 'limit' ? UNSEEN : undefined;
}
