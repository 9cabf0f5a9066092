import { medians, runChild, verdict, whole } from './child.mjs';

export function reportWaiting() {
  const [small, large] = [10_000, 100_000].map((n) => runChild('waiting.mjs', 'ours', n));
  // p-retry's time is quadratic, so 100,000 calls would take it minutes.
  const [few, more] = [2_000, 20_000].map((n) => runChild('waiting.mjs', 'p-retry', n));
  const ratio = large.bytes / more.bytes;
  console.log(
    `- 100,000 calls waiting on one signal: ${whole(large.bytes)} bytes each; p-retry, at 20,000: ` +
      `${whole(more.bytes)}. Ratio ${ratio.toFixed(2)}. ` +
      `${whole(large.settled)} settled on abort. Ten times the calls took ` +
      `${(large.ms / small.ms).toFixed(1)} times as long; p-retry: ${(more.ms / few.ms).toFixed(1)}.`,
  );
}

const heapRange = (heaps) =>
  `${whole(heaps[0] / 1000)} kB after the first tenth and ${whole(heaps.at(-1) / 1000)} kB at the end`;

export function reportLongStream() {
  console.log(`- A stream of a million items: heap ${heapRange(runChild('long-stream.mjs'))}.`);
}

export function reportSoak() {
  const [small, large] = [100_000, 1_000_000].map((n) => runChild('soak.mjs', n));
  console.log(
    `- A soak of ${whole(large.executions)} executions: heap ${heapRange(large.heaps)}; ` +
      `${large.timers} timers and ${large.listeners} listeners left. Ten times the executions took ` +
      `${(large.ms / small.ms).toFixed(1)} times as long.`,
  );
}

export function reportManyKeys() {
  const heaps = runChild('many-keys.mjs');
  console.log(
    `- A million keys, each call returning an object under a timeout and one signal: heap ${heapRange(heaps)}.`,
  );
}

export function reportQueueing() {
  const [small, large] = [100_000, 1_000_000].map((n) => runChild('queueing.mjs', n));
  const each = (stage) => `${stage} ${whole(small[stage])} and ${whole(large[stage])}`;
  console.log(
    `- Nanoseconds for each of 100,000 and of 1,000,000 queued calls: ` +
      `${['queueing', 'aborting', 'draining'].map(each).join(', ')}. One past \`maxQueue\`: ${large.stopReason}.`,
  );
}

export function reportLongBatch() {
  const [million, tenMillion] = [1e6, 1e7].map((count) => runChild('long-batch.mjs', count) / 1e6);
  console.log(
    `- \`retryEach\` with a throttle grows the heap by ${million.toFixed(1)} MB over a million rows, and by ` +
      `${tenMillion.toFixed(1)} MB over ten million. Target < 20: ${verdict(Math.max(million, tenMillion) < 20)}.`,
  );
}

/** It needs the SDKs that `npm run test:integration` installs. */
export function reportPartialBatch() {
  const { time } = runChild('../__tests__/integration/clients/partial-batch.mjs');
  console.log(
    `- \`retryBatch\` through the DynamoDB client: ${time.toFixed(2)}× the ideal time: ${verdict(time <= 1.3)}.`,
  );
}

export function reportNightBatch() {
  const { ended, lost, refused, grown, seconds } = runChild('night-batch.mjs');
  console.log(
    `- ${whole(ended)} rows over real sockets, in ${whole(seconds)} s, with ${whole(refused)} 429s: ${lost} good rows ` +
      `lost, and the heap grew by ${(grown / 1e6).toFixed(1)} MB: ${verdict(lost <= 100 && grown < 30e6)}.`,
  );
}

export function reportTenants() {
  const { 10: few, 100_000: many } = medians([10, 100_000], (count) =>
    runChild('tenants.mjs', count),
  );
  console.log(
    `- Nanoseconds for each queued call: ${whole(few)} with 10 tenants, and ${whole(many)} with 100,000.`,
  );
}

export function reportDownloads() {
  const { right, cuts, mostAtOnce } = runChild(
    '../__tests__/integration/support/cut-downloads.mjs',
    500,
  );
  const { plain, ours, grown } = runChild('downloads.mjs');
  console.log(
    `- Of 500 downloads, cut ${whole(cuts)} times, ${right} were right, with at most ${mostAtOnce} at once: ` +
      `${verdict(right === 500 && mostAtOnce <= 4)}. An uncut body reads at ${whole(ours)} MB/s, against plain fetch's ` +
      `${whole(plain)}: ${verdict(ours >= 0.95 * plain)}. Memory grew by ${(grown / 1e6).toFixed(1)} MB over 500 MB.`,
  );
}
