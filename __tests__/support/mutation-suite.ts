// For Stryker: the quick tests as one file, since jest's start-up for each file would dominate a run.
import fc from 'fast-check';

fc.configureGlobal({ ...fc.readConfigureGlobal(), numRuns: 30 });

describe.each([
  'check',
  'executor',
  'engine/rules',
  'backoff/backoff',
  'failover',
  'classifiers/with-classifier',
  'engine/abort',
  'engine/keys-and-meta',
  'engine/decision',
  'engine/time-limits',
  'errors/matching',
  'observe/error-channel',
  'observe/events',
  'guards/circuit-breaker',
  'guards/hedge',
  'guards/per-key',
  'guards/retry-budget',
  'guards/gates',
  'guards/throttle',
  'guards/throttle-learning',
  'guards/throttle-limits',
  'engine/shutdown',
  'safety/at-most-once',
  'safety/writes',
  'http/write-safety',
  'stream/retry-stream',
  'workflow/workflow',
])('%s', (name) => {
  jest.requireActual(`../${name}.test`);
});
