import { type Meter, type MeterProvider, metrics } from '@opentelemetry/api';
import { checkHas, checkOptions } from '../../check';

/** The options of `otelObserver` and `observeGuards`. */
export interface OtelOptions {
  /** Default: the global one. `observeGuards` needs it to be registered first. */
  readonly meterProvider?: MeterProvider | undefined;
}

/** In seconds, for the histograms of waits. */
export const WAIT_BUCKETS = [0.01, 0.05, 0.1, 0.25, 0.5, 1, 2.5, 5, 10, 30, 60, 300, 3600];

/** Checks the options, and gives a function that finds the provider as it is then. */
export function providerFrom(caller: string, options: OtelOptions): () => MeterProvider {
  const { meterProvider } = checkOptions(`${caller}: options`, options, ['meterProvider']);
  if (meterProvider !== undefined) {
    checkHas(`${caller}: meterProvider`, meterProvider, 'getMeter', 'a MeterProvider');
  }
  return () => meterProvider ?? metrics.getMeterProvider();
}

export function meterOf(provider: MeterProvider): Meter {
  return provider.getMeter('retry-executor');
}
