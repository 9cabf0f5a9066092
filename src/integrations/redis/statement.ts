import type { StatedQuota } from '../../classifiers/quota-headers';
import { amountOf, type Report } from '../../guards/throttle/limit';
import { refillOf } from '../../guards/throttle/quotas/bucket';
import { isBucket, limitOf, resourceOf, statedIn } from '../../guards/throttle/quotas/stated';
import { SHORT_WINDOW } from '../../guards/throttle/quotas/window';
import type { Mark, Statement } from './protocol';

/** A try that is refused in each window must be a small share of its calls. */
const LEAST_WORTH_A_TRY = 30;

function leadOf({ reset = Infinity, resetError, limit = 0 }: StatedQuota): number {
  return reset <= SHORT_WINDOW && limit >= LEAST_WORTH_A_TRY ? resetError : 0;
}

/** What an answer said of the service's quotas, in the form that Redis keeps. */
export function statementIn(report: Report, mark: Mark): Statement | undefined {
  const stated = statedIn(report);
  if (!stated.length) return undefined;
  const quotas = stated.map((quota) => {
    const { unit, remaining, reset = 0 } = quota;
    const limit = limitOf(quota);
    const refill = isBucket(quota) ? refillOf({ ...quota, limit }) : 0;
    const isGiven = amountOf(report.turn.cost, unit) !== undefined;
    return { unit, limit, remaining, reset, refill, lead: leadOf(quota), isGiven };
  });
  return { resource: resourceOf(stated), mark, refused: report.result === 'refused', quotas };
}
