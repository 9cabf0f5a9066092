// Many tenants share two providers. Answers are streamed, and each is charged what it really used.
import { CircuitBreaker, Executor, perKey, retryStream, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { providers } from './support/chat-providers.mjs';

const limits = [{ rate: 5000, unit: 'tokens' }];
const llm = new Executor()
  .withRetries(2)
  .withTimeout(10_000) // for the first word, and for each after it
  .withClassifier(httpErrors)
  .withThrottle(perKey(() => new Throttle({ concurrency: 20, limits })))
  .withCircuitBreaker(perKey(() => new CircuitBreaker()));

function answer(tenant, prompt) {
  async function* open({ key, signal, reportCost }) {
    for await (const { text, usage } of providers[key](prompt, signal)) {
      if (usage) reportCost(usage);
      if (text) yield text;
    }
  }
  return retryStream(llm, { open }, { keys: ['primary', 'backup'], tenant, cost: { tokens: 500 } });
}

let answered = 0;
async function ask(tenant, prompt) {
  let text = '';
  for await (const word of answer(tenant, prompt)) text += word;
  if (tenant !== 'noisy') console.log(`${text}, after ${answered} others`);
  answered++;
}

const flood = Array.from({ length: 300 }, () => ask('noisy', 'again'));
await Promise.all([...flood, ...['shop', 'blog', 'wiki'].map((tenant) => ask(tenant, tenant))]);
console.log(`${answered} answered`);
