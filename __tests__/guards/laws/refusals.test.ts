import fc from 'fast-check';
import { Cuts } from '../../../src/guards/throttle/refusals/cuts';
import { Pace } from '../../../src/guards/throttle/refusals/pace';
import { RefusalLimit } from '../../../src/guards/throttle/refusals/refusal-limit';
import { Round } from '../../../src/guards/throttle/refusals/round';
import { Streak } from '../../../src/guards/throttle/refusals/streak';
import { sampling } from '../../support/samples';

/** Samples come one at a time, each `step` after the last, or as soon as the law allows. */
function setUp(step = 10) {
  const samples = sampling(new RefusalLimit({ settings: { maxPause: 60_000 } }));
  const clock = { now: 0 };
  const send = (fields?) =>
    samples.send((clock.now += Math.max(samples.waitAt(clock.now, fields), step)), fields);
  const pass = (fields?) => samples.accept(send(fields), clock.now);
  const fail = (refusal?, fields?) => samples.refuse(send(fields), clock.now, refusal);
  /** `.` is accepted, and `x` refused. */
  const feed = (pattern, refusal?) =>
    [...pattern].map((mark) => (mark === '.' ? pass() : fail(refusal)));
  const isPaused = () => !!samples.law.blockage(clock.now);
  const rate = () => 1000 * (samples.law.figures().rate ?? Infinity);
  function failUntilPaused(refusal?) {
    let count = 0;
    for (; !isPaused() && count < 1000; count++) fail(refusal);
    return count;
  }
  function learnPace() {
    feed('.'.repeat(20));
    failUntilPaused();
    pass();
  }
  const wait = (fields?) => samples.waitAt(clock.now, fields);
  return { ...samples, clock, pass, fail, feed, isPaused, rate, failUntilPaused, learnPace, wait };
}

const retryOf = (history) => ({ isRetry: true, history, strikes: history.strikes ?? 0 });
const [BUSY, FAULT] = [{ sign: 'busy' }, { sign: 'fault' }];

describe('telling a limit from noise', () => {
  test('a new throttle believes five refusals in a row, and a busy one needs more', () => {
    const busy = setUp();
    busy.feed('.'.repeat(500));
    expect([setUp().failUntilPaused(), busy.failUntilPaused()]).toEqual([5, 10]);
  });

  test('a steady quarter of refusals is noise', () => {
    const { feed, isPaused, rate } = setUp();
    feed('x...'.repeat(200));
    expect([isPaused(), rate()]).toEqual([false, Infinity]);
  });

  test('refusals count in the order that they were sent, but one from long before is no part of a streak', () => {
    const scoreOf = (places) => {
      const streak = new Streak({ usual: 0.03, least: 0.03, most: 0.03, odds: 30, proof: 8 });
      for (const place of places) streak.add(place);
      return streak.isProven;
    };
    expect([scoreOf([100, 102, 101]), scoreOf([100, 50, 10])]).toEqual([true, false]);
  });

  test('a lone 429 with a short hint eases the pace, but only a little', () => {
    const percentAfter = (refusals, hint) => {
      const { learnPace, feed, rate } = setUp();
      learnPace();
      const before = rate();
      feed('.....x'.repeat(refusals), { hint });
      return Math.round((100 * rate()) / before);
    };
    expect([percentAfter(1, 1000), percentAfter(4, 1000), percentAfter(1, 30_000)]).toEqual([
      94, 92, 100,
    ]);
  });

  test('a pace that has held is confirmed by the first refusal once it tries for more', () => {
    const { learnPace, pass, fail, isPaused, rate } = setUp();
    learnPace();
    for (const cut = rate(); rate() < 1.15 * cut;) pass();
    fail();
    expect(isPaused()).toBe(true);
  });

  test('and by two together, if it was refused earlier too', () => {
    const { learnPace, feed, pass, fail, isPaused, rate } = setUp();
    learnPace();
    feed('...x');
    for (const cut = rate(); rate() < 1.15 * cut;) pass();
    expect([(fail(), isPaused()), (fail(), isPaused())]).toEqual([false, true]);
  });

  test('faults pause a service that has worked, but never lower the pace', () => {
    const { feed, pass, failUntilPaused, rate } = setUp();
    feed('.');
    expect(failUntilPaused(FAULT)).toBeLessThan(30);
    pass();
    expect(rate()).toBe(Infinity);
  });

  test('a run of faults that was no outage makes the next need to be longer', () => {
    const { feed, pass, failUntilPaused } = setUp();
    feed('.');
    const first = failUntilPaused(FAULT);
    pass();
    expect(failUntilPaused(FAULT)).toBeGreaterThan(2 * first);
  });

  test.each([
    ['limit', true],
    ['overload', true],
    ['busy', false],
    ['fault', false],
  ])(
    'a service that has never accepted a call is waited for only if it says so: %s',
    (sign, isWaited) => {
      const { feed, isPaused } = setUp();
      feed('x'.repeat(12), { sign });
      expect(isPaused()).toBe(isWaited);
    },
  );

  test('failures that arrive before the first successes are not held against the service', () => {
    const { send, refuse } = setUp();
    const [first] = Array.from({ length: 10 }, () => send(0));
    expect(refuse(first, 5, FAULT)).toEqual({ diagnosis: 'limit' });
  });
});

