// How many attempts a default breaker needs to open, beside release 0.4.0.
import { onVirtualClock, sleep } from '../../__tests__/simulation/virtual-clock.mjs';
import * as built from '../../dist/index.mjs';
import { runChild, verdict, whole } from '../child.mjs';
import { importRelease, LATEST } from '../release.mjs';
import { row, table } from './tables.mjs';

const SEEDS = Array.from({ length: 200 }, (_, index) => 7919 * (index + 1));

/** The service is healthy until the window is full, and then `fails` says which attempts fail. */
function attemptsToOpen({ CircuitBreaker, Executor }, { gap, fails, calls = 3000 }, seed) {
  return onVirtualClock(seed, async () => {
    const breaker = new CircuitBreaker();
    const executor = new Executor().withRetries(3).withCircuitBreaker(breaker);
    let [attempts, openedAfter] = [0, undefined];
    breaker.onStateChange(() => (openedAfter ??= attempts));
    async function send(index, luck) {
      await sleep(50);
      if (index >= 100 && ++attempts && fails(luck)) throw new Error('failed');
    }
    const ends = [];
    for (let index = 0; index < calls && openedAfter === undefined; index++) {
      const luck = Math.random();
      ends.push(executor.executeSettled(() => send(index, luck)));
      await (gap ? sleep(gap) : ends.at(-1));
    }
    await Promise.all(ends);
    return openedAfter;
  });
}

async function onEachSeed(library, scenario) {
  const results = [];
  for (const seed of SEEDS) results.push(await attemptsToOpen(library, scenario, seed));
  return results;
}

const mean = (values) => values.reduce((sum, value) => sum + value) / values.length;

export async function reportBreaker() {
  const libraries = [built, await importRelease(LATEST)];
  table('Failures', 'Callers', 'Attempts until it opens', LATEST.name, 'Within 10%');
  for (const [title, share] of [
    ['all', 1],
    ['70%', 0.7],
  ]) {
    for (const [callers, gap] of [
      ['one', 0],
      ['100 a second', 10],
    ]) {
      const means = [];
      for (const library of libraries) {
        means.push(mean(await onEachSeed(library, { gap, fails: () => Math.random() < share })));
      }
      row(
        title,
        callers,
        ...means.map((value) => value.toFixed(1)),
        verdict(means[0] <= 1.1 * means[1]),
      );
    }
  }
  const opened = [];
  for (const library of libraries) {
    opened.push(
      (await onEachSeed(library, { gap: 10, fails: (luck) => luck < 0.3, calls: 1100 })).filter(
        Boolean,
      ).length,
    );
  }
  console.log(
    `\nWhen 30% of 1,000 calls always fail, it opens in ${opened[0]} of ${SEEDS.length} runs, and ${LATEST.name} in ${opened[1]}.`,
  );
  const { kept, bytes, keptLater, bytesLater } = runChild('failing-keys.mjs');
  console.log(
    `A million keys, of which a tenth fail: ${whole(kept)} breakers in ${whole(bytes / 1e6)} MB, and after \`maxAge\` ${whole(keptLater)} in ${whole(bytesLater / 1e6)} MB.`,
  );
}
