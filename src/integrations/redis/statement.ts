// The text of a statement in Redis.
import type { Audit } from '../../guards/throttle/quotas/audit';
import type { Claim } from '../../guards/throttle/quotas/claim';
import type { Answer } from '../../guards/throttle/quotas/stated';
import type { Mark } from './protocol';

/** An answer, and what its throttle then made of each quota that it states. */
export interface Told extends Answer {
  readonly author?: string;
  readonly learned?: readonly { readonly audit: Audit; readonly claim: Claim }[];
}

/** One resource, as release 0.3.0 stored it. */
interface OldResource extends Mark {
  readonly name: string;
  readonly quotas: readonly ({ readonly unit: string } & Record<
    'limit' | 'level' | 'refill' | 'at' | 'endsAt',
    number
  >)[];
}

function migrated({ name, quotas, turns, totals }: OldResource): Told {
  const at = quotas[0]?.at ?? 0;
  const stated = quotas.map(({ unit, limit, level, refill, endsAt }, index) => {
    const remaining = Math.max(level, 0);
    const reset = refill ? (limit - remaining) / refill : endsAt - at;
    const window = refill ? limit / refill : undefined;
    const figures = { unit, limit, remaining, reset, window, resetError: 0, refills: refill > 0 };
    return { ...figures, name: name.split(',')[index] ?? '' };
  });
  const turn = {
    number: turns,
    takenAt: at,
    awaited: 1,
    cost: undefined,
    isRetry: false,
    priority: 0,
  };
  return {
    turn,
    sent: { turns, totals },
    heardAt: at,
    refusal: undefined,
    stated,
    isSilent: false,
  };
}

export function parseStatement(text: string): Told {
  const parsed = JSON.parse(text) as Told | { old: OldResource };
  return 'old' in parsed ? migrated(parsed.old) : parsed;
}
