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
  } finally {
    await redis.stop();
  }
}
