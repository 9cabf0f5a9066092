import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sleep } from '../support/operations';
import { until } from '../support/server';
import { launchChromium } from './support/chromium';

let browser, server;

afterEach(async () => {
  server?.kill();
  await browser?.close();
});

test('the dashboard shows a storm from plain retries, and none from a budget and a breaker', async () => {
  server = spawn(process.execPath, ['examples/dashboard/server.mjs']);
  const [url] = /http:\S+/.exec(await once(server.stdout, 'data'));
  browser = await launchChromium();
  const page = await browser.newPage({ viewport: { width: 940, height: 830 } });
  const problems = [];
  page.on('pageerror', (error) => problems.push(error));
  page.on('response', (response) => response.ok() || problems.push(response.url()));
  page.on('request', (request) => request.url().startsWith(url) || problems.push(request.url()));
  await page.goto(url);

  const rows = () =>
    page.$$eval('#totals tr', (trs) => trs.map((tr) => [...tr.cells].map((td) => td.textContent)));
  const shows = (text) => page.getByRole('status').getByText(text).waitFor();
  const drawing = () => page.$eval('#load canvas', (canvas) => canvas.toDataURL());
  const linger = () => sleep(process.env.SCREENSHOT ? 6000 : 0);

  await shows('The service is up, and the breaker is closed.');
  const calm = await drawing();
  await linger();

  await page.getByRole('button', { name: 'Start an outage' }).click();
  await shows('The service is down, and the breaker is open.');
  await until(async () => {
    const [[, plainLoad], [, guardedLoad]] = await rows();
    return plainLoad > 100 && guardedLoad < 10;
  });
  expect((await rows()).map((cells) => [cells[0], cells.at(-1)])).toEqual([
    ['plain retries', '<down> for maintenance'],
    ['budget & breaker', 'The circuit breaker is open'],
  ]);
  expect(await page.locator('.u-legend').first().innerText()).toMatch(
    /plain retries\s*budget & breaker/,
  );
  expect(await drawing()).not.toBe(calm);
  await linger();

  await page.getByRole('button', { name: 'End the outage' }).click();
  await shows('The service is up, and the breaker is closed.');
  await linger();
  if (process.env.SCREENSHOT) await page.screenshot({ path: process.env.SCREENSHOT });

  server.kill();
  await shows('server has stopped');
  expect(problems).toEqual([]);
});
