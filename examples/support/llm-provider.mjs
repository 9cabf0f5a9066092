// A stand-in for an LLM provider, with a limit on tokens and one outage, and a file of rows to send to it.
import { mkdtempSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { json } from 'node:stream/consumers';
import { seeded } from './seeded.mjs';
import { serve } from './serve.mjs';

const [BURST, PER_SECOND] = [20_000, 20_000];

const OUTAGE = { afterRequests: 250, lasts: 6500 };

export async function startProvider() {
  let [tokens, last, requests, downUntil] = [BURST, Date.now(), 0, 0];
  const provider = await serve(async (request, response) => {
    const { prompt } = await json(request);
    if (++requests === OUTAGE.afterRequests) downUntil = Date.now() + OUTAGE.lasts;
    if (Date.now() < downUntil) return response.writeHead(502).end();
    tokens = Math.min(tokens + ((Date.now() - last) * PER_SECOND) / 1000, BURST);
    last = Date.now();
    if (!prompt) return response.writeHead(400).end();
    const cost = prompt.length / 4;
    const fits = cost <= tokens;
    if (fits) tokens -= cost;
    else provider.refused++;
    response.writeHead(fits ? 200 : 429, {
      'x-ratelimit-limit-tokens': BURST,
      'x-ratelimit-remaining-tokens': Math.floor(tokens),
      'x-ratelimit-reset-tokens': `${((BURST - tokens) / PER_SECOND).toFixed(3)}s`,
    });
    setTimeout(
      () => response.end(JSON.stringify({ summary: prompt.slice(0, 10) })),
      fits ? 200 : 0,
    );
  });
  return Object.assign(provider, { refused: 0 });
}

/** Writes rows of JSON, of which every hundredth has no prompt. It gives the folder that they are in. */
export function writeRows(count) {
  const [folder, random] = [mkdtempSync(join(tmpdir(), 'llm-pipeline-')), seeded(1)];
  const promptOf = (id) => (id % 100 === 50 ? '' : 'word '.repeat(20 + 400 * random()));
  const lines = Array.from({ length: count }, (_, id) =>
    JSON.stringify({ id, prompt: promptOf(id) }),
  );
  writeFileSync(join(folder, 'rows.jsonl'), lines.join('\n'));
  return folder;
}
