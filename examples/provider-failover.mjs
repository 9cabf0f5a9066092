// The primary provider answers once and runs out of quota. Calls move to the backup, and soon skip it.
import { CircuitBreaker, Executor, failover, perKey } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { serve } from './support/serve.mjs';

let asked = 0;
const providers = {
  primary: await serve((_, response) => response.writeHead(++asked > 1 ? 429 : 200).end('hello')),
  backup: await serve((_, response) => response.end('hello')),
};

async function ask(key, { signal }) {
  const response = await fetch(providers[key].url, { signal });
  const text = await response.text();
  if (!response.ok) throw Object.assign(new Error(`${key} said ${response.status}`), { response });
  return `${key}: ${text}`;
}

const executor = new Executor()
  .withTimeout(2000)
  .withClassifier(httpErrors)
  .withAtMostOnce() // leave out if the call is safe to repeat, to move on after a 5xx or a timeout too
  .withCircuitBreaker(perKey(() => new CircuitBreaker({ minimumCalls: 2 })));

for (let call = 0; call < 3; call++) {
  console.log(await failover(executor, ['primary', 'backup'], ask));
}
console.log(`the primary was asked ${asked} times`);
for (const provider of Object.values(providers)) provider.close();
