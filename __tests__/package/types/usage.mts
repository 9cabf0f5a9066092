// Compiled, never run: as it stands for ESM, and as a copy for CommonJS.
import axios, { type AxiosError, type AxiosResponse } from 'axios';
import { Worker } from 'bullmq';
import { Cluster, Redis } from 'ioredis';
import {
  type Backoff,
  type ErrorOutput,
  errorWhere,
  Executor,
  failover,
  perKey,
  retryBatch,
  retryEach,
  retrying,
  RetryStats,
  retryStream,
  States,
  Throttle,
  toErrorOutput,
} from 'retry-executor';
import { attachRetry, createRetryableAxiosInstance } from 'retry-executor/axios';
import { retryingProcessor } from 'retry-executor/bullmq';
import { createRetryableFetch, withRetry } from 'retry-executor/http';
import { otelObserver } from 'retry-executor/otel';
import { redisStore } from 'retry-executor/redis';
import { Workflow } from 'retry-executor/workflow';

type Same<A, B> =
  (<T>() => T extends A ? 1 : 2) extends <T>() => T extends B ? 1 : 2 ? true : false;
/** `typeOf(value).is<T>(true)` compiles only where the type is exactly `T`. */
declare function typeOf<Actual>(value: Actual): {
  is<Expected>(same: Same<Actual, Expected>): void;
};

declare class DbError extends Error {
  table: string;
}
declare class RateLimited extends Error {
  wait: number;
}
declare const url: string;
const executor = new Executor().withObserver(new RetryStats()).withObserver(otelObserver());

export async function core() {
  typeOf(executor.execute(() => 1 + 1)).is<Promise<number>>(true);
  typeOf(executor.execute(async ({ signal }) => signal)).is<Promise<AbortSignal>>(true);
  typeOf(executor.wrap(async (id: number) => `${id}`)(1)).is<Promise<string>>(true);
  const settled = await executor.executeSettled(async () => url);
  if (settled.ok) typeOf(settled.value).is<string>(true);

  class Mine implements Backoff {
    getDelay = () => null;
  }
  executor.withBackoff(new Mine()).withBackoff({ getDelay: ({ retryCount }) => retryCount });
  // @ts-expect-error A count is a number.
  executor.withRetries('3');
  // @ts-expect-error A handler answers 'retry', 'stop' or { retryAfter }.
  executor.withErrorHandler(() => true);
  // @ts-expect-error A predicate is no matcher without errorWhere.
  executor.withError(() => true);
}

export function matchers() {
  executor.withErrorHandler(async () => 'retry').withErrorHandler('A', () => 'stop');
  executor.withErrorHandler(RateLimited, async ({ wait }) =>
    wait ? { retryAfter: wait } : 'stop',
  );
  executor.withErrorHandler(RateLimited, async (error) => ({ retryAfter: error.wait }));
  executor.withErrorHandler(async (error) => (error.status === 401 ? 'retry' : 'stop'));
  executor.withCatch(DbError, (error) => typeOf(error).is<DbError>(true));
  executor.withCatch([DbError, RateLimited], (error) =>
    typeOf(error).is<DbError | RateLimited>(true),
  );
  executor.withCatch(States.ALL, (error) => typeOf(error).is<unknown>(true));
  const guard = errorWhere((error): error is DbError => error instanceof DbError);
  executor.withCatch(guard, (error) => typeOf(error).is<DbError>(true));

  const caught = executor.withCatch(DbError, async () => null).withCatch(States.ALL, toErrorOutput);
  typeOf(caught.withRetries(1).execute(async () => url)).is<Promise<string | null | ErrorOutput>>(
    true,
  );
  // @ts-expect-error A client has a fixed result type, so it takes no catch.
  createRetryableFetch({ executor: caught });
}

