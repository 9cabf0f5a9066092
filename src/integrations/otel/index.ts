export { type GuardsByName, observeGuards } from './guards';
export type { OtelOptions as OtelObserverOptions } from './meter';
export { otelObserver } from './observer';
