import { Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { redisStore } from 'retry-executor/redis';
import { quick } from '../../support/operations';

const unexpected = [];

afterEach(() => expect(unexpected.splice(0)).toEqual([]));

/** A throttle as another process would have it: it shares nothing with the rest but Redis. */
export function sharing(client, name, options, onError = (error) => unexpected.push(error)) {
  const throttle = new Throttle({ ...options, store: redisStore(client, name, { onError }) });
  return { throttle, executor: quick(3).withClassifier(httpErrors).withThrottle(throttle) };
}

/** The most of the `times` that fall within any `span`. */
export function mostWithin(span, times) {
  return Math.max(
    ...times.map((from) => times.filter((time) => time >= from && time < from + span).length),
  );
}
