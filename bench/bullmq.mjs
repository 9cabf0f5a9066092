import { startRedis } from '../__tests__/integration/support/redis.mjs';
import { medians, runChild, verdict, whole } from './child.mjs';

const ROWS = [
  ['jobs that succeed', 0, 'ours', { plain: 'a plain processor' }],
  [
    'the same, with a processor that takes `context`',
    0,
    'ours-cancellable',
    { plain: 'a plain processor', 'plain-cancellable': 'one that takes a signal' },
  ],
  ['jobs that fail once', 1, 'ours', { plain: 'BullMQ’s own backoff' }],
];

function reportBacklogs(run) {
  const budget = medians(['with', 'without'], (variant) => run('budget', variant));
  console.log(
    `- BullMQ, 5,000 jobs that each fail once: ${budget.with.toFixed(1)} s under a default budget, and ` +
      `${budget.without.toFixed(1)} s with none. Target ≤ twice: ${verdict(budget.with <= 2 * budget.without)}.`,
  );

  const { emptyEarly, empty, resumedIn } = run('outage');
  console.log(
    `- BullMQ, 20,000 jobs behind a breaker that is open for a minute: deliveries that ran nothing, ` +
      `${emptyEarly} after 15 s, and ${empty} after 60 s; 100 jobs were done ${whole(resumedIn)} ms after it closed. ` +
      `Target no growth, and ≤ 2 s: ${verdict(empty <= emptyEarly + 1 && resumedIn <= 2000)}.`,
  );

  const { failed, requests, time } = run('limited');
  console.log(
    `- BullMQ, 3 processes and 3,000 jobs against 50 a second: ${failed} failed, ${requests.toFixed(2)} requests ` +
      `each, ${time.toFixed(2)}× the ideal time. Target ≤ 1.15 and ≤ 1.3×: ${verdict(!failed && requests <= 1.15 && time <= 1.3)}.`,
  );

  const share = run('hosts', 'alive') / run('hosts', 'dead');
  console.log(
    `- BullMQ, 10 of 100 hosts dead, with \`perKey\` breakers: the others keep ${whole(100 * share)}% of ` +
      `their throughput. Target ≥ 90%: ${verdict(share >= 0.9)}.`,
  );
}

export async function reportBullmq() {
  const redis = await startRedis();
  try {
    for (const [title, failures, ours, others] of ROWS) {
      const measure = (name) => runChild('queue.mjs', redis.connection.port, name, failures);
      const rates = medians([ours, ...Object.keys(others)], measure);
      const shares = Object.entries(others).map(([name, label]) => {
        const share = rates[ours] / rates[name];
        const target = failures ? '' : `, target ≥ 95%: ${verdict(share >= 0.95)}`;
        return `${whole(100 * share)}% of ${label} (${whole(rates[name])})${target}`;
      });
      console.log(`- BullMQ, ${title}: ${whole(rates[ours])} a second, ${shares.join('; ')}.`);
    }
    reportBacklogs((...args) => runChild('backlog.mjs', redis.connection.port, ...args));
  } finally {
    await redis.stop();
  }
}
