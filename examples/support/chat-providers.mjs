// Stand-ins for two LLM providers. Each streams words, and then how many tokens it has used.
import { setTimeout as sleep } from 'node:timers/promises';

function provider(name, failsEvery) {
  let requests = 0;
  return async function* chat(prompt, signal) {
    const fails = ++requests % failsEvery === 0;
    await sleep(20, undefined, { signal });
    if (fails) throw Object.assign(new Error('Overloaded'), { status: 500 });
    for (const text of [name, ' answers ', prompt]) {
      yield { text: await sleep(5, text, { signal }) };
    }
    yield { usage: { tokens: 50 } };
  };
}

export const providers = { primary: provider('primary', 10), backup: provider('backup', Infinity) };
