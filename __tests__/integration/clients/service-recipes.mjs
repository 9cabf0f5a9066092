// Runs the manual's recipes for long-running services, exactly as printed.
import { writeFileSync } from 'node:fs';
import { setTimeout as sleep } from 'node:timers/promises';
import { serve } from '../../../examples/support/serve.mjs';
import { temporaryFolder } from '../support/temporary-folder.mjs';
import { report } from './observe.mjs';
import { blockAfter, runBlock } from './run-recipe.mjs';

const recipe = (heading, names) => runBlock(blockAfter('docs/recipes.md', `# ${heading}\n`), names);
const many = (count, start) => Promise.all(Array.from({ length: count }, start));
const distinct = (values) => [...new Set(values)];

async function until(condition) {
  for (let look = 0; look < 600 && !(await condition()); look++) await sleep(50);
}

/** A hundred calls to a service that takes only the token `accepted`. `next` gives each token after the first. */
const withToken = (accepted, next) => async () => {
  let refreshes = -1;
  const { url } = await serve(({ headers }, response) =>
    response.writeHead(headers.authorization === `Bearer ${accepted}` ? 200 : 401).end(),
  );
  const arrived = [];
  const refreshToken = async () =>
    ++refreshes ? until(() => arrived.length >= 100).then(next) : 'old';
  const { sendAuthorized } = await recipe('Token refresh', { refreshToken });
  const realFetch = fetch;
  globalThis.fetch = (...args) => realFetch(...args).finally(() => arrived.push(1));
  const ends = await many(100, () =>
    sendAuthorized(url).then(
      ({ status }) => status,
      ({ message, cause }) => `${message}: ${cause.message}`,
    ),
  );
  globalThis.fetch = realFetch;
  return { refreshes, ends: distinct(ends) };
};

await report({
  async 'a chain: impatient callers leave the breaker closed, and an outage opens it'() {
    let [isDown, requests] = [false, 0];
    const { url } = await serve((_, response) => {
      requests++;
      setTimeout(() => response.writeHead(isDown ? 500 : 200).end(), 40);
    });
    const { handle } = await recipe('A chain of services', { url });
    const call = async (headers) => (await handle(new Request(url, { headers }))).status;
    const impatient = distinct(await many(20, () => call({ 'x-time-left': '10' })));
    const patient = await call();
    isDown = true;
    await many(20, () => call());
    const before = requests;
    return { impatient, patient, whileOpen: [await call(), requests - before] };
  },

  async 'a configuration file: a change is applied, and a bad one is not'() {
    const logged = [];
    const save = (retries, rate, minimumCalls) =>
      writeFileSync(
        'retry.json',
        JSON.stringify({ retries, breaker: { minimumCalls }, throttle: { rate } }),
      );
    process.chdir(temporaryFolder('settings'));
    console.error = (...values) => logged.push(values.at(-1).message);
    save(0, 20, 10);
    const service = await recipe('Settings from a configuration file');
    const { url } = await serve(service.health);
    const health = async () => (await fetch(url)).json();
    await service.executor.executeSettled(() => Promise.reject(new Error('down')));
    await sleep(600);
    save(2, 500, 10);
    await until(async () => (await health()).throttle.rate === 500);
    save(5, -1, 1);
    await until(() => logged.length);
    const { breaker, throttle, budget } = await health();
    const retries = service.executor.previewDelays().length;
    return {
      retries,
      rate: throttle.rate,
      failures: breaker.failures,
      hasBudget: 'retriesLeft' in budget,
      logged,
    };
  },

  async 'the last good value: each key has its own, and a key with none gets the error'() {
    let isDown = false;
    const loadUser = async (name) => (isDown ? Promise.reject(new Error('down')) : { name });
    const { getUser } = await recipe('The last good value', { loadUser });
    await Promise.all(['a', 'b'].map(getUser));
    isDown = true;
    return Promise.all(['a', 'b', 'c'].map((id) => getUser(id).catch(({ message }) => message)));
  },

  'a token that has expired is refreshed once': withToken('new', () => 'new'),
  'a persistent 401 is refreshed once': withToken('none', () => 'new'),
  'a revoked token gives a useful error': withToken('none', () =>
    Promise.reject(new Error('revoked')),
  ),
});
