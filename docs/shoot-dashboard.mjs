// Takes dashboard.png after one of each trouble: npm run build && node docs/shoot-dashboard.mjs
import { fork } from 'node:child_process';
import { once } from 'node:events';
import { setTimeout as sleep } from 'node:timers/promises';
import { fileURLToPath } from 'node:url';
import { chromium } from 'playwright-core';

const server = fork(new URL('../examples/dashboard/server.mjs', import.meta.url), { silent: true });
const [url] = /http:\S+/.exec(await once(server.stdout, 'data'));
const browser = await chromium.launch({ executablePath: '/usr/bin/chromium' });
const page = await browser.newPage({ viewport: { width: 1100, height: 860 } });
await page.goto(url);
for (const [name, seconds] of Object.entries({
  Healthy: 14,
  'Slow tail': 14,
  'Rate limit': 18,
  Outage: 14,
})) {
  await page.getByRole('button', { name }).click();
  await sleep(1000 * seconds);
}
await page.screenshot({ path: fileURLToPath(new URL('dashboard.png', import.meta.url)) });
await browser.close();
server.kill();
