// A throttle against services that state their quota, and `retryEach` against starting all at once.
import Bottleneck from 'bottleneck';
import { callsOf } from '../../__tests__/simulation/calls.mjs';
import { tokenBucket } from '../../__tests__/simulation/limiters.mjs';
import {
  executorFor,
  okOrThrow,
  play,
  through,
  throttled,
} from '../../__tests__/simulation/play.mjs';
import { createService } from '../../__tests__/simulation/service.mjs';
import {
  pretendingService,
  STATED_LIMITS,
  statingService,
  tokens,
  TOKENS_A_MINUTE,
} from '../../__tests__/simulation/stated-scenarios.mjs';
import { onVirtualClock, sleep } from '../../__tests__/simulation/virtual-clock.mjs';
import { retryEach, Throttle } from '../../dist/index.mjs';
import { verdict, whole } from '../child.mjs';
import { awsAdaptive, overFetch } from './clients.mjs';
import { reportBatches, reportRandomHarm, reportRandomLimits } from './limits.mjs';
import { worstOf } from './tables.mjs';

/** It is told its own share of the limit, and each call's cost where we are. Its reservoir is refilled by hand. */
function toldBottleneck(service, scenario) {
  const { told, clients = 1, givesCost } = scenario;
  const most = told?.quota ?? TOKENS_A_MINUTE / clients;
  const limiter = new Bottleneck({ reservoir: most });
  let unfinished = 0;
  async function refill() {
    do {
      await sleep(told?.length ?? 1000);
      const left = await limiter.currentReservoir();
      await limiter.incrementReservoir(told ? most - left : Math.min(most / 60, most - left));
    } while (unfinished);
  }
  const weightOf = (call) => (told ? 1 : Math.min(givesCost ? call.tokens : 1320, most));
  const request = (call) =>
    limiter.schedule({ weight: weightOf(call) }, () => service.request(call));
  const send = through(executorFor(scenario), { request }, {});
  return (call) => {
    if (!unfinished++) void refill();
    return send(call).finally(() => unfinished--);
  };
}

/** An interactive call comes every five seconds, while a batch is under way. */
function runInteractive(seed) {
  return onVirtualClock(seed, async () => {
    const [service, scenario] = [createService(tokens), { ...tokens, givesCost: true }];
    const executor = executorFor(scenario).withThrottle(new Throttle());
    const calls = callsOf({ ...scenario, calls: 2100 }, seed);
    const batch = Promise.all(calls.slice(100).map(through(executor, service, scenario)));
    const waits = [];
    const ask = (call, since) => {
      const request = () => (
        waits.push(performance.now() - since),
        okOrThrow(service.request(call))
      );
      return executor.withPriority(1).execute(request, { cost: { tokens: call.tokens } });
    };
    await Promise.all(
      calls
        .slice(0, 100)
        .map((call, index) => sleep(5000 * (index + 1)).then(() => ask(call, performance.now()))),
    );
    await batch;
    return { p95: waits.sort((a, b) => a - b)[Math.floor(0.95 * waits.length)] };
  });
}

async function runEach(seed) {
  const scenario = { limits: () => [tokenBucket(200, 200)], latency: 3000, calls: 20_000 };
  const { seconds } = await play(scenario, seed);
  return onVirtualClock(seed, async () => {
    const [service, executor] = [
      createService(scenario),
      executorFor(scenario).withThrottle(new Throttle()),
    ];
    let served = 0;
    for await (const { ok } of retryEach(executor, callsOf(scenario, seed), (call) =>
      okOrThrow(service.request(call)),
    )) {
      served += ok;
    }
    return { served: served / scenario.calls, time: performance.now() / 1000 / seconds };
  });
}

export async function reportQuotas() {
  const clients = {
    ours: throttled,
    'Bottleneck, told the limit': toldBottleneck,
    'AWS in p-limit(50)': overFetch(awsAdaptive),
  };
  await reportBatches(STATED_LIMITS, clients, 3);
  const { p95 } = await worstOf(runInteractive);
  console.log(
    `\n- A call with a higher priority, behind a batch, waits ${whole(p95)} ms at p95: ${verdict(p95 < 1500)}.`,
  );
  const { time, served } = await worstOf(runEach);
  console.log(
    `- \`retryEach\`, 20,000 calls of 3 s at 200/s: ${time.toFixed(2)}× the time of starting all at once: ${verdict(time <= 1.1 && served === 1)}.`,
  );
}

export async function reportRandomQuotas() {
  await reportRandomLimits('random services that state a quota', statingService);
  await reportRandomHarm('with no limit, and headers that are frozen or random', pretendingService);
}
