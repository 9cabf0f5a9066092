import { checkFunction, checkOptions, checkWhole, badInput } from '../check';
import type { Runner } from '../engine/call';
import { checkKey } from '../engine/call-options';
import type { Gate, Permit } from '../engine/gate';
import { isPending } from '../maybe-async';
import { type Place, Queue } from '../queue';
import { BREAKER_RANK, BUDGET_RANK, type Guard, type Part, THROTTLE_RANK } from './guard';

/** The options of `perKey`. */
export interface PerKeyOptions {
  /** Past this many, the least recently used one that is idle is dropped. Default 1000. */
  readonly maxKeys?: number | undefined;
}

interface Entry<G> {
  readonly key: string;
  readonly guard: G & Guard;
  /** The permits that it has given and not heard back from. */
  permits: number;
}

const RANKS: Record<string, number> = {
  Throttle: THROTTLE_RANK,
  CircuitBreaker: BREAKER_RANK,
  RetryBudget: BUDGET_RANK,
};

/** How many busy entries one new key may pass over, which keeps adding it in constant time. */
const MOST_PASSED_OVER = 16;

/** A budget, a breaker, a throttle or a hedge for each key. `perKey` makes it. */
export class PerKey<G> {
  readonly #create: (key: string) => G;
  readonly #maxKeys: number;
  readonly #places = new Map<string, Place<Entry<G>>>();
  /** Least recently used first. */
  readonly #entries = new Queue<Entry<G>>();

  /** @internal */
  constructor(create: (key: string) => G, maxKeys: number) {
    this.#create = create;
    this.#maxKeys = maxKeys;
  }

  /** The one for `key`, which is made if there is none. */
  get(key: string): G {
    return this.#use(checkKey('perKey: key', key)).guard;
  }

  /** @internal */
  partAs(role: string, setting: string): Part {
    const entryFor = (key: string | undefined): Entry<G> =>
      this.#use(key ?? badInput(`${setting}: perKey`, 'a call with a key', key));
    const partOf = <P extends Part>({ guard }: Entry<G>): P =>
      (guard.partAs(role) as P | undefined) ??
      badInput(`${setting}: perKey`, `a ${role}`, guard.constructor.name);

    const rank = RANKS[role];
    if (rank === undefined) {
      return {
        run: (first, next) => partOf<Runner>(entryFor(first.call.key)).run(first, next),
      };
    }
    return {
      rank,
      keyed: true,
      foresee: (applicant, delay) =>
        partOf<Gate>(entryFor(applicant.call.key)).foresee?.(applicant, delay),
      closedFor: (call) => partOf<Gate>(entryFor(call.key)).closedFor?.(call) ?? 0,
      backlogFor: (call) => partOf<Gate>(entryFor(call.key)).backlogFor?.(call) ?? 0,
      reserve(applicant) {
        const entry = entryFor(applicant.call.key);
        return counted(entry, partOf<Gate>(entry).reserve?.(applicant));
      },
      enter(attempt) {
        const entry = entryFor(attempt.call.key);
        const answer = partOf<Gate>(entry).enter(attempt) ?? UNWATCHED;
        return isPending(answer)
          ? answer.then((answer) => counted(entry, answer))
          : counted(entry, answer);
      },
    };
  }

  #use(key: string): Entry<G> {
    const place = this.#places.get(key);
    if (place) return this.#add(this.#entries.remove(place));

    const guard = this.#create(key) as G & Guard;
    if (typeof guard?.isHoldingBack !== 'function') {
      badInput(
        'perKey',
        'a RetryBudget, CircuitBreaker, Throttle or Hedge from its function',
        guard,
      );
    }
    this.#makeRoom();
    return this.#add({ key, guard, permits: 0 });
  }

  #add(entry: Entry<G>): Entry<G> {
    this.#places.set(entry.key, this.#entries.push(entry));
    return entry;
  }

  #makeRoom(): void {
    const entries = this.#entries;
    for (let passed = 0; entries.size >= this.#maxKeys && passed < MOST_PASSED_OVER;) {
      const entry = entries.shift() as Entry<G>;
      if (entry.permits || entry.guard.isHoldingBack()) {
        this.#add(entry);
        passed++;
      } else {
        this.#places.delete(entry.key);
      }
    }
  }
}

/** Stands in where a gate needs to hear nothing, so that its entry still counts as in use. */
const UNWATCHED: Permit = { type: 'permit' };

function counted<A extends { type: string } | undefined>(
  entry: Entry<unknown>,
  answer: A,
): A | Permit {
  if (answer?.type !== 'permit') return answer;
  const permit = answer as Permit;
  entry.permits++;
  return {
    type: 'permit',
    onStart: () => permit.onStart?.(),
    onEnd(outcome) {
      entry.permits--;
      permit.onEnd?.(outcome);
    },
    onDecided: (outcome, attempt) => permit.onDecided?.(outcome, attempt),
  };
}

/**
 * Stands wherever a budget, a breaker, a throttle or a hedge does, and makes one for each key, so
 * that one service's trouble holds back no calls to another. The HTTP clients' key is the origin.
 *
 * @example executor.withCircuitBreaker(perKey(() => new CircuitBreaker()))
 */
export function perKey<G>(create: (key: string) => G, options: PerKeyOptions = {}): PerKey<G> {
  const { maxKeys = 1000 } = checkOptions('perKey: options', options, ['maxKeys']);
  return new PerKey(checkFunction('perKey', create), checkWhole('perKey: maxKeys', maxKeys, 1));
}
