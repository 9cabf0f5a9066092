import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { until } from '../support/server';
import { launchChromium } from './support/chromium.mjs';
import { freePort } from './support/redis.mjs';

let browser, server, page, url;
const problems = [];

async function startServer() {
  const env = { ...process.env, PORT: new URL(url).port };
  server = spawn(process.execPath, ['examples/dashboard/server.mjs'], { env });
  expect(String(await once(server.stdout, 'data'))).toContain(url);
}

beforeAll(async () => {
  url = `http://127.0.0.1:${await freePort()}`;
  await startServer();
  browser = await launchChromium();
  page = await (await browser.newContext({ viewport: { width: 1280, height: 800 } })).newPage();
  page.on('pageerror', (error) => problems.push(error));
  page.on('request', (request) => request.url().startsWith(url) || problems.push(request.url()));
  await page.goto(`${url}/?x=1`);
});

afterEach(() => expect(problems).toEqual([]));

afterAll(async () => {
  server?.kill('SIGKILL');
  await browser?.close();
});

const shows = (text, role = 'status', tab = page) => tab.getByRole(role).getByText(text).waitFor();
const press = (name) => page.getByRole('button', { name }).click();

/** What each panel says, by its client's name. */
async function clients() {
  const panels = await page.$$eval('section', (sections) =>
    sections.map((section) =>
      Object.fromEntries(
        [...section.querySelectorAll('[data-text]')].map(({ dataset, textContent }) => [
          dataset.text,
          textContent,
        ]),
      ),
    ),
  );
  const read = ({ name, error, load, limited, served, slowest }) => [
    name,
    {
      error,
      load: parseFloat(load),
      limited: parseInt(limited),
      served: parseInt(served),
      slowest: parseFloat(slowest) * (/ s$/.test(slowest) ? 1000 : 1),
    },
  ];
  return Object.fromEntries(panels.map(read));
}

const untilClients = (test) => until(async () => test(await clients()), 60_000);

async function recover() {
  await press('Healthy');
  await shows('The service is healthy.');
  await untilClients((all) =>
    Object.values(all).every(
      ({ served, error, slowest }) => served === 100 && !error && slowest < 500,
    ),
  );
}

test('the first screen names every client', async () => {
  await shows('The service is healthy.');
  const bottoms = await page.$$eval('h2', (names) =>
    names.map((name) => name.getBoundingClientRect().bottom),
  );
  expect([bottoms.length, bottoms.filter((bottom) => bottom > 800)]).toEqual([5, []]);
});

test('in a slow tail a hedge stays quick', async () => {
  await press('Slow tail');
  await untilClients((all) => all['Plain retries'].slowest >= 1000 && all.Hedge.slowest < 500);
  await recover();
});

test('under a rate limit plain retries get 429s and lose calls, and a throttle loses none', async () => {
  await press('Rate limit');
  await untilClients(
    ({ 'Plain retries': plain, Throttle: throttle }) =>
      plain.served < 95 &&
      plain.limited > 30 &&
      throttle.served === 100 &&
      throttle.limited < 15 &&
      throttle.slowest > 300,
  );
});

test('in an outage plain retries storm, a budget and a breaker do not, and old errors go', async () => {
  await press('Outage');
  await untilClients(
    (all) => all['Plain retries'].load > 3 && all.Budget.load < 1.5 && all.Breaker.load < 0.2,
  );
  expect(await clients()).toMatchObject({
    Budget: { error: 'Last error: HTTP 503 Down for maintenance' },
    Breaker: { error: 'Last error: The circuit breaker is open' },
  });
  await page.waitForTimeout(4000);
  await press('Healthy');
  await page
    .locator('section', { hasText: 'Throttle' })
    .getByText('sending the calls that it had queued')
    .waitFor();
  await recover();
});

test('a reload keeps the past with each trouble named, and the page fits 390 px', async () => {
  await page.setViewportSize({ width: 390, height: 800 });
  await page.reload();
  await page.getByRole('img', { name: 'Rate limit, then Outage' }).first().waitFor();
  expect(await page.evaluate('document.documentElement.scrollWidth')).toBeLessThanOrEqual(390);
  await page.evaluate('scrollTo(0, document.body.scrollHeight)');
  const tops = await page.$$eval('button, li', (all) =>
    all.map((one) => one.getBoundingClientRect().top),
  );
  expect([tops.length, tops.filter((top) => top < 0 || top > 150)]).toEqual([8, []]);
});

test('a seventh tab works', async () => {
  const tabs = [];
  while (tabs.length < 6) {
    tabs.push(await page.context().newPage());
    await tabs.at(-1).goto(url);
    await shows('The service is healthy.', 'status', tabs.at(-1));
  }
  expect(await tabs.at(-1).locator('section').count()).toBe(5);
  for (const tab of tabs) await tab.close();
});

test('it says when the data is stale or a press is unanswered, and takes that back', async () => {
  server.kill('SIGSTOP');
  await press('Slow tail');
  await shows('these figures are stale');
  await shows('has not answered “Slow tail”', 'alert');
  server.kill('SIGCONT');
  await shows('One request in 40 stalls');
  expect(await page.locator('[role=alert]').textContent()).toBe('');
});

test('after a restart, the same page goes on', async () => {
  server.kill();
  await shows('these figures are stale');
  await press('Outage');
  await shows('has not answered “Outage”', 'alert');
  await page.waitForTimeout(2000);
  await startServer();
  await shows('The service is healthy.');
  await page
    .getByRole('img', { name: /No data$/ })
    .first()
    .waitFor();
  expect(await page.locator('[role=alert]').textContent()).toBe('');
});
