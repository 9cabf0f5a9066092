// A throttle against simulated limits, and against failures that are none.
import {
  anyLimitedService,
  anyUnlimitedService,
  FALSE_ALARMS,
  SLOW_LIMITS,
} from '../../__tests__/simulation/everyday-scenarios.mjs';
import {
  harmIn,
  keepsBounds,
  play,
  throttled,
  throttledBy,
  unthrottled,
} from '../../__tests__/simulation/play.mjs';
import {
  AWKWARD_LIMITS,
  LOOKALIKES,
  NO_LIMITS,
  PLAIN_LIMITS,
} from '../../__tests__/simulation/scenarios.mjs';
import { verdict, whole } from '../child.mjs';
import { importRelease, RELEASE } from '../release.mjs';
import { BATCH_CLIENTS, overFetch } from './clients.mjs';
import { describeBatch, onEachSeed, percent, row, table, worstOf } from './tables.mjs';

/** The laws were tuned on services with lower numbers. */
const UNSEEN = Array.from({ length: 1000 }, (_, index) => 900_001 + index);

const besideRelease = async () => ({
  ours: throttled,
  [RELEASE.name]: throttledBy(await importRelease()),
});

export async function reportBatches(scenarios, clients, digits) {
  table('Service', 'Calls', ...Object.keys(clients), 'Target');
  for (const scenario of scenarios) {
    const { title, calls, target, mostRequests } = scenario;
    const results = [];
    for (const client of Object.values(clients)) {
      results.push(await worstOf((seed) => play(scenario, seed, client)));
    }
    const met = keepsBounds({ leastServed: 1, ...scenario }, results[0]);
    const cells = results.map((result) => describeBatch(result, digits));
    row(
      title,
      whole(calls),
      ...cells,
      `${target}×${scenario.slack ? ' + 5 s' : ''}, ${mostRequests}: ${verdict(met)}`,
    );
  }
}

function describeHarm({ served, seconds, median, p99 }, { steady }) {
  const time = steady
    ? `median ${whole(median)} ms, p99 ${whole(p99)} ms`
    : `${seconds.toFixed(1)} s`;
  return `${percent(served)} served, ${time}`;
}

async function reportHarm(scenarios) {
  const clients = await besideRelease();
  table('Service', ...Object.keys(clients), 'no throttle', 'Bounds on harm');
  for (const scenario of scenarios) {
    const worsts = [];
    for (const client of Object.values(clients)) {
      const results = await onEachSeed((seed) => harmIn(scenario, seed, client));
      worsts.push(results.sort((a, b) => b.harm - a.harm)[0]);
    }
    const results = [...worsts.map(({ ours }) => ours), worsts[0].plain];
    const cells = results.map((result) => describeHarm(result, scenario));
    row(scenario.title, ...cells, verdict(worsts[0].harm <= 1));
  }
}

async function onEachService(draw, run) {
  const results = [];
  for (const seed of UNSEEN) {
    const scenario = draw(seed * 104_729);
    results.push({ scenario, ...(await run(scenario, seed)) });
  }
  return results;
}

function spreadOf(results, key) {
  const sorted = results.map((result) => result[key]).sort((a, b) => a - b);
  return [0.5, 0.9, 0.9999].map((share) => sorted[Math.floor(share * sorted.length)].toFixed(2));
}

export async function reportRandomLimits(name, draw) {
  console.log(
    `\n${UNSEEN.length} ${name}. Figures are the median, the 90th percentile and the worst.`,
  );
  for (const [who, client] of Object.entries(await besideRelease())) {
    const results = await onEachService(draw, (scenario, seed) => play(scenario, seed, client));
    const losing = results.filter(({ lost }) => lost > 0.001).sort((a, b) => b.lost - a.lost);
    const badly = losing.filter(({ lost }) => lost > 0.05);
    // A batch that has lost its calls may have ended early.
    const long = results.filter(({ ideal, lost }) => ideal >= 60_000 && lost <= 0.05);
    const time = spreadOf(long, 'time');
    console.log(
      `- ${who}: ${losing.length} lose over 0.1% of their calls, and ${badly.length} over 5%: ${verdict(losing.length <= 5 && !badly.length)}.`,
      `The ${long.length} others that are worth a minute take ${time.join('×, ')}×: ${verdict(time[0] <= 1.12 && time[1] <= 1.35)}.`,
      `Requests: ${spreadOf(long, 'requests').join(', ')}.`,
    );
    for (const { served, scenario } of losing.slice(0, 5)) {
      console.log(`  - ${percent(served)} served: ${scenario.title}`);
    }
  }
}

export async function reportRandomHarm(name, draw) {
  console.log(`\n${UNSEEN.length} random services ${name}.`);
  for (const [who, client] of Object.entries(await besideRelease())) {
    const results = await onEachService(draw, (scenario, seed) => harmIn(scenario, seed, client));
    const broken = results.filter(({ harm }) => harm > 1).sort((a, b) => b.harm - a.harm);
    const badly = broken.filter(({ ours, plain }) => plain.served - ours.served > 0.05);
    console.log(
      `- ${who}: ${broken.length} break the bounds on harm, and ${badly.length} serve 5 points fewer: ${verdict(broken.length <= 5 && !badly.length)}.`,
    );
    for (const { ours, plain, scenario } of broken.slice(0, 5)) {
      console.log(
        `  - ${describeHarm(ours, scenario)} against ${describeHarm(plain, scenario)}: ${scenario.title}`,
      );
    }
  }
}

export async function reportLimits() {
  const peers = Object.fromEntries(
    Object.entries(BATCH_CLIENTS).map(([name, create]) => [name, overFetch(create)]),
  );
  const { ours, ...released } = await besideRelease();
  await reportBatches(PLAIN_LIMITS, { ...peers, ...released });
  await reportBatches(AWKWARD_LIMITS, { ...peers, ours, 'no throttle': unthrottled, ...released });
  await reportBatches(SLOW_LIMITS, {
    ours,
    'AWS in p-limit(50)': peers['AWS in p-limit(50)'],
    ...released,
  });
  await reportHarm([...NO_LIMITS, ...FALSE_ALARMS, ...LOOKALIKES]);
}

export async function reportRandomServices() {
  await reportRandomLimits('random services with a limit', anyLimitedService);
  await reportRandomHarm('with no limit', anyUnlimitedService);
}
