// Sends rows from a file through an LLM, under a token limit that it is never told, and through an
// outage. Ctrl-C stops it cleanly. To pick up where it left off, give it the folder that it names.
import { appendFile, readFile } from 'node:fs/promises';
import { join } from 'node:path';
import { CircuitBreaker, Executor, retryEach, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { startProvider, writeRows } from './support/llm-provider.mjs';
import { drawProgress } from './support/progress-bar.mjs';

const [provider, folder] = [await startProvider(), process.argv[2] ?? writeRows(400)];

const stop = new AbortController();
process.once('SIGINT', () => stop.abort('stopped'));
const llm = new Executor()
  .withRetries(4)
  .withClassifier(httpErrors)
  .withThrottle(new Throttle())
  .withCircuitBreaker(new CircuitBreaker({ resetAfter: 2000 }))
  .withShutdown(stop.signal);

async function summarize(row, { signal }) {
  const response = await fetch(provider.url, { method: 'POST', body: JSON.stringify(row), signal });
  if (!response.ok) throw Object.assign(new Error(`HTTP ${response.status}`), { response });
  return { headers: response.headers, ...(await response.json()) }; // the headers state the quota
}

async function read(file) {
  const text = await readFile(join(folder, file), { encoding: 'utf8', flag: 'a+' });
  return text.split('\n').filter(Boolean).map(JSON.parse);
}

const ended = new Set((await read('results.jsonl')).map(({ id }) => id));
const rows = (await read('rows.jsonl')).filter(({ id }) => !ended.has(id));
const batch = retryEach(llm, rows, summarize, {
  cost: (row) => ({ tokens: row.prompt.length / 4 }),
});
const drawing = setInterval(() => drawProgress(batch.snapshot()), 100);
try {
  for await (const { item, value, error, stopReason } of batch) {
    if (stopReason === 'shutdown') continue; // it is left for the next run
    const result = { id: item.id, summary: value?.summary, error: error?.message };
    await appendFile(join(folder, 'results.jsonl'), `${JSON.stringify(result)}\n`);
  }
  drawProgress(batch.snapshot());
} catch (reason) {
  if (!stop.signal.aborted) throw reason;
} finally {
  clearInterval(drawing);
  provider.close();
}

console.log(
  `\n${stop.signal.reason ?? 'finished'} with ${provider.refused} refused; see ${folder}`,
);
