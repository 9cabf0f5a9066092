// These packages are ESM-only, so each scenario runs in a process of its own and prints what it saw.
import { withRetry } from '../../../dist/http.mjs';
import { Executor } from '../../../dist/index.mjs';

/** Without the spread, a hint is the delay. */
export const once = new Executor()
  .withRetries(1)
  .withDelay(1)
  .withRandom(() => 0);

/** The kind of the first failure, and the delay of the retry if there was one. */
export async function observe(classifier, start) {
  const seen = {};
  const executor = once
    .withClassifier((error) => void (seen.kind ??= classifier(error)?.kind ?? 'unknown'))
    .onRetry(({ delay }) => (seen.delay = delay));
  await start(executor).catch(() => {});
  return seen;
}

export const observeHttp = (classifier, fn) =>
  observe(classifier, (executor) => withRetry(fn, { executor }));

export const observeCall = (classifier, fn) =>
  observe(classifier, (executor) => executor.withClassifier(classifier).execute(fn));

/** Prints what each scenario saw, or how it broke. */
export async function report(scenarios, prepare = (scenario) => scenario(), cleanUp = () => {}) {
  const results = {};
  for (const [name, scenario] of Object.entries(scenarios)) {
    try {
      results[name] = await prepare(scenario);
    } catch (error) {
      results[name] = { broke: error.stack };
    }
  }
  await cleanUp();
  console.log(JSON.stringify(results));
  process.exit(0);
}