describe('a pause', () => {
  function probeTimes(refusal, count) {
    const { clock, feed, fail, failUntilPaused } = setUp();
    feed('.');
    failUntilPaused(refusal);
    const since = clock.now;
    return Array.from({ length: count }, () => (fail(refusal), Math.round(clock.now - since)));
  }

  test('for a limit probes less and less often, at a minute, and last after a silent minute', () => {
    const times = probeTimes({}, 18);
    expect(times.slice(0, 5)).toEqual([20, 80, 320, 1280, 2280]);
    expect(times.slice(-2)).toEqual([60_000, 120_000]);
  });

  test('for an outage probes at least every 4.5 s', () => {
    const times = probeTimes(BUSY, 30);
    expect(times[29] - times[28]).toBe(4500);
  });

  test('lasts for the hint that its refusals agree on, and longer once that was in vain', () => {
    const times = probeTimes({ hint: 1000 }, 12);
    expect(times.slice(0, 2)).toEqual([1000, 2000]);
    expect(times[11] - times[10]).toBeGreaterThan(3000);
  });

  test('is never made longer than maxPause by the hints of retries', () => {
    const { law, clock, learnPace, fail } = setUp();
    learnPace();
    for (let count = 0; count < 6; count++) fail({ hint: 120_000 }, retryOf({}));
    expect(law.blockage(clock.now).pausedFor).toBeCloseTo(60_000);
  });

  test('for a silent outage lowers no pace, unless another soon follows', () => {
    const { clock, fail, pass, failUntilPaused, rate } = setUp();
    function rateAfterOutage() {
      for (const end = clock.now + 6000; clock.now < end;) pass();
      failUntilPaused(BUSY);
      for (const end = clock.now + 20_000; clock.now < end;) fail(BUSY);
      return (pass(), rate());
    }
    expect([rateAfterOutage(), rateAfterOutage()]).toEqual([Infinity, expect.toBeBelow(1e6)]);
  });

  test('lets a new call try within 4.5 s, once it has given up', () => {
    const { clock, feed, fail, failUntilPaused, waitAt } = setUp();
    feed('.');
    failUntilPaused();
    while (clock.now < 125_000) fail();
    expect([waitAt(clock.now), waitAt(clock.now, { isRetry: true })]).toEqual([4500, 30_000]);
  });

  test('probes from the front and the back of the line in turn', () => {
    const { law, fail, failUntilPaused } = setUp();
    failUntilPaused();
    expect([law.preference(), (fail(), law.preference())]).toEqual(['oldest', 'newest']);
  });

  test('first lets the refusals that are on their way arrive', () => {
    const { send, refuse, waitAt } = setUp();
    for (const sent of Array.from({ length: 5 }, () => send(0))) refuse(sent, 600);
    expect(waitAt(600)).toBe(600);
  });

  test('takes a probe that is not soon refused as accepted', () => {
    const { clock, send, waitAt, failUntilPaused, wait } = setUp();
    failUntilPaused();
    const at = clock.now + wait();
    send(at);
    expect(waitAt(at)).toBe(20);
  });

  test('before anything was accepted lets retries show the limit', () => {
    const { failUntilPaused, pass, fail, rate } = setUp();
    failUntilPaused();
    pass(retryOf({}));
    for (let count = 0; count < 9; count++) fail({}, retryOf({}));
    pass(retryOf({}));
    expect(rate()).toBeLessThan(Infinity);
  });

  test('is followed by the newest calls if only those pass', () => {
    const { law, learnPace, fail, pass, failUntilPaused } = setUp();
    learnPace();
    failUntilPaused();
    fail();
    pass();
    expect(law.preference()).toBe('newest');
  });

  test('is an outage after 5 s, unless a limit could explain it', () => {
    const diagnosisOf = (refusal) => {
      const { feed } = setUp();
      return feed(`.${'x'.repeat(18)}`, refusal).at(-1).diagnosis;
    };
    expect([diagnosisOf(BUSY), diagnosisOf({})]).toEqual(['outage', 'limit']);
  });
});

