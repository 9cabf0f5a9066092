// Overloads, slow tails and failed providers.
import { play } from '../../__tests__/simulation/play.mjs';
import { OVERLOADS } from '../../__tests__/simulation/scenarios.mjs';
import { verdict, whole } from '../child.mjs';
import { OVERLOAD_CLIENTS, overFetch } from './clients.mjs';
import { runOverloadOnSockets } from './sockets.mjs';
import { percent, row, table, worstOf } from './tables.mjs';
import {
  runProviderDown,
  runProviderLimited,
  runSlowdown,
  runStalls,
  runTwoHosts,
} from './tails.mjs';

const describeSpike = ({ useful, before, after }) =>
  `${percent(Math.min(useful, 1))} useful; ${percent(before)}, ${percent(after)}`;
const survivesSpike = ({ useful, before, after }) =>
  useful >= 0.9 && Math.min(before, after) >= 0.99;

async function reportOverloads() {
  table('Pool', ...Object.keys(OVERLOAD_CLIENTS), 'Target');
  for (const pool of OVERLOADS) {
    const results = [];
    for (const create of Object.values(OVERLOAD_CLIENTS)) {
      results.push(await worstOf((seed) => play(pool, seed, overFetch(create))));
    }
    row(pool.title, ...results.map(describeSpike), verdict(survivesSpike(results[0])));
  }
}

async function reportOthers() {
  const hosts = (keyed) => worstOf(async (seed) => ({ served: await runTwoHosts(keyed, seed) }));
  const [keyed, shared] = [await hosts(true), await hosts(false)];
  const [hedged, unhedged] = [
    await worstOf((seed) => runStalls(true, seed)),
    await worstOf((seed) => runStalls(false, seed)),
  ];
  const [slow, down, limited] = [
    await worstOf(runSlowdown),
    await worstOf(runProviderDown),
    await worstOf(runProviderLimited),
  ];
  const tail = ({ p99, extra }) => `p99 ${whole(p99)} ms, ${percent(extra)} more requests`;

  table('Scenario', 'Result', 'Target');
  row(
    'Two hosts, one down; `perKey` breakers',
    `${percent(keyed.served)} of the healthy host’s calls served; with one breaker, ${percent(shared.served)}`,
    `≥ 99.9%: ${verdict(keyed.served >= 0.999)}`,
  );
  row(
    '2% of requests stall for 1 s; a hedge',
    `${tail(hedged)}; with none, p99 ${whole(unhedged.p99)} ms`,
    `≤ 100 ms, ≤ 5.5%: ${verdict(hedged.p99 <= 100 && hedged.extra <= 0.055)}`,
  );
  row(
    'Every request turns slow; a hedge',
    `${percent(slow.extra)} more requests`,
    `≤ 5.5%: ${verdict(slow.extra <= 0.055)}`,
  );
  row(
    'The first of two providers is down',
    `${percent(down.served)} served, ${tail(down)}`,
    `all, ≤ 80 ms, ≤ 2%: ${verdict(down.served === 1 && down.p99 <= 80 && down.extra <= 0.02)}`,
  );
  row(
    'The first allows 40 calls a second',
    `${percent(limited.served)} served, ${percent(limited.used)} of its quota used, ${tail(limited)}`,
    `all, ≥ 90% used: ${verdict(limited.served === 1 && limited.used >= 0.9)}`,
  );
}

export async function reportOutcomes() {
  await reportOverloads();
  await reportOthers();
}

export async function reportOutcomesOnSockets() {
  const overload = await runOverloadOnSockets();
  console.log(
    `- On real sockets, a pool of 20 × 100 ms: ${describeSpike(overload)}: ${verdict(survivesSpike(overload))}.`,
  );
}
