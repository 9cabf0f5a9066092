// Streams rows from a file through an LLM, under a token limit that it is never told. Ctrl-C stops it cleanly.
import { appendFile, open } from 'node:fs/promises';
import { join } from 'node:path';
import { Executor, retryEach, Throttle } from 'retry-executor';
import { httpErrors } from 'retry-executor/classifiers';
import { startProvider, writeRows } from './support/llm-provider.mjs';
import { progressBar } from './support/progress-bar.mjs';

const ROWS = 400;
const [provider, folder, tick] = [await startProvider(), writeRows(ROWS), progressBar(ROWS)];

const stop = new AbortController();
process.once('SIGINT', () => stop.abort('stopped'));
const llm = new Executor()
  .withRetries(4)
  .withClassifier(httpErrors)
  .withThrottle(new Throttle())
  .withShutdown(stop.signal);

async function summarize(row, { signal }) {
  const response = await fetch(provider.url, { method: 'POST', body: row, signal });
  if (!response.ok) throw Object.assign(new Error(`HTTP ${response.status}`), { response });
  return { headers: response.headers, json: await response.text() }; // the headers state the quota
}

const rows = (await open(join(folder, 'rows.jsonl'))).readLines();
const cost = (row) => ({ tokens: row.length / 4 });
try {
  for await (const end of retryEach(llm, rows, summarize, { cost })) {
    const [file, line] = end.ok ? ['done.jsonl', end.value.json] : ['failed.jsonl', end.item];
    await appendFile(join(folder, file), `${line}\n`);
    tick();
  }
} catch (reason) {
  if (!stop.signal.aborted) throw reason;
}

console.log(
  `\n${stop.signal.reason ?? 'finished'} with ${provider.refused} refused; see ${folder}`,
);
provider.close();
