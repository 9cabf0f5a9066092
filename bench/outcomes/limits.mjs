// A throttle against simulated limits, and against failures that are none.
import { harmIn, play, throttled, unthrottled } from '../../__tests__/simulation/play.mjs';
import { limitedService, unlimitedService } from '../../__tests__/simulation/random-scenarios.mjs';
import {
  AWKWARD_LIMITS,
  LOOKALIKES,
  NO_LIMITS,
  PLAIN_LIMITS,
} from '../../__tests__/simulation/scenarios.mjs';
import { verdict, whole } from '../child.mjs';
import { BATCH_CLIENTS, overFetch } from './clients.mjs';
import { describeBatch, onEachSeed, percent, row, table, worstOf } from './tables.mjs';

/** The laws were tuned on services with lower numbers. */
const UNSEEN = Array.from({ length: 500 }, (_, index) => 90_001 + index);

export async function reportBatches(scenarios, clients, digits) {
  table('Service', 'Calls', ...Object.keys(clients), 'Target');
  for (const scenario of scenarios) {
    const { title, calls, target, mostRequests, leastServed = 1 } = scenario;
    const results = [];
    for (const client of Object.values(clients)) {
      results.push(await worstOf((seed) => play(scenario, seed, client)));
    }
    const [{ served, requests, time }] = results;
    const met = served >= leastServed && requests <= mostRequests && time <= target;
    const cells = results.map((result) => describeBatch(result, digits));
    row(title, whole(calls), ...cells, `${target}×, ${mostRequests}: ${verdict(met)}`);
  }
}

function describeHarm({ served, seconds, median, p99 }, { steady }) {
  const time = steady
    ? `median ${whole(median)} ms, p99 ${whole(p99)} ms`
    : `${seconds.toFixed(1)} s`;
  return `${percent(served)} served, ${time}`;
}

async function reportHarm(scenarios) {
  table('Service', 'ours', 'no throttle', 'Bounds on harm');
  for (const scenario of scenarios) {
    const [worst] = (await onEachSeed((seed) => harmIn(scenario, seed))).sort(
      (a, b) => b.harm - a.harm,
    );
    row(
      scenario.title,
      describeHarm(worst.ours, scenario),
      describeHarm(worst.plain, scenario),
      verdict(worst.harm <= 1),
    );
  }
}

export async function reportRandomLimits(name, draw) {
  const results = [];
  for (const seed of UNSEEN) {
    const scenario = draw(seed * 104_729);
    results.push({ title: scenario.title, ...(await play(scenario, seed)) });
  }
  const spread = (key) => {
    const sorted = results.map((result) => result[key]).sort((a, b) => a - b);
    const [median, ninetieth, worst] = [0.5, 0.9, 0.999].map((share) =>
      sorted[Math.floor(share * sorted.length)].toFixed(2),
    );
    return `median ${median}, 90th percentile ${ninetieth}, worst ${worst}`;
  };
  console.log(
    `\n- ${results.length} ${name}. Time: ${spread('time')}. Requests: ${spread('requests')}.`,
  );
  for (const result of results.filter(({ time, served }) => time > 2 || served < 0.995)) {
    console.log(
      `  - MISSED, at ${result.time.toFixed(2)}× and ${percent(result.served)} served: ${result.title}`,
    );
  }
}

export async function reportRandomHarm(name, draw) {
  const broken = [];
  for (const seed of UNSEEN) {
    const scenario = draw(seed * 104_729);
    const { harm, ours, plain } = await harmIn(scenario, seed);
    if (harm > 1) {
      broken.push(
        `${describeHarm(ours, scenario)} against ${describeHarm(plain, scenario)}: ${scenario.title}`,
      );
    }
  }
  console.log(
    `- ${UNSEEN.length} random services ${name}. The bounds on harm hold for ${UNSEEN.length - broken.length}.`,
  );
  for (const line of broken) console.log(`  - MISSED, with ${line}`);
}

export async function reportLimits() {
  const peers = Object.fromEntries(
    Object.entries(BATCH_CLIENTS).map(([name, create]) => [name, overFetch(create)]),
  );
  await reportBatches(PLAIN_LIMITS, peers);
  await reportBatches(AWKWARD_LIMITS, { ...peers, ours: throttled, 'no throttle': unthrottled });
  await reportHarm([...NO_LIMITS, ...LOOKALIKES]);
}

export async function reportRandomServices() {
  await reportRandomLimits('random services with a limit', limitedService);
  await reportRandomHarm('with no limit', unlimitedService);
}