export function http() {
  const got = withRetry(() => axios.get<string>(url), {
    shouldRetry: (error) => error.response?.status === 503,
  });
  void got.then((response) => typeOf(response.data).is<string>(true));
  void withRetry(() => axios.get(url), { shouldRetry: (error: AxiosError) => error.isAxiosError });
  void withRetry(({ signal }) => fetch(url, { signal }), {
    onRetry: (_, error) => typeOf(error.response).is<Response | undefined>(true),
  });
  const retryingFetch = createRetryableFetch({
    beforeRetry: ({ headers }) => headers.set('a', 'b'),
  });
  void (retryingFetch satisfies typeof fetch);
  typeOf(retryingFetch(url, { retry: { deadline: 250 } })).is<Promise<Response>>(true);

  const api = createRetryableAxiosInstance(
    {},
    { shouldRetry: (error) => typeOf(error).is<AxiosError>(true) },
  );
  attachRetry(api, { onRetry: (_, error) => typeOf(error).is<AxiosError>(true) });
  const response: Promise<AxiosResponse> = api.get(url, { retry: { maxRetries: 1 } });
  void api.post(url, {}, { retry: false });
  // @ts-expect-error A request's retry key is checked.
  void api.get(url, { retry: { maxRetrys: 1 } });
  return response;
}

export async function workflows() {
  interface State {
    id: number;
    name?: string;
    error?: ErrorOutput;
  }
  const { state } = await new Workflow<State>({
    steps: [
      { name: 'a', run: async ({ id }) => `${id}`, store: 'state.name', next: ({ name }) => name },
      {
        name: 'b',
        run: (state) => typeOf(state).is<State>(true),
        catch: [{ errorEquals: 'X', next: 'a', store: 'error' }],
      },
      // @ts-expect-error The result must fit the key it is stored under.
      { name: 'c', run: () => 5, store: 'name' },
      // @ts-expect-error The key must be one of the state's.
      { name: 'd', run: () => 5, store: 'missing' },
    ],
  }).run({ id: 1 });
  typeOf(state).is<State>(true);
  await new Workflow({
    steps: [{ name: 'untyped', run: (state) => state.order.id, store: 'anything' }],
  }).run({ order: {} });
}

export async function others() {
  const stream = retryStream(executor, { open: async () => [1], resume: (last) => [last + 1] });
  for await (const item of stream) typeOf(item).is<number>(true);
  return new Worker<{ to: string }, string>(
    'mail',
    retryingProcessor(executor, async (job) => job.data.to),
    { connection: {} },
  );
}

export async function guards() {
  const key = await failover(executor, ['primary', 'backup'], (key) => key);
  typeOf(key).is<'primary' | 'backup'>(true);
  const throttles = perKey(() => new Throttle());
  typeOf(throttles.get('a')).is<Throttle>(true);
  executor.withThrottle(throttles);
  // @ts-expect-error Throttles are no breakers.
  executor.withCircuitBreaker(throttles);

  // @ts-expect-error An executor has its own count.
  createRetryableFetch({ executor, maxRetries: 2 });
  // @ts-expect-error And its own delays.
  await withRetry(() => 1, { executor, retryDelay: 2 });
  // @ts-expect-error With axios too.
  attachRetry(axios, { executor, exponentialBackoff: true });
}

export async function batches(rows: AsyncIterable<{ id: number }>) {
  const ends = retryEach(executor, rows, async ({ id }) => `${id}`, {
    cost: ({ id }) => ({ tokens: id }),
  });
  for await (const end of ends) {
    typeOf(end.item).is<{ id: number }>(true);
    if (end.ok) typeOf(end.value).is<string>(true);
    else typeOf(end.error).is<unknown>(true);
    // @ts-expect-error Only an item that succeeded has a value.
    void end.value;
  }
  const caught = executor.withCatch(States.ALL, () => null);
  for await (const end of retryEach(caught, new Set([1]), (item) => item)) {
    if (end.ok) typeOf(end.value).is<number | null>(true);
  }
  // @ts-expect-error A source is an iterable.
  retryEach(executor, 3, () => 1);

  typeOf(retryBatch(executor, [url], async (items) => items.slice(1))).is<Promise<void>>(true);
  // @ts-expect-error It answers with the items that are left.
  await retryBatch(executor, [url], async (items) => items.length);
}

export function stores(client: Redis | Cluster) {
  // @ts-expect-error A URL is no client.
  redisStore(url, 'vendor');
  // @ts-expect-error A name alone is no store.
  new Throttle({ store: { name: 'mine' } });
  return new Throttle({ rate: 50, store: redisStore(client, 'vendor') });
}

export class Users {
  @retrying(executor)
  async load(id: string) {
    return { id };
  }

  // @ts-expect-error Its callers would get a promise that they do not expect.
  @retrying(executor)
  count() {
    return 1;
  }
}