describe('a call that is refused again', () => {
  test('pauses the throttle, for free, if nothing has passed since', () => {
    const [{ feed, fail, isPaused }, history] = [setUp(), {}];
    feed('...');
    const first = fail({}, { history });
    expect([first.isFree, fail({}, retryOf(history)).isFree, isPaused()]).toEqual([
      undefined,
      true,
      true,
    ]);
  });

  test('ends such a pause if it is one that others have passed', () => {
    const [{ feed, fail, isPaused }, bad, last] = [setUp(), {}, {}];
    fail({}, { history: bad });
    feed('.'.repeat(30));
    fail({}, { history: last });
    fail({}, retryOf(last));
    expect([isPaused(), (fail({}, retryOf(bad)), isPaused())]).toEqual([true, false]);
  });

  /** How many free retries one call gets, while others pass. */
  function freeRetriesIn({ feed, fail }, refusal = {}, neighbours = '....') {
    const history = { strikes: 0 };
    fail(refusal, { history });
    for (; ; history.strikes++) {
      feed(neighbours);
      if (!fail(refusal, { ...retryOf(history), overtook: true }).isFree) return history.strikes;
    }
  }

  test('gets two free retries while others pass, and fewer once those have been in vain', () => {
    const samples = setUp();
    expect(Array.from({ length: 5 }, () => freeRetriesIn(samples))).toEqual([2, 2, 1, 1, 0]);
  });

  test('gets more once another has needed them', () => {
    const samples = setUp();
    samples.pass(retryOf({ strikes: 2 }));
    expect(freeRetriesIn(samples)).toBe(5);
  });

  test('gets only one for a long hint, unless many calls are refused', () => {
    const crowded = setUp();
    crowded.feed('xx..x.x.x.x.');
    const long = { hint: 10_000 };
    expect([freeRetriesIn(setUp(), long), freeRetriesIn(crowded, long, '.')]).toEqual([1, 2]);
  });

  test('goes after a silence, unless that would hold up a long line', () => {
    const { load, feed, wait } = setUp(100);
    feed('.'.repeat(20));
    expect(wait(retryOf({ strikes: 2 }))).toBeCloseTo(285);
    load.waiting = 50;
    expect(wait(retryOf({ strikes: 2 }))).toBe(0);
  });

  test('goes after a silence of a turn for each strike under a pace', () => {
    const { learnPace, wait, rate } = setUp();
    learnPace();
    expect(wait(retryOf({ strikes: 2 }))).toBeCloseTo(2000 / rate());
  });

  test('is followed by two first attempts, which show whether the pace holds', () => {
    const { law, learnPace, pass } = setUp();
    learnPace();
    pass({ isRetry: true, overtook: true });
    const preferences = [law.preference(), (pass(), law.preference()), (pass(), law.preference())];
    expect(preferences).toEqual(['oldest', 'oldest', undefined]);
  });
});

