import {
  type Attributes,
  type Counter,
  type Histogram,
  type MeterProvider,
  trace,
} from '@opentelemetry/api';
import { codeOf, field, fieldAt, nameOf } from '../../errors/links';
import { replyIn } from '../../errors/reply';
import type { Observer } from '../../observe/events';
import { meterOf, type OtelOptions, providerFrom, WAIT_BUCKETS } from './meter';

/** Those of the conventions for HTTP, and then longer ones, since an execution may wait. */
const DURATION_BUCKETS = [
  0.005, 0.01, 0.025, 0.05, 0.075, 0.1, 0.25, 0.5, 0.75, 1, 2.5, 5, 7.5, 10, 30, 60, 300, 3600,
];

interface Instruments {
  readonly provider: MeterProvider;
  readonly executions: Counter;
  readonly attempts: Counter;
  readonly retries: Counter;
  readonly hedges: Counter;
  readonly delay: Histogram;
  readonly duration: Histogram;
}

function instrumentsOf(provider: MeterProvider): Instruments {
  const meter = meterOf(provider);
  const counter = (name: string, unit: string, description: string): Counter =>
    meter.createCounter(`retry_executor.${name}`, { unit, description });
  return {
    provider,
    executions: counter('executions', '{execution}', 'Executions that have ended.'),
    attempts: counter('attempts', '{attempt}', 'Attempts of the executions that have ended.'),
    retries: counter('retries', '{retry}', 'Retries granted.'),
    hedges: counter('hedges', '{hedge}', 'Second copies started of slow attempts.'),
    duration: meter.createHistogram('retry_executor.execution.duration', {
      unit: 's',
      description: 'Duration of executions, with their delays and their waits for guards.',
      advice: { explicitBucketBoundaries: DURATION_BUCKETS },
    }),
    delay: meter.createHistogram('retry_executor.retry.delay', {
      unit: 's',
      description: 'The delay before a retry.',
      advice: { explicitBucketBoundaries: WAIT_BUCKETS },
    }),
  };
}

function named(name: string | undefined): Attributes {
  return name === undefined ? {} : { 'retry_executor.name': name };
}

const isSystemCode = (code: unknown): code is string =>
  typeof code === 'string' && /^E(AI_[A-Z]{1,12}|[A-Z]{2,15})$/.test(code);

const isClassName = (name: unknown): name is string =>
  typeof name === 'string' && /^[A-Z][A-Za-z0-9]{0,63}$/.test(name);

/** Only a status, a system code or a class name passes: anything else could be data, and of any cardinality. */
function errorTypeOf(error: unknown): string {
  const status = replyIn(error)?.status ?? 0;
  if (status >= 400) return String(status);
  if (typeof field(error, 'stack') !== 'string') return '_OTHER';
  const [code, name] = [codeOf(error), nameOf(error)];
  if (isSystemCode(code)) return code;
  // A class that sets no name of its own inherits `Error`, and pg names its errors `error`.
  const type = name === 'Error' || name === 'error' ? fieldAt(error, 'constructor.name') : name;
  return isClassName(type) ? type : '_OTHER';
}

function errorType(error: unknown): Attributes {
  return { 'error.type': errorTypeOf(error) };
}

/**
 * An observer that records OpenTelemetry metrics, and an event on the active span for each retry.
 * It records no URL, header or error message.
 *
 * @example new Executor().withName('payments').withObserver(otelObserver())
 */
export function otelObserver(options: OtelOptions = {}): Observer {
  const currentProvider = providerFrom('otelObserver', options);

  // Instruments made before the SDK is registered would stay silent for good.
  let cached: Instruments | undefined;
  function instruments(): Instruments {
    const provider = currentProvider();
    return cached?.provider === provider ? cached : (cached = instrumentsOf(provider));
  }

  function ended(attemptCount: number, elapsed: number, attributes: Attributes): void {
    const { executions, attempts, duration } = instruments();
    executions.add(1, attributes);
    attempts.add(attemptCount, attributes);
    duration.record(elapsed / 1000, attributes);
  }

  return {
    onRetry({ name, attempt, error, delay }) {
      const attributes = { ...named(name), ...errorType(error) };
      instruments().retries.add(1, attributes);
      instruments().delay.record(delay / 1000, attributes);
      trace.getActiveSpan()?.addEvent('retry_executor.retry', {
        ...attributes,
        'retry_executor.attempt': attempt,
        'retry_executor.retry.delay': delay / 1000,
      });
    },
    onHedge({ name, attempt }) {
      instruments().hedges.add(1, named(name));
      trace
        .getActiveSpan()
        ?.addEvent('retry_executor.hedge', { ...named(name), 'retry_executor.attempt': attempt });
    },
    onSuccess({ name, attempts, elapsed }) {
      ended(attempts, elapsed, { ...named(name), 'retry_executor.outcome': 'success' });
    },
    onGiveUp({ name, attempts, elapsed, error, stopReason }) {
      ended(attempts, elapsed, {
        ...named(name),
        ...errorType(error),
        'retry_executor.outcome': stopReason,
      });
    },
  };
}
