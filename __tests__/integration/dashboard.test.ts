import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { sleep } from '../support/operations';
import { until } from '../support/server';
import { launchChromium } from './support/chromium';

let browser, server, page;
const problems = [];

beforeAll(async () => {
  server = spawn(process.execPath, ['examples/dashboard/server.mjs']);
  const [url] = /http:\S+/.exec(await once(server.stdout, 'data'));
  browser = await launchChromium();
  page = await browser.newPage({ viewport: { width: 940, height: 1130 } });
  page.on('pageerror', (error) => problems.push(error));
  page.on('request', (request) => request.url().startsWith(url) || problems.push(request.url()));
  await page.goto(url);
});

afterEach(() => expect(problems).toEqual([]));

afterAll(async () => {
  server?.kill('SIGKILL');
  await browser?.close();
});

const shows = (text, role = 'status') => page.getByRole(role).getByText(text).waitFor();
const press = (name) => page.getByRole('button', { name }).click();
const linger = () => sleep(process.env.SCREENSHOT ? 7000 : 0);

async function clients() {
  const rows = await page.$$eval('#clients tr', (rows) =>
    rows.map((row) => {
      const [load, success, slowest] = [...row.cells].slice(1).map((cell) => +cell.textContent);
      return [
        row.querySelector('b').textContent,
        { load, success, slowest, error: row.querySelector('.error').textContent },
      ];
    }),
  );
  return Object.fromEntries(rows);
}

const untilClients = (test) => until(async () => test(await clients()), 40_000);

const shadedPixels = () =>
  page.$eval('#load canvas', (canvas) => {
    const { data } = canvas.getContext('2d').getImageData(0, 0, canvas.width, canvas.height);
    return data.filter((red, at) => at % 4 === 0 && red === 0xfd && data[at + 2] === 0xc8).length;
  });

async function recover() {
  await linger();
  await press('Healthy');
  await shows('The service is healthy.');
  await untilClients((all) =>
    Object.values(all).every(({ success, error }) => success === 100 && !error),
  );
}

test('in an outage plain retries storm, a budget and a breaker do not, and old errors go', async () => {
  await shows('The service is healthy.');
  expect(await shadedPixels()).toBe(0);
  await linger();
  await press('Outage');
  await untilClients(
    (all) => all['Plain retries'].load > 100 && all.Budget.load < 60 && all.Breaker.load < 10,
  );
  expect(await clients()).toMatchObject({
    Budget: { error: '<down> for maintenance' },
    Breaker: { error: 'The circuit breaker is open' },
  });
  await recover();
});

test('in a slow tail a hedge stays quick', async () => {
  await press('Slow tail');
  await untilClients((all) => all['Plain retries'].slowest >= 1000 && all.Hedge.slowest < 500);
  await recover();
});

test('under a rate limit a throttle loses no call', async () => {
  await press('Rate limit');
  await untilClients(
    (all) =>
      all['Plain retries'].success < 95 &&
      all.Throttle.success === 100 &&
      all.Throttle.slowest > 300,
  );
  await recover();
  if (process.env.SCREENSHOT)
    await page.screenshot({ path: process.env.SCREENSHOT, fullPage: true });
});

test('a reload keeps the shaded past, and the page fits 390 px', async () => {
  await page.setViewportSize({ width: 390, height: 800 });
  await page.reload();
  await shows('The service is healthy.');
  await until(async () => (await shadedPixels()) > 100);
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(390);
  if (process.env.PHONE_SCREENSHOT)
    await page.screenshot({ path: process.env.PHONE_SCREENSHOT, fullPage: true });
});

test('it says when the data is stale, and when a press fails', async () => {
  server.kill('SIGSTOP');
  await shows('No news from the server');
  server.kill('SIGCONT');
  await shows('The service is healthy.');

  server.kill();
  await shows('cannot be reached');
  await press('Outage');
  await shows('did not take “Outage”', 'alert');
});
