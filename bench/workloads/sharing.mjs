// What a gateway uses. None has a peer, and release 0.3.0 has none of them.
import * as lib from '../../dist/index.mjs';
import { ours } from './core.mjs';
import { shared, succeed } from './operations.mjs';

const KEYS = ['a', 'b'];
const TENANTS = Array.from({ length: 1000 }, (_, index) => ({ tenant: `tenant ${index % 100}` }));
const [cost, tokens] = [{ tokens: 500 }, { rate: 1e12, per: 1000, unit: 'tokens' }];

const throttled = (options) => () => ours().withThrottle(new lib.Throttle(options));
const byKey = () => ours().withThrottle(lib.perKey(() => new lib.Throttle()));

async function readThree(executor, options) {
  for await (const item of lib.retryStream(executor, { open: () => [1, 2, 3] }, options)) void item;
}

const row = (id, title, build, call, callsPerRun) => ({
  ...{ id, title, callsPerRun, isNew: true },
  contenders: { bare: () => succeed, ours: shared(build, call) },
});

export const sharing = [
  row(
    'burst',
    'An idle throttle with a `burst`',
    throttled({ rate: 1e9, burst: 1e9 }),
    (executor) => executor.execute(succeed),
  ),
  row('report-cost', 'A cost, and `reportCost`', throttled({ limits: [tokens] }), (executor) =>
    executor.execute(async ({ reportCost }) => reportCost({ tokens: 50 }), { cost }),
  ),
  row(
    'tenants-queued',
    '1,000 calls of 100 tenants behind a `concurrency` of 10, for each',
    throttled({ concurrency: 10 }),
    (executor) => Promise.all(TENANTS.map((options) => executor.execute(succeed, options))),
    TENANTS.length,
  ),
  row('failover-throttled', '`failover`, with `perKey` throttles', byKey, (executor) =>
    lib.failover(executor, KEYS, succeed),
  ),
  row('stream-small', 'A stream of three items, with a throttle', throttled(), readThree),
  row('stream-keys', 'The same, with `keys` and `perKey` throttles', byKey, (executor) =>
    readThree(executor, { keys: KEYS }),
  ),
];