describe('a cut', () => {
  /** Rates here are for each second. */
  const round = ({ topRate = 100, ...fields } = {}) => ({
    ...{
      attempts: 520,
      accepted: 500,
      refused: 20,
      sentFor: 10_000,
      pausedFor: 0,
      failedProbes: 0,
    },
    ...{ topRate: topRate / 1000, shareAtTop: 0, inFlightAtTop: 0, sign: 'limit', ...fields },
  });
  function after(...rounds) {
    const cuts = new Cuts();
    const last = rounds.map((fields) => cuts.after(round(fields))).at(-1);
    return { ...last, rate: Math.round(1000 * last.rate) };
  }

  test('goes to the rate that was delivered, and always below the one that was refused', () => {
    expect([after({}).rate, after({ topRate: 50 }).rate]).toEqual([50, 45]);
  });

  test('goes higher, and grows sooner, the more of the round was lost to its pause', () => {
    const [many, few] = [500, 1].map((accepted) =>
      after({ accepted, sentFor: accepted, pausedFor: 99 * accepted }),
    );
    expect([many.rate, few.rate]).toEqual([31, 22]);
    expect(many.doubt).toBeCloseTo(Math.log(many.rate / 10), 1);
  });

  test('goes to the rate that still passed, if most did', () => {
    expect(after({ pausedFor: 90_000, shareAtTop: 0.7 }).rate).toBe(70);
  });

  test('stays near a pace whose refusals were rare', () => {
    expect([after({}, {}).rate, after({}, { accepted: 10 }).rate]).toEqual([66, 45]);
  });

  test('tries for more less often if pauses are long, but not for one outage', () => {
    const long = { pausedFor: 5000 };
    expect([after(long, long).growthTime, after({}, long).growthTime]).toEqual([43_000, 13_000]);
  });

  test('tries for more sooner if others have crowded it out, unless it is a cap', () => {
    const capped = { inFlightAtTop: 5 };
    expect(after(capped, capped, capped, { ...capped, accepted: 100 }).growthStarts).toBe(50);
    expect(after({}, {}, { accepted: 100 }).growthStarts).toBeLessThan(11);
  });

  test('is a cap after four rounds that end at one number in flight', () => {
    const rounds = Array(4).fill({ inFlightAtTop: 5 });
    expect([after(...rounds.slice(1)).concurrency, after(...rounds).concurrency]).toEqual([
      Infinity,
      5,
    ]);
  });

  /** Half of all attempts are refused, at any of the rates. */
  const descent = (sign, ...rates) =>
    rates.map((topRate) => ({
      sign,
      topRate,
      attempts: 20,
      accepted: 10,
      refused: 10,
      sentFor: 20_000 / topRate,
    }));

  test('is undone if refusals go on far below a rate that has passed, and further below for a 429', () => {
    expect(after(...descent('busy', 200, 100, 20))).toMatchObject({ type: 'no-limit', noise: 0.5 });
    expect(after(...descent('limit', 200, 100, 20)).type).toBe('cut');
  });

  test('is undone after a minute of rounds that are mostly refused, unless the service says that it is limiting', () => {
    const slump = (sign, sentFor) =>
      Array(6).fill({ sign, sentFor, topRate: 1, attempts: 6, accepted: 1, refused: 5 });
    const types = [slump('busy', 15_000), slump('busy', 5000), slump('limit', 15_000)].map(
      (rounds) => after(...rounds).type,
    );
    expect(types).toEqual(['no-limit', 'cut', 'cut']);
  });

  test('is harder to undo a second time', () => {
    const once = descent('overload', 200, 100, 20);
    expect(after(...once, ...once).type).toBe('cut');
  });

  test('is positive and finite whatever the rounds', () => {
    const size = fc.integer({ min: 1, max: 1e6 });
    const rounds = fc.array(
      fc.record({ accepted: size, sentFor: size, pausedFor: size, topRate: size }),
      { minLength: 1 },
    );
    const property = fc.property(rounds, (rounds) => {
      const cuts = new Cuts();
      for (const fields of rounds) {
        const { rate = 1, growthStarts = 1 } = cuts.after(round(fields));
        expect(rate * growthStarts).toBeGreaterThan(0);
        expect(rate * growthStarts).toBeLessThan(Infinity);
      }
    });
    fc.assert(property, { seed: 1 });
  });

  test('goes by the whole of a paced round', () => {
    const round = new Round({ number: 1, takenAt: 0 }, {});
    for (let number = 1; number <= 200; number++) {
      round.add({ number, takenAt: 100 * number }, true);
    }
    expect(round.summary(20_000)).toMatchObject({ accepted: 200, sentFor: 20_000 });
  });

  test('goes by the pace in force, however slowly its refusals arrive', () => {
    const { clock, learnPace, pass, send, refuse, accept, wait, rate } = setUp();
    learnPace();
    for (const cut = rate(); rate() < 1.5 * cut;) pass();
    const [before, sent] = [rate(), [1, 2, 3, 4].map(() => send((clock.now += wait())))];
    clock.now += 600;
    for (const one of sent) refuse(one, clock.now);
    accept(send((clock.now += wait())), clock.now);
    expect(rate() / before).toBeGreaterThan(0.7);
  });

  test('goes by the last seconds of a long quiet spell', () => {
    const { clock, feed, pass, failUntilPaused, rate } = setUp();
    for (; clock.now < 500_000; clock.now += 1000) pass();
    feed('.'.repeat(300));
    failUntilPaused();
    pass();
    expect(rate()).toBeGreaterThan(5);
  });
});

describe('a pace', () => {
  const cut = { rate: 0.01, concurrency: Infinity, doubt: 0, growthTime: 10_000, growthStarts: 50 };

  test('grows only while it holds calls back', () => {
    const [busy, idle] = [new Pace(cut, 0), new Pace(cut, 0)];
    for (let start = 0, now = 0; start < 100; start++) {
      busy.take({ takenAt: (now += busy.waitAt(now, 0)), awaited: 1 });
      idle.take({ takenAt: 1000 * (start + 1), awaited: 1 });
    }
    expect([busy.rate > 0.015, idle.rate]).toEqual([true, 0.01]);
  });

  test('with a cap gives way once no place has come free for long', () => {
    const pace = new Pace({ ...cut, concurrency: 5 }, 0);
    expect([pace.waitAt(0, 4), pace.waitAt(0, 5)]).toEqual([0, 8000]);
    expect(new Pace({ ...cut, concurrency: 500 }, 0).waitAt(0, 500)).toBe(120_000);
  });
});
