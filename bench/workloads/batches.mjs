import { pMapIterable } from 'p-map';
import { retryBatch, retryEach, Throttle } from '../../dist/index.mjs';
import { ours } from './core.mjs';
import { shared, succeed } from './operations.mjs';

const ITEMS = Array.from({ length: 20_000 }, (_, index) => index);

const SOURCES = {
  sync: () => ITEMS,
  async *async() {
    for (const item of ITEMS) yield item;
  },
};

async function drain(ends) {
  let last;
  for await (const end of ends) last = end;
  return last;
}

async function runEach(source) {
  for await (const item of source) await succeed(item);
}

function eachItem(kind, concurrency) {
  const source = SOURCES[kind];
  return {
    id: `each-${kind}-${concurrency}`,
    title: `\`retryEach\`, ${kind} source, a window of ${concurrency}, for each item`,
    callsPerRun: ITEMS.length,
    contenders: {
      bare: () => () => runEach(source()),
      ours: shared(ours, (executor) =>
        drain(retryEach(executor, source(), succeed, { concurrency })),
      ),
      'p-map around executeSettled': shared(ours, (executor) =>
        drain(pMapIterable(source(), () => executor.executeSettled(succeed), { concurrency })),
      ),
    },
  };
}

const alone = (id, title, build, call, callsPerRun) => ({
  id,
  title,
  callsPerRun,
  contenders: { bare: () => succeed, ours: shared(build, call) },
});

const headers = new Headers({
  'content-type': 'application/json',
  date: new Date().toUTCString(),
  ...Object.fromEntries(
    ['requests', 'tokens'].flatMap((unit) => [
      [`x-ratelimit-limit-${unit}`, '1000000000000'],
      [`x-ratelimit-remaining-${unit}`, '999999999000'],
      [`x-ratelimit-reset-${unit}`, '1ms'],
    ]),
  ),
});
const stating = async () => ({ headers });
const throttled = (options) => () => ours().withThrottle(new Throttle(options));
const cost = { tokens: 1200 };

export const batches = [
  ...['sync', 'async'].flatMap((kind) =>
    [10, 1000].map((concurrency) => eachItem(kind, concurrency)),
  ),
  alone(
    'each-small',
    '`retryEach` over three items, for each',
    ours,
    (executor) => drain(retryEach(executor, [1, 2, 3], succeed)),
    3,
  ),
  alone(
    'each-throttled',
    '`retryEach` with a throttle, for each item',
    throttled(),
    (executor) => drain(retryEach(executor, ITEMS, succeed)),
    ITEMS.length,
  ),
  alone('partial', '`retryBatch`, 25 items taken at once', ours, (executor) =>
    retryBatch(executor, ITEMS.slice(0, 25), async () => []),
  ),
  alone(
    'cost',
    'A cost, under a limit on tokens',
    throttled({ limits: [{ rate: 1e12, per: 10, unit: 'tokens' }] }),
    (executor) => executor.execute(succeed, { cost }),
  ),
  alone('stated', 'A cost, and an answer that states two quotas', throttled(), (executor) =>
    executor.execute(stating, { cost }),
  ),
];
