import { join } from 'node:path';
import { buildSync } from 'esbuild';
import { ROOT } from '../support/run';
import { serve } from '../support/server';
import { launchChromium } from './support/chromium.mjs';

test('in Chromium, the example’s calls wait while the device is offline, and its breaker stays closed', async () => {
  const [{ text: content }] = buildSync({
    entryPoints: [join(ROOT, 'examples/online-guard.mjs')],
    ...{ bundle: true, globalName: 'example', write: false },
  }).outputFiles;
  const [{ url }, browser] = [await serve(200), await launchChromium()];
  try {
    const page = await browser.newPage();
    await page.goto(url);
    await page.addScriptTag({ content });
    await page.context().setOffline(true);
    await page.waitForFunction('!navigator.onLine');
    await page.evaluate(`var ended = 0;
      var calls = Array.from({ length: 30 }, () => example.send('/').finally(() => ended++));
      example.send('/', { signal: AbortSignal.timeout(500) }).catch(({ name }) => name)`);
    expect(await page.evaluate('[ended, example.breaker.state]')).toEqual([0, 'closed']);

    await page.context().setOffline(false);
    const statuses = await page.evaluate(
      'Promise.all(calls.map(async (call) => (await call).status))',
    );
    expect([statuses, await page.evaluate('example.breaker.state')]).toEqual([
      Array(30).fill(200),
      'closed',
    ]);
  } finally {
    await browser.close();
  }
});
