import { badInput, checkFunction, checkOptions, checkWhole, UsageError } from '../check';
import { checkKey } from '../engine/doors/calls';
import type { Gate, GateRequest, Permit, Rejection, Report } from '../engine/doors/gates';
import type { Plan, Policy } from '../engine/doors/plans';
import type { Runner } from '../engine/doors/runners';
import { isPending, type MaybeAsync } from '../maybe-async';
import { type Place, Queue } from '../queue';
import { customGate } from './custom-guard';
import { type Guard, type GuardName, install, type Mechanism } from './guard';
import { OPEN } from './outlook';
import { both } from './permits';
import { Remnants } from './remnants';

/** The options of `perKey`. */
export interface PerKeyOptions {
  /** Past this many, the least recently used one that is idle is dropped. Default 1000. */
  readonly maxKeys?: number | undefined;
}

type Answer = Permit | Rejection;

/** One key's guard. As a permit, it counts the attempts that have asked the guard and not yet ended. */
class Entry<G> implements Permit {
  readonly type = 'permit';
  private users = 0;
  /** Any later change is one that a new guard would lack. */
  private readonly changesWhenMade: number | undefined;

  /** A custom guard has none of a built-in one's members. */
  constructor(
    readonly key: string,
    readonly guard: G & Partial<Guard>,
  ) {
    this.changesWhenMade = guard.changes;
  }

  mechanismAs<M extends Mechanism>(name: GuardName): M {
    const { guard } = this;
    const mechanism = (name === 'CustomGuard' ? customGate(guard) : guard.mechanismAs?.(name)) as
      M | undefined;
    return mechanism ?? badInput(settingOf(name), `a ${name}`, guard.constructor.name, UsageError);
  }

  acquire(name: GuardName, request: GateRequest): MaybeAsync<Answer> {
    const answer = this.mechanismAs<Gate>(name).acquire(request);
    this.users++;
    if (!isPending(answer)) return this.follow(answer);
    return answer.then(
      (answer) => this.follow(answer),
      (fault) => (this.users--, Promise.reject(fault)),
    );
  }

  release({ goesOn }: Report): void {
    if (goesOn) void goesOn.then(() => this.users--);
    else this.users--;
  }

  isIdle(): boolean {
    const { guard } = this;
    return !this.users && guard.changes === this.changesWhenMade && !guard.isHoldingBack?.();
  }

  private follow(answer: Answer): Answer {
    if (answer.type === 'permit') return both(answer, this);
    this.users--;
    return answer;
  }
}

function settingOf(name: GuardName): string {
  return `with${name.replace(/Retry|Custom/, '')}: perKey`;
}

/** How many busy entries one new key may pass over, which keeps adding it in constant time. */
const MOST_PASSED_OVER = 16;

/** A guard for each key. `perKey` makes it. */
export class PerKey<G> {
  readonly #create: (key: string) => G;
  readonly #maxKeys: number;
  readonly #places = new Map<string, Place<Entry<G>>>();
  /** Least recently used first. */
  readonly #entries = new Queue<Entry<G>>();
  readonly #remnants = new Remnants();
  /** Kept, so that adding it to an executor twice is the same as adding it once. */
  readonly #mechanisms: Partial<Record<GuardName, Mechanism>> = {};

  /** @internal Each hears of every guard that is made. */
  readonly creationListeners = new Set<(guard: Guard) => void>();

  /** @internal */
  constructor(create: (key: string) => G, maxKeys: number) {
    this.#create = create;
    this.#maxKeys = maxKeys;
  }

  /** The one for `key`, which is made if there is none. */
  get(key: string): G {
    return this.#use(checkKey('perKey: key', key)).guard;
  }

  /** Each key with its guard. Reading them does not count as using them. */
  *[Symbol.iterator](): IterableIterator<[key: string, guard: G]> {
    for (const [key, { value }] of this.#places) yield [key, value.guard];
  }

  /** @internal */
  addTo(policy: Policy, name: GuardName): Partial<Plan> | undefined {
    this.#mechanisms[name] ??= name === 'Hedge' ? this.#runnerAs(name) : this.#gateAs(name);
    return install(policy, name, this.#mechanisms[name], true);
  }

  #runnerAs(name: GuardName): Runner {
    return (execution, first, options) => {
      let runner;
      try {
        runner = this.#entryFor(first.call.options.key, name).mechanismAs<Runner>(name);
      } catch (fault) {
        return Promise.resolve(first.end(execution.guardsFault(fault)));
      }
      return runner(execution, first, options);
    };
  }

  #gateAs(name: GuardName): Gate {
    const gateFor = ({ key }: GateRequest): Gate =>
      this.#entryFor(key, name).mechanismAs<Gate>(name);
    return {
      readsKey: true,
      outlook: (request, delay) => gateFor(request).outlook?.(request, delay) ?? OPEN,
      reserve: (request, delay) => gateFor(request).reserve?.(request, delay),
      acquire: (request) =>
        this.#entryFor(request.key, name).acquire(
          name,
          request.isMixed ? { ...request, isMixed: false } : request,
        ),
    };
  }

  #entryFor(key: string | undefined, name: GuardName): Entry<G> {
    return this.#use(key ?? badInput(settingOf(name), 'a call with a key', key, UsageError));
  }

  #use(key: string): Entry<G> {
    const place = this.#places.get(key);
    if (place) return this.#add(this.#entries.remove(place));

    const guard = this.#create(key) as G & Partial<Guard>;
    if (typeof guard?.isHoldingBack !== 'function' && !customGate(guard)) {
      const expected =
        'a RetryBudget, CircuitBreaker, Throttle, Hedge or custom guard from its function';
      badInput('perKey', expected, guard, UsageError);
    }
    const remnant = this.#remnants.take(key);
    if (remnant) guard.inherit?.(remnant);
    for (const listener of this.creationListeners) listener(guard as Guard);
    this.#makeRoom();
    return this.#add(new Entry(key, guard));
  }

  #add(entry: Entry<G>): Entry<G> {
    this.#places.set(entry.key, this.#entries.push(entry));
    return entry;
  }

  #makeRoom(): void {
    const entries = this.#entries;
    for (let passed = 0; entries.size >= this.#maxKeys && passed < MOST_PASSED_OVER;) {
      const entry = entries.shift() as Entry<G>;
      if (entry.isIdle()) {
        const remnant = entry.guard.remnant?.();
        if (remnant) this.#remnants.add(entry.key, remnant);
        this.#places.delete(entry.key);
      } else {
        this.#add(entry);
        passed++;
      }
    }
  }
}

/**
 * Stands wherever a guard does, and makes one for each key, so
 * that one service's trouble holds back no calls to another. The HTTP clients' key is the origin.
 *
 * @example executor.withCircuitBreaker(perKey(() => new CircuitBreaker()))
 */
export function perKey<G>(create: (key: string) => G, options: PerKeyOptions = {}): PerKey<G> {
  const { maxKeys = 1000 } = checkOptions('perKey: options', options, ['maxKeys']);
  return new PerKey(checkFunction('perKey', create), checkWhole('perKey: maxKeys', maxKeys, 1));
}
