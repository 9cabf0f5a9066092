import { verdict, whole } from '../child.mjs';
import { BATCH_CLIENTS, OVERLOAD_CLIENTS } from './clients.mjs';
import { POOLS, runOverload, runTwoHosts } from './overload.mjs';
import { QUOTAS, randomQuotas, runBatch } from './quotas.mjs';
import { runOverloadOnSockets, runQuotaOnSockets } from './sockets.mjs';
import { runProviderDown, runProviderLimited, runSlowdown, runStalls } from './tails.mjs';

const SEEDS = [1, 2, 3, 4, 5];
const HIGHER_IS_BETTER = ['served', 'useful', 'before', 'after', 'used'];

/** Rounded down, so that 100% means all. */
const percent = (share) => `${Math.floor(1000 * share + 1e-9) / 10}%`;
const row = (...cells) => console.log(`| ${cells.join(' | ')} |`);
const table = (...titles) => (console.log(), row(...titles), row(...titles.map(() => '---')));

/** Each figure at its worst over the seeds. */
async function worstOf(run) {
  const results = [];
  for (const seed of SEEDS) results.push(await run(seed));
  const worst = (key) =>
    (HIGHER_IS_BETTER.includes(key) ? Math.min : Math.max)(...results.map((result) => result[key]));
  return Object.fromEntries(Object.keys(results[0]).map((key) => [key, worst(key)]));
}

function describeBatch({ served, requests, time, seconds }, inSeconds) {
  const took = inSeconds ? `${seconds.toFixed(1)} s` : `${time.toFixed(2)}×`;
  return served < 0.995
    ? `${percent(served)} served`
    : `${took}, ${requests.toFixed(2)}${served < 1 ? `, ${percent(served)} served` : ''}`;
}

const describeSpike = ({ useful, before, after }) =>
  `${percent(Math.min(useful, 1))} useful; ${percent(before)}, ${percent(after)}`;
const survivesSpike = ({ useful, before, after }) =>
  useful >= 0.9 && Math.min(before, after) >= 0.99;

async function reportQuotas() {
  table('Service', 'Calls', ...Object.keys(BATCH_CLIENTS), 'Target');
  for (const quota of QUOTAS) {
    const { title, calls, target, mostSeconds, mostRequests = 1.1 } = quota;
    const results = [];
    for (const create of Object.values(BATCH_CLIENTS))
      results.push(await worstOf((seed) => runBatch(quota, create, seed)));
    const [{ served, requests, time, seconds }] = results;
    const met =
      served === 1 &&
      requests <= mostRequests &&
      (target ? time <= target : seconds <= mostSeconds);
    const aim = `≤ ${target ? `${target}×` : `${mostSeconds} s`}: ${verdict(met)}`;
    row(title, whole(calls), ...results.map((result) => describeBatch(result, !target)), aim);
  }
}

async function reportRandomQuotas() {
  const results = [];
  for (const quota of randomQuotas(300, 2027))
    results.push({ ...quota, ...(await runBatch(quota, BATCH_CLIENTS.ours, 1)) });
  const spread = (key) => {
    const sorted = results.toSorted((a, b) => a[key] - b[key]);
    const [median, ninetieth, worst] = [0.5, 0.9, 0.999].map(
      (share) => sorted[Math.floor(share * sorted.length)],
    );
    return `median ${median[key].toFixed(2)}, 90th percentile ${ninetieth[key].toFixed(2)}, worst ${worst[key].toFixed(2)} (${worst.title})`;
  };
  const lost = results
    .filter(({ served }) => served < 1)
    .map(({ title, served }) => `${percent(served)} at ${title}`);
  console.log(
    `\n- ${results.length} random services. Time: ${spread('time')}. Requests: ${spread('requests')}. Not all served: ${lost.join('; ') || 'none'}.`,
  );
}

async function reportOverloads() {
  table('Pool', ...Object.keys(OVERLOAD_CLIENTS), 'Target');
  for (const pool of POOLS) {
    const results = [];
    for (const create of Object.values(OVERLOAD_CLIENTS))
      results.push(await worstOf((seed) => runOverload(pool, create, seed)));
    row(
      `${pool.join(' × ')} ms`,
      ...results.map(describeSpike),
      verdict(survivesSpike(results[0])),
    );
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
  await reportQuotas();
  await reportRandomQuotas();
  await reportOverloads();
  await reportOthers();
}

export async function reportOutcomesOnSockets() {
  const quota = await runQuotaOnSockets();
  const met = quota.served === 1 && quota.requests <= 1.1 && quota.time <= 1.15;
  console.log(`- On real sockets, ${QUOTAS[0].title}: ${describeBatch(quota)}: ${verdict(met)}.`);
  const overload = await runOverloadOnSockets();
  console.log(
    `- On real sockets, a pool of 20 × 100 ms: ${describeSpike(overload)}: ${verdict(survivesSpike(overload))}.`,
  );
}
