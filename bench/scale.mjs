import { runChild, verdict, whole } from './child.mjs';

export function reportWaiting() {
  const [small, large] = [10_000, 100_000].map((n) => runChild('waiting.mjs', 'ours', n));
  // p-retry's time is quadratic, so 100,000 calls would take it minutes.
  const [few, more] = [2_000, 20_000].map((n) => runChild('waiting.mjs', 'p-retry', n));
  const ratio = large.bytes / more.bytes;
  console.log(
    `- 100,000 calls waiting on one signal: ${whole(large.bytes)} bytes each; p-retry, at 20,000: ` +
      `${whole(more.bytes)}. Ratio ${ratio.toFixed(2)}, target ≤ 0.33: ${verdict(ratio <= 1 / 3)}. ` +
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
