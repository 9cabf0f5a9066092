// Runs unchanged in Node, Bun, Deno and Chromium. It returns what happened, for the test to judge.
import { Executor, exponentialDelayBackoff, Hedge, Throttle } from 'retry-executor';
import { createRetryableFetch, withRetry } from 'retry-executor/http';

export async function check({ url, refusedUrl, badCertificateUrl }) {
  const executor = new Executor().withRetries(2).withBackoff(exponentialDelayBackoff(10, 2));
  const text = async (path) => {
    const response = await fetch(url + path);
    if (!response.ok) throw new Error(await response.text());
    return response.text();
  };
  async function viaClient(input, init, limited = executor) {
    let retries = 0;
    const send = createRetryableFetch({ executor: limited, onRetry: () => retries++ });
    const outcome = await send(input, init).then(
      (response) => response.text(),
      () => 'rejected',
    );
    return [outcome, retries];
  }

  const download = (path) =>
    createRetryableFetch({ executor: executor.withThrottle(new Throttle()), resume: true })(
      url + path,
      { cache: 'no-store' },
    );
  const textOf = (response) => response.text().catch(() => 'rejected');
  const resumed = await download('/half,rest');

  const form = new URLSearchParams({ a: '1' });
  return {
    chain: await executor.execute(() => text('/503,503,ok')),
    chainRefused: (await executor.executeSettled(() => fetch(refusedUrl))).attempts,
    chainMidBody: await executor.execute(() => text('/mid,ok')),
    chainBug: (await executor.executeSettled(() => null.bug)).attempts,
    withRetry: await withRetry(() => text('/mid,mid,ok'), { executor }),
    status: await viaClient(`${url}/503,ok`),
    dropped: (await viaClient(`${url}/drop,drop,ok`))[0],
    refused: await viaClient(refusedUrl),
    badCertificate: await viaClient(badCertificateUrl),
    timeout: await viaClient(`${url}/hang,ok`, {}, executor.withTimeout(1000)),
    hedged: await viaClient(
      `${url}/hang,ok?hedged`,
      { cache: 'no-store' },
      executor.withHedge(new Hedge({ after: 300 })),
    ),
    throttled: await viaClient(`${url}/429,ok`, {}, executor.withThrottle(new Throttle())),
    request: await viaClient(new Request(`${url}/503,503,echo`, { method: 'PUT', body: form })),
    post: await viaClient(`${url}/503,echo`, { method: 'POST', body: form }),
    postLimited: await viaClient(`${url}/429,echo`, { method: 'POST', body: form }),
    resumed: [await textOf(resumed), resumed.url === `${url}/half,rest`],
    notResumed: [
      await textOf(await download('/half,changed')),
      await textOf(await download('/zipped,zippedRest')),
    ],
    abort: await executor
      .withDelay(60_000)
      .execute(() => text('/503'), { signal: AbortSignal.timeout(100) })
      .catch(({ name }) => name),
  };
}
