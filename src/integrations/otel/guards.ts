import type { Attributes, BatchObservableResult, Meter, ObservableGauge } from '@opentelemetry/api';
import { badInput } from '../../check';
import type { CircuitBreaker } from '../../guards/breaker/circuit-breaker';
import type { Guard, GuardName } from '../../guards/guard';
import type { PerKey } from '../../guards/per-key';
import type { RetryBudget } from '../../guards/retry-budget';
import type { Throttle } from '../../guards/throttle/throttle';
import { HELD_BY } from '../../observe/events';
import { meterOf, type OtelOptions, providerFrom, WAIT_BUCKETS } from './meter';

type Measurable = Throttle | CircuitBreaker | RetryBudget;

/** Each name becomes the attribute `retry_executor.guard`. */
export type GuardsByName = Readonly<Record<string, Measurable | PerKey<Measurable>>>;

/** `read` gives the value for all the guards of one name that are of this `kind`. */
interface Gauge {
  readonly name: string;
  readonly unit: string;
  readonly description: string;
  readonly kind: GuardName;
  readonly read: (guards: never[]) => [value: number, attributes?: Attributes][];
}

const sum = (values: number[]): number => values.reduce((total, value) => total + value, 0);

const waitListenersOf = (guard: Guard): Throttle['waitListeners'] | undefined =>
  (guard as Partial<Throttle>).waitListeners;

/** A limit of `Infinity` has no value. */
function ofThrottles(
  name: string,
  unit: string,
  description: string,
  figure: (throttle: Throttle) => number,
  combine = sum,
): Gauge {
  function read(throttles: Throttle[]): [number][] {
    const values = throttles.map(figure).filter(Number.isFinite);
    return values.length ? [[combine(values)]] : [];
  }
  return { name: `throttle.${name}`, unit, description, kind: 'Throttle', read };
}

const GAUGES: Gauge[] = [
  ofThrottles(
    'running',
    '{attempt}',
    'Attempts that are running.',
    (throttle) => throttle.snapshot().running,
  ),
  ofThrottles(
    'queued',
    '{attempt}',
    'Attempts that are waiting.',
    (throttle) => throttle.snapshot().queued,
  ),
  ofThrottles(
    'concurrency',
    '{attempt}',
    'How many attempts may run at once.',
    (throttle) => throttle.snapshot().concurrency,
  ),
  ofThrottles('rate', '{attempt}/s', 'How many attempts may start in a second.', (throttle) =>
    throttle.ratePerSecond(),
  ),
  ofThrottles(
    'pause',
    's',
    'What is left of the longest pause that a service has asked for.',
    (throttle) => throttle.snapshot().pausedFor / 1000,
    (pauses) => pauses.reduce((a, b) => Math.max(a, b)),
  ),
  {
    name: 'throttle.held',
    unit: '{throttle}',
    description: 'How many throttles are holding calls back, for each reason.',
    kind: 'Throttle',
    read(throttles: Throttle[]) {
      const reasons = throttles.map((throttle) => throttle.snapshot().heldBy);
      return HELD_BY.map((heldBy) => [
        reasons.filter((one) => one === heldBy).length,
        { 'retry_executor.held_by': heldBy },
      ]);
    },
  },
  {
    name: 'breaker.state',
    unit: '{breaker}',
    description: 'How many breakers are in each state.',
    kind: 'CircuitBreaker',
    read: (breakers: CircuitBreaker[]) =>
      ['closed', 'open', 'half-open'].map((state) => [
        breakers.filter((breaker) => breaker.state === state).length,
        { 'retry_executor.state': state },
      ]),
  },
  {
    name: 'breaker.override',
    unit: '{breaker}',
    description: 'How many breakers an operator has isolated or disabled.',
    kind: 'CircuitBreaker',
    read(breakers: CircuitBreaker[]) {
      const overrides = breakers.map((breaker) => breaker.snapshot().override);
      return ['isolated', 'disabled'].map((override) => [
        overrides.filter((one) => one === override).length,
        { 'retry_executor.override': override },
      ]);
    },
  },
  {
    name: 'budget.retries_left',
    unit: '{retry}',
    description: 'How many retries the budget would allow now.',
    kind: 'RetryBudget',
    read: (budgets: RetryBudget[]) => [
      [sum(budgets.map((budget) => budget.snapshot().retriesLeft))],
    ],
  },
];

/** One guard, or all that a `perKey` holds. */
class Observed {
  readonly attributes: Attributes;
  private readonly perKey: PerKey<Guard> | undefined;

  constructor(
    name: string,
    private readonly given: Guard | PerKey<Guard>,
  ) {
    this.attributes = { 'retry_executor.guard': name };
    const loose = Object(given) as Partial<Guard & PerKey<Guard>>;
    this.perKey = loose.creationListeners && (given as PerKey<Guard>);
    if (!this.perKey && !GAUGES.some(({ kind }) => loose.mechanismAs?.(kind))) {
      const expected = 'a Throttle, CircuitBreaker or RetryBudget, or a perKey of them';
      badInput(`observeGuards: guards.${name}`, expected, given);
    }
  }

  get guards(): Guard[] {
    return this.perKey ? Array.from(this.perKey, ([, guard]) => guard) : [this.given as Guard];
  }

  /** Calls `listener` with each attempt's wait, for throttles that are made later too. It gives what undoes that. */
  onWait(listener: (waited: number) => void): () => void {
    const listen = (guard: Guard): void => void waitListenersOf(guard)?.add(listener);
    this.guards.forEach(listen);
    this.perKey?.creationListeners.add(listen);
    return () => {
      this.perKey?.creationListeners.delete(listen);
      for (const guard of this.guards) waitListenersOf(guard)?.delete(listener);
    };
  }
}

function addGauges(meter: Meter, observed: Observed[]): () => void {
  const instruments = GAUGES.map(({ name, unit, description }) =>
    meter.createObservableGauge(`retry_executor.${name}`, { unit, description }),
  );
  function observe(result: BatchObservableResult): void {
    for (const { guards, attributes } of observed) {
      GAUGES.forEach(({ kind, read }, index) => {
        const ofKind = guards.filter((guard) => guard.mechanismAs(kind)) as never[];
        for (const [value, more] of ofKind.length ? read(ofKind) : []) {
          result.observe(instruments[index] as ObservableGauge, value, { ...attributes, ...more });
        }
      });
    }
  }
  meter.addBatchObservableCallback(observe, instruments);
  return () => meter.removeBatchObservableCallback(observe, instruments);
}

/**
 * Adds gauges for throttles, breakers and budgets, and a histogram of the time that attempts spend
 * queued. A `perKey` is summed, since keys have no bound. Returns the function that removes them.
 *
 * @example const stop = observeGuards({ llm: throttle, payments: breaker });
 */
export function observeGuards(guards: GuardsByName, options: OtelOptions = {}): () => void {
  if (typeof guards !== 'object' || !guards || typeof guards.addTo === 'function') {
    badInput('observeGuards: guards', 'an object of guards by name', guards);
  }
  const observed = Object.entries(guards).map(([name, guard]) => new Observed(name, guard));
  const meter = meterOf(providerFrom('observeGuards', options)());
  const waits = meter.createHistogram('retry_executor.throttle.wait', {
    unit: 's',
    description: 'How long an attempt was queued before it started.',
    advice: { explicitBucketBoundaries: WAIT_BUCKETS },
  });
  const removers = observed.map((one) =>
    one.onWait((waited) => waits.record(waited / 1000, one.attributes)),
  );
  removers.push(addGauges(meter, observed));
  return () => removers.forEach((remove) => remove());
}
