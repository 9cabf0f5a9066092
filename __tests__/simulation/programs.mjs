// Adding a guard loses no call: a random program, on a random service, with its guards and without them.
import * as library from '../../dist/index.mjs';
import { callsOf } from './calls.mjs';
import { anyLimitedService, anyUnlimitedService } from './everyday-scenarios.mjs';
import { executorFor, okOrThrow } from './play.mjs';
import { dice } from './random-scenarios.mjs';
import { createService } from './service.mjs';
import { statingService } from './stated-scenarios.mjs';
import { onVirtualClock } from './virtual-clock.mjs';

const { CircuitBreaker, failover, perKey, RetryBudget, retryEach, Throttle } = library;

const MOST_CALLS = 1000;
const KEYS = ['a', 'b'];

const keyOf = ({ index }) => KEYS[index % KEYS.length];

async function inLoops({ calls, onEnd }, callers, make) {
  const left = calls.values();
  async function loop() {
    for (const call of left) onEnd(call, await make(call));
  }
  await Promise.all(Array.from({ length: callers }, loop));
}

const plainCall =
  ({ executor, send, keyOf }) =>
  (call) =>
    executor.executeSettled(() => send(call), { key: keyOf(call) });

/** Each makes all the calls, and gives nothing unless it is a batch that has stopped. */
const PROGRAMS = {
  'Promise.all': (job) => inLoops(job, job.calls.length, plainCall(job)),
  'callers in a loop': (job) => inLoops(job, job.callers, plainCall(job)),
  async retryEach({ executor, send, calls, onEnd, keyOf, isLazy, concurrency }) {
    const batch = retryEach(executor, isLazy ? calls.values() : calls, (call) => send(call), {
      key: keyOf,
      concurrency,
    });
    try {
      for await (const end of batch) onEnd(end.item, end);
    } catch {
      return 'stopped';
    }
  },
  failover: (job) =>
    inLoops(job, 25 * job.callers, (call) =>
      failover(job.executor, KEYS, (key) => job.send(call, key)).then(
        () => ({ ok: true }),
        () => ({ ok: false }),
      ),
    ),
  'nested calls': (job) =>
    inLoops(job, 25 * job.callers, (call) => {
      const { executor, send, keyOf } = job;
      const options = { key: keyOf(call) };
      return executor.executeSettled(() => executor.execute(() => send(call), options), options);
    }),
};

const GUARDS = {
  'a throttle': (executor) => executor.withThrottle(new Throttle()),
  'two throttles': (executor) => executor.withThrottle(new Throttle()).withThrottle(new Throttle()),
  'perKey throttles': (executor) => executor.withThrottle(perKey(() => new Throttle())),
  'a breaker': (executor) => executor.withCircuitBreaker(new CircuitBreaker()),
  'perKey breakers': (executor) => executor.withCircuitBreaker(perKey(() => new CircuitBreaker())),
  'a budget': (executor) => executor.withBudget(new RetryBudget()),
};

export const PROGRAM_NAMES = Object.keys(PROGRAMS);

/** Half of the outages are total, a quarter are brownouts, and in a quarter the service flaps. */
function shapeOfOutage(seed) {
  const { oneOf, whole } = dice(seed + 5);
  const flap = { down: whole(500, 20_000), up: whole(500, 20_000) };
  return oneOf({}, {}, { share: oneOf(0.3, 0.5, 0.7, 0.95) }, { flap });
}

/** A deadline is a limit that the user gave, so it is left out. A third have an outage. */
function serviceFrom({ oneOf, whole, chance }, seed) {
  const drawn = oneOf(
    anyLimitedService,
    anyUnlimitedService,
    anyUnlimitedService,
    statingService,
  )(seed);
  const from = chance(0.3) ? 0 : whole(100, 20_000);
  const outage = chance(1 / 3)
    ? { from, to: from + whole(1000, 200_000), status: oneOf(500, 503), ...shapeOfOutage(seed) }
    : drawn.outage;
  const calls = Math.min(drawn.calls ?? MOST_CALLS, MOST_CALLS);
  return { ...drawn, calls, outage, steady: undefined, deadline: undefined, breaker: undefined };
}

/** Outside a batch, a breaker and a budget are meant to turn calls away. */
function guardsFrom({ oneOf, chance }, program) {
  const throttles = oneOf(
    ['a throttle'],
    ['two throttles'],
    ['perKey throttles'],
    ['perKey throttles', 'a throttle'],
  );
  if (program !== 'retryEach' || chance(0.25)) return throttles;
  const breaker = throttles[0].startsWith('perKey') ? 'perKey breakers' : 'a breaker';
  return [
    ...(chance(0.5) ? throttles : []),
    ...oneOf([breaker], ['a budget'], [breaker, 'a budget']),
  ];
}

export function anyProgram(seed) {
  const roll = dice(seed + 3);
  const program = roll.oneOf('retryEach', ...PROGRAM_NAMES);
  const guards = guardsFrom(roll, program);
  const hasKeys = program === 'failover' || guards[0].startsWith('perKey');
  const services = [serviceFrom(roll, seed), ...(hasKeys ? [serviceFrom(roll, seed + 1)] : [])];
  const options = {
    callers: roll.whole(1, 4),
    isLazy: roll.chance(0.5),
    concurrency: roll.chance(0.3) ? roll.whole(1, 100) : undefined,
  };
  const outages = services.map(
    ({ title, outage }) => `${title}, outage: ${JSON.stringify(outage)}`,
  );
  const title = `${program} with ${guards.join(', ')} ${JSON.stringify(options)}; ${outages.join('; ')}`;
  return { seed, program, guards, services, options, title };
}

function run({ seed, program, services: scenarios, options }, guards, onRequest) {
  const [first] = scenarios;
  const calls = callsOf(first, seed);
  return onVirtualClock(seed, async () => {
    // Which calls are bad, and what they get, is the same at every service.
    const { doomed, badRows } = first;
    const services = scenarios.map((one) => createService({ ...one, doomed, badRows }, onRequest));
    const timeout = Math.max(...scenarios.map(({ timeout = Infinity }) => timeout));
    const plain = executorFor({
      ...first,
      timeout: first.doomed && !doomed.status ? Math.min(timeout, 60_000) : timeout,
    });
    const executor = guards.reduce((executor, name) => GUARDS[name](executor), plain);
    const [served, ownKeyOf] = [new Set(), services.length > 1 ? keyOf : () => KEYS[0]];
    const send = (call, key = ownKeyOf(call)) =>
      okOrThrow(services[KEYS.indexOf(key)].request(call));
    const onEnd = (call, { ok }) => ok && served.add(call);
    const ending = await PROGRAMS[program]({
      ...options,
      executor,
      send,
      onEnd,
      calls,
      keyOf: ownKeyOf,
    });
    const servable = calls.filter(({ doomed }) => !doomed).length;
    return {
      served: served.size / (servable || 1),
      seconds: performance.now() / 1000,
      hasStopped: !!ending,
    };
  });
}

/**
 * `fewer` is the share of the calls that only the program with no guards has served. The items that a
 * batch leaves when it throws are among those. `isSlow` is whether the guards make it take more than
 * twice as long, plus 10 s.
 */
export async function compare(drawn, onRequest) {
  const [guarded, plain] = [await run(drawn, drawn.guards, onRequest), await run(drawn, [])];
  const isSlow = guarded.seconds > 2 * plain.seconds + 10;
  const calls = callsOf(drawn.services[0], drawn.seed);
  const badShare = calls.filter(({ doomed }) => doomed).length / calls.length;
  return { guarded, plain, badShare, fewer: plain.served - guarded.served, isSlow };
}
